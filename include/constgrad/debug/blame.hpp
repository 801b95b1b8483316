// From a NaN or an infinity in a result, back to the op that made it. Only the entries that it came through are
// followed, so one that a `where` or a slice discarded is never blamed.
#pragma once
#include <constgrad/debug/listing.hpp>

namespace constgrad::detail {

/// An entry of a node, in row-major order. Or, with a text, the end of the search.
struct Lead {
  int node = absent;
  std::size_t entry = 0;
  std::string cause = {};
};

/// One run of a Listing. It is a template so that only the programs that use it compile it.
template <class = void> class Blame {
 public:
  Blame(const Listing& listing, const std::vector<Snapshot>& arguments)
      : listing_(listing), program_(listing.program), values_(listing.evaluate(arguments)) {}

  const Snapshot& output(int k) const { return value(program_.outputs[k]); }

  /// Returns a cause, or an entry of an argument, with its position for a node.
  Lead from_output(int k, std::size_t entry) const {
    Lead lead{program_.outputs[k], entry};
    while (lead.cause.empty() && program_.role(lead.node) != Role::argument) lead = back(lead.node, lead.entry);
    if (lead.cause.empty()) lead.node = program_.position(lead.node);
    return lead;
  }

 private:
  const Snapshot& value(int id) const { return values_[static_cast<std::size_t>(id)]; }
  const Snapshot& operand(int id, int k) const { return value(program_.input(id, k)); }
  std::size_t entry_in(int id, int k, std::size_t entry) const { return operand(id, k).extents.empty() ? 0 : entry; }

  Lead back(int result, std::size_t entry) const {
    const bool part = program_.role(result) == Role::result;
    const int id = part ? program_.input(result, 0) : result;
    if (!listing_.at(id).bodies.empty()) {
      const Lead lead = through_body(id, part ? program_.position(result) : 0, entry);
      if (lead.node != absent) return lead;
    }

    // A NaN comes from a NaN if there is one, and an infinity from its like.
    const Snapshot::Number bad = value(result).entries[entry];
    Lead found;
    bool alike = false;
    for_each_source(id, entry, [&](int k, std::size_t at) {
      const Snapshot::Number x = operand(id, k).entries[at];
      if (alike || Snapshot::is_finite(x)) return;
      alike = x == bad || (std::isnan(std::norm(x)) && std::isnan(std::norm(bad)));
      if (alike || found.node == absent) found = {program_.input(id, k), at};
    });
    return found.node != absent ? found : Lead{id, entry, cause(id, result, entry)};
  }

  /// Calls `visit(k, at)` on each entry of each operand that this entry of the node may come from.
  void for_each_source(int id, std::size_t entry, const auto& visit) const {
    const Node& node = program_.nodes[id];
    const auto each = [&](int k, const auto& matches) {
      for (std::size_t at = 0; at < operand(id, k).entries.size(); ++at)
        if (matches(at)) visit(k, at);
    };
    if (node.op->role == Role::where) {
      const int chosen = operand(id, 0).entries[entry_in(id, 0, entry)].real() != 0 ? 1 : 2;
      visit(chosen, entry_in(id, chosen, entry));
    } else if (node.op->category == Category::elementwise || node.op->role == Role::report ||
               node.op->role == Role::identity) {
      for (int k = 0; k < node.arity; ++k) visit(k, entry_in(id, k, entry));
    } else if (node.op->category == Category::view) {
      visit(0, offset(window(id, value(id)), entry));
    } else if (node.op->category == Category::update) {
      const StridedLayout part = window(id, operand(id, 1));
      bool is_written = false;
      each(1, [&](std::size_t at) {
        const bool matches = offset(part, at) == entry;
        is_written = is_written || matches;
        return matches;
      });
      if (!is_written || node.op->role != Role::set_slice) visit(0, entry);
    } else if (node.op->category == Category::reduction || node.op->role == Role::norm) {
      const StridedLayout group = broadcast_layout(extents_of(value(id)), extents_of(operand(id, 0)));
      each(0, [&](std::size_t at) { return offset(group, at) == entry; });
    } else if (node.op->role == Role::matmul) {
      for (const int k : {0, 1}) each(k, [&](std::size_t at) { return is_factor(id, k, at, entry); });
    } else {
      for (int k = 0; k < node.arity; ++k) each(k, [](std::size_t /*at*/) { return true; });
    }
  }

  static ConstantExprs extents_of(const Snapshot& x) {
    ConstantExprs extents;
    for (const Index extent : x.extents) extents.push({extent});
    return extents;
  }

  /// Where the view rule of the node puts a value shaped `like`, in its first operand.
  StridedLayout window(int id, const Snapshot& like) const {
    const Node& node = program_.nodes[id];
    ConstantExprs integers;
    for (int k = first_view_parameter(node); k < node.arity; ++k)
      if (program_.role(program_.input(id, k)) != Role::shape_of)
        integers.push({static_cast<Index>(operand(id, k).entries[0].real())});
    return window_layout(node, extents_of(operand(id, 0)), extents_of(like), integers);
  }

  static std::size_t offset(const StridedLayout& place, std::size_t entry) {
    Index at = place.offset.value, rest = static_cast<Index>(entry);
    for (int axis = place.rank(); axis-- > 0; rest /= place.extents[axis].value)
      at += rest % place.extents[axis].value * place.strides[axis].value;
    return static_cast<std::size_t>(at);
  }

  /// Whether the entry of operand k of a MatMul is in the row or the column that makes this entry of its result.
  bool is_factor(int id, int k, std::size_t at, std::size_t entry) const {
    const Snapshot &x = operand(id, k), &z = value(id);
    const std::vector<Index> i = x.index_of(at), j = z.index_of(entry);
    const bool by_row = (k == 0) != (program_.nodes[id].op->attributes[k] != 0);
    for (std::size_t back = 3; back <= std::min(i.size(), j.size()); ++back)
      if (x.extents[i.size() - back] > 1 && z.extents[j.size() - back] > 1 && i[i.size() - back] != j[j.size() - back])
        return false;
    return i[i.size() - (by_row ? 2 : 1)] == j[j.size() - (k == 0 ? 2 : 1)];
  }

  /// Follows the entry of result k into the body of a loop or a branch. No node means that the op made it itself.
  Lead through_body(int id, int k, std::size_t entry) const {
    const Control& control = listing_.at(id).control;
    const Snapshot& first_operand = control.has_test ? value(program_.result(id, control.carries)) : operand(id, 0);
    const auto first = static_cast<std::size_t>(first_operand.entries[0].real());
    std::vector<Snapshot> operands;
    for (int at = 1; at < program_.nodes[id].arity; ++at) operands.push_back(operand(id, at));
    Lead lead = control.branches ? Blame(listing_.at(id).bodies[first != 0 ? 0 : 1], operands).from_output(k, entry)
                                 : through_loop(listing_.at(id), first, operands, k, entry);
    if (lead.node != absent && lead.cause.empty()) lead.node = program_.input(id, lead.node + 1);
    return lead;
  }

  static Lead through_loop(const Annotation& loop, std::size_t count, const std::vector<Snapshot>& operands, int k,
                           std::size_t entry) {
    const Control& control = loop.control;
    const auto states = static_cast<std::size_t>(control.carries);
    const std::size_t sequences_end = states + static_cast<std::size_t>(control.sequences);
    if (count == 0) return {k, entry};
    const auto index = [&](std::size_t step) { return control.backward ? count - 1 - step : step; };

    std::vector<std::vector<Snapshot>> history(1, operands);
    std::vector<Snapshot> arguments = operands;
    history[0].resize(states);
    const auto run_step = [&](std::size_t step) {
      for (std::size_t at = 0; at < sequences_end; ++at)
        arguments[at] = at < states ? history[step][at] : operands[at].slice(index(step));
      return Blame(loop.bodies[0], arguments);
    };
    for (std::size_t step = 0; step + 1 < count && states > 0; ++step) {
      const Blame done = run_step(step);
      history.emplace_back();
      for (int at = 0; at < control.carries; ++at) history.back().push_back(done.output(at));
    }

    std::size_t step = count - 1;
    if (k < control.sums) {
      for (step = 0; Snapshot::is_finite(run_step(step).output(k).entries[entry]);)
        if (++step == count) return {};
    } else if (k >= control.carries) {
      const std::size_t size = run_step(0).output(k).entries.size();
      step = index(entry / size);
      entry %= size;
    }
    for (;; --step) {
      Lead lead = run_step(step).from_output(k, entry);
      const auto position = static_cast<std::size_t>(lead.node);
      if (!lead.cause.empty()) {
        lead.cause += ", at index " + std::to_string(index(step)) + " of a loop or a batch";
        return lead;
      }
      if (position >= states && position < sequences_end)
        lead.entry += index(step) * arguments[position].entries.size();
      if (position >= states || step == 0) return lead;
      k = lead.node;
      entry = lead.entry;
    }
  }

  std::string cause(int id, int result, std::size_t entry) const {
    const Node& node = program_.nodes[id];
    const Snapshot& z = value(result);
    if (node.op->role == Role::literal) return "a constant of the program is " + z.number(0);
    std::string text = std::string(node.op->name) + " made " + z.number(entry) + " in the ";
    text += node.in_gradient ? "gradient" : "function";
    if (node.in_gradient && node.rule_for != nullptr) text += " of " + std::string(node.rule_for->name);
    if (!z.extents.empty()) text += ", at " + Snapshot::bracketed(z.index_of(entry)) + " of " + z.type();
    std::string operands;
    for (int k = 0; k < node.arity; ++k) {
      if (program_.role(program_.input(id, k)) == Role::shape_of) continue;
      const bool single = node.op->category == Category::elementwise;
      operands += (operands.empty() ? "" : ", ") +
                  (single ? operand(id, k).number(entry_in(id, k, entry)) : operand(id, k).summary());
    }
    return text + ", from (" + operands + ")";
  }

  const Listing& listing_;
  Program program_;
  std::vector<Snapshot> values_;
};

}  // namespace constgrad::detail
