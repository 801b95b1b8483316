// Scalarisation, or scalar replacement of aggregates: each entry of a small fixed tensor becomes a node of its own.
// Views and updates then cost nothing, the zeros and ones of seeds fold away, and entries share their work.
//
//   t0: [2] = x * y              t0 = x[0] * y[0]
//   t1 = sum(t0)        ==>      t1 = x[1] * y[1]
//   return t1                    return t0 + t1
//
// A node is kept as its entries, as a whole, or as both. Each form is made from the other when a user needs it.
#pragma once
#include <constgrad/ir/views.hpp>
#include <constgrad/ops/internal/elements.hpp>
#include <constgrad/ops/internal/norm_of_entries.hpp>
#include <constgrad/ops/internal/stores.hpp>
#include <constgrad/passes/rewrite.hpp>
#include <constgrad/passes/simplifier.hpp>
#include <constgrad/passes/small_values.hpp>

namespace constgrad::detail {

class Scalarisation {
 public:
  static constexpr bool grows = true;

  static constexpr bool applies(const Program& program) {
    return estimate_scalarisation(program, List<bool>(program.size)).pays;
  }

  static constexpr void run(const Program& from, Builder& to) { run_but_for(List<bool>(from.size), from, to); }

  /// `kept` says, by node, which stay whole.
  static constexpr void run_but_for(const List<bool>& kept, const Program& from, Builder& to) {
    const GradientScope scope(to, false);
    Scalarisation pass(from, to, kept);
    pass.visit_all();
    for (int k = 0; k < from.output_count; ++k) to.outputs.push(pass.whole(from.outputs[k]));
  }

  /// The same whatever it costs, with an output for each entry of each output. They must all be small.
  static constexpr void run_to_entries(const Program& from, Builder& to) {
    const GradientScope scope(to, false);
    const List<bool> none(from.size);
    Scalarisation pass(from, to, none);
    pass.estimate_ = {true, true};
    pass.visit_all();
    for (int k = 0; k < from.output_count; ++k)
      for (int i = 0, size = small_size(from, from.outputs[k]); i < size; ++i)
        to.outputs.push(pass.entry(from.outputs[k], i));
  }

 private:
  constexpr Scalarisation(const Program& from, Builder& to, const List<bool>& kept)
      : from_(from),
        to_(to),
        kept_(kept),
        simplifier_(to),
        whole_(from.size, absent),
        first_entry_(from.size, absent),
        operands_(4) {}

  constexpr void visit_all() {
    const List<bool> live = from_.live_nodes();
    for (int id = 0; id < from_.size; ++id)
      if (live.data[id]) visit(id);
  }

  constexpr void visit(int id) {
    const Node& node = from_.nodes[id];
    to_.in_gradient = node.in_gradient;
    if (node.op->category == Category::elementwise && node.rank == 0) {
      whole_.data[id] = computed_entry(id, 0);
    } else if (!node.op->computes_values || !(try_to_scalarise(id) || try_to_split_update(id))) {
      for (int k = 0; k < node.arity; ++k) whole(from_.input(id, k));
      whole_.data[id] = to_.copy(from_, id, whole_.data);
    }
  }

  constexpr bool try_to_scalarise(int id) {
    const int size = small_size(from_, id);
    if (size == 0 || kept_.data[id] || !has_small_operands(id)) return false;
    const List<int> entries = entries_of(id, size);
    if (entries.size == 0) return false;
    if (from_.nodes[id].rank == 0) {
      whole_[id] = entries[0];
    } else {
      keep(id, entries);
    }
    return true;
  }

  /// A part that is kept as its entries goes to a run-time window entry by entry, and is never assembled.
  constexpr bool try_to_split_update(int id) {
    const Node& node = from_.nodes[id];
    const bool stores = node.op->role == Role::set_slice;
    if (node.op->category != Category::update || stores != node.op->overwrites || node.arity != 2 + node.rank)
      return false;
    const int part = from_.input(id, 1);
    List<int> starts;
    for (int axis = 0; axis < node.rank; ++axis) starts.push(whole_[from_.input(id, 2 + axis)]);
    const bool is_fixed = std::all_of(starts.begin(), starts.end(), [&](int start) { return to_.is_literal(start); });
    if (is_fixed || whole_[part] != absent || small_size(from_, part) > cost::most_split_update_entries ||
        node.rank > cost::highest_split_update_rank)
      return false;

    // In a base whose extents are all the radix, the digits of an offset are its indices.
    constexpr int radix = cost::most_split_update_entries;
    const ConstantExprs origin(node.rank, IndexExpr{0}), extents(node.rank, IndexExpr{radix});
    const List<int> window = offsets(window_layout(node, extents, fixed_extents(part), origin), 1 << 30);
    const OpInfo* const op = stores ? op_info<SetSlice<Call<op::Slice, drops_every_axis>>>
                                    : op_info<AddToSlice<Call<op::Slice, drops_every_axis>, false>>;
    int total = whole(from_.input(id, 0));
    for (int i = 0; i < window.size; ++i) {
      List<int> operands{total, entry(part, i)};
      operands.append(starts);
      for (int axis = node.rank, digits = window[i]; axis-- > 0; digits /= radix)
        if (digits % radix != 0) operands[2 + axis] = simplifier_.add(starts[axis], to_.index(digits % radix));
      total = to_.add(op, node.dtype, operands, to_.extents(total));
    }
    whole_[id] = total;
    return true;
  }

  constexpr bool has_small_operands(int id) const {
    for (int k = 0; k < from_.nodes[id].arity; ++k)
      if (from_.role(from_.input(id, k)) != Role::shape_of && small_size(from_, from_.input(id, k)) == 0) return false;
    return true;
  }

  constexpr void keep(int id, const List<int>& entries) {
    first_entry_[id] = entries_.size;
    entries_.append(entries);
  }

  /// The node as one value, for a user that is not scalarised.
  constexpr int whole(int id) {
    if (whole_.data[id] != absent) return whole_.data[id];
    const List<int> entries = entries_.slice(first_entry_[id], first_entry_[id] + small_size(from_, id));
    const List<int> extents = from_.mapped_extents(id, whole_.data);
    bool is_uniform = true;
    for (const int each : entries) is_uniform = is_uniform && each == entries.data[0];
    whole_[id] = is_uniform ? to_.with_shape<op::Broadcast>(entries[0], extents) : from_elements(to_, entries, extents);
    return whole_[id];
  }

  /// Entry i of a small node, in row-major order. A scalar is each of its own entries.
  constexpr int entry(int id, int i) {
    if (from_.nodes[id].rank == 0) return whole_.data[id];
    if (first_entry_.data[id] == absent) keep(id, List<int>(small_size(from_, id), absent));
    int& known = entries_.data[first_entry_.data[id] + i];
    if (known == absent) known = element_at(to_, whole_[id], indices_of_entry(to_, to_.extents(whole_[id]), i));
    return known;
  }

  /// The entries of the node, or none if it has no scalar form.
  constexpr List<int> entries_of(int id, int size) {
    const Node& node = from_.nodes[id];
    const int x = from_.input(id, 0);
    if (node.op->category == Category::view) return viewed_entries(id);
    if (node.op->category == Category::update) return updated_entries(id, size);
    if (node.op->role == Role::sum) return summed_entries(id, size);

    List<int> entries(size);
    if (node.op->category == Category::elementwise) {
      for (int i = 0; i < size; ++i) entries.data[i] = computed_entry(id, i);
    } else if (node.op->role == Role::from_elements) {
      for (int i = 0; i < size; ++i) entries[i] = whole_[from_.input(id, i)];
    } else if (node.op->role == Role::norm && !is_complex(from_.nodes[x].dtype)) {
      for (int i = 0; i < size; ++i) entries[i] = norm_entry(id, i);
    } else if (node.op->role == Role::matmul && node.rank == 2 && from_.nodes[x].rank == 2 &&
               from_.nodes[from_.input(id, 1)].rank == 2) {
      for (int i = 0; i < size; ++i) entries[i] = product_entry(id, i);
    } else if (node.op->unrolled_order > 0 && can_unroll(from_, id) && affords_unrolling()) {
      entries = node.op->unrolled(to_, operand_entries(id));
    } else {
      entries.clear();
    }
    return entries;
  }

  constexpr bool affords_unrolling() {
    if (!estimate_.pays) estimate_ = estimate_scalarisation(from_, kept_);
    return estimate_.affords_unrolling;
  }

  /// A vector is a column.
  constexpr List<EntryMatrix> operand_entries(int id) {
    List<EntryMatrix> all;
    for (const int x : from_.inputs_of(id)) {
      const int size = small_size(from_, x), rows = static_cast<int>(from_.fixed_extent(x, 0));
      EntryMatrix matrix{rows, size / rows, List<int>(size)};
      for (int i = 0; i < size; ++i) matrix.entries[i] = entry(x, i);
      all.push(matrix);
    }
    return all;
  }

  constexpr int computed_entry(int id, int i) {
    const Node& node = from_.nodes[id];
    if (node.arity > operands_.size) operands_ = List<int>(node.arity);
    for (int k = 0; k < node.arity; ++k) operands_.data[k] = entry(from_.links[node.first_input + k], i);
    return simplifier_.apply(node.op, node.dtype, operands_.data, node.arity);
  }

  constexpr List<int> viewed_entries(int id) {
    List<int> entries = window_offsets(id, id);
    for (int& each : entries) each = entry(from_.input(id, 0), each);
    return entries;
  }

  constexpr List<int> updated_entries(int id, int size) {
    const int base = from_.input(id, 0), part = from_.input(id, 1);
    const List<int> window = window_offsets(id, part);
    if (window.size == 0) return {};
    List<int> entries(size);
    for (int i = 0; i < size; ++i) entries.data[i] = entry(base, i);
    for (int i = 0; i < window.size; ++i) {
      int& target = entries[window[i]];
      target = plus(from_.nodes[id].op->overwrites ? absent : target, entry(part, i));
    }
    return entries;
  }

  constexpr List<int> summed_entries(int id, int size) {
    const int x = from_.input(id, 0);
    const List<int> group = reduction_groups(id);
    List<int> totals(size, absent);
    for (int i = 0; i < group.size; ++i) totals[group[i]] = plus(totals[group[i]], entry(x, i));
    return totals;
  }

  constexpr int norm_entry(int id, int result) {
    List<int> operands{entry(from_.input(id, 1), result)};
    const List<int> group = reduction_groups(id);
    for (int i = 0; i < group.size; ++i)
      if (group[i] == result) operands.push(entry(from_.input(id, 0), i));
    return to_.elementwise(op_info<NormOfEntries>, from_.nodes[id].dtype, operands.data, operands.size);
  }

  constexpr int product_entry(int id, int result) {
    const int cols = static_cast<int>(from_.fixed_extent(id, 1));
    const Index depth = from_.fixed_extent(from_.input(id, 0), is_adjoint(id, 0) ? 0 : 1);
    int total = absent;
    for (int k = 0; k < depth; ++k) {
      const int a = factor(id, 0, result / cols, k);
      const int b = factor(id, 1, k, result % cols);
      // In a derivative, a constant zero is a zero by structure.
      if (!to_.in_gradient || !(to_.is(a, 0) || to_.is(b, 0))) total = plus(total, simplifier_.mul(a, b));
    }
    return total == absent ? to_.literal(0, from_.nodes[id].dtype) : total;
  }

  constexpr bool is_adjoint(int product, int k) const { return from_.nodes[product].op->attributes[k] != 0; }

  /// Entry (row, col) of operand k of a MatMul, after its adjoint flag.
  constexpr int factor(int product, int k, int row, int col) {
    const int x = from_.input(product, k), cols = static_cast<int>(from_.fixed_extent(x, 1));
    if (!is_adjoint(product, k)) return entry(x, row * cols + col);
    const int flipped = entry(x, col * cols + row);
    return is_complex(to_.dtype(flipped)) && !to_.is_literal(flipped) ? to_.emit<op::Conj>(flipped) : flipped;
  }

  constexpr int plus(int total, int term) { return total == absent ? term : simplifier_.add(total, term); }

  constexpr ConstantExprs fixed_extents(int id) const {
    ConstantExprs extents(from_.nodes[id].rank);
    for (int axis = 0; axis < extents.size; ++axis) extents.data[axis] = {from_.fixed_extent(id, axis)};
    return extents;
  }

  /// Which entries of its first operand a view or an update touches, for a window shaped like the node `like`.
  /// None if only the run knows where the window starts.
  constexpr List<int> window_offsets(int id, int like) const {
    const Node& node = from_.nodes[id];
    ConstantExprs integers;
    for (int k = first_view_parameter(node); k < node.arity; ++k) {
      if (from_.role(from_.input(id, k)) == Role::shape_of) continue;
      const int start = whole_[from_.input(id, k)];
      if (!to_.is_literal(start)) return {};
      integers.push({static_cast<Index>(to_.value(start))});
    }
    const int x = from_.input(id, 0);
    // As temporaries, nvcc would at times not destroy these.
    const ConstantExprs operand = fixed_extents(x), window = fixed_extents(like);
    const StridedLayout layout = window_layout(node, operand, window, integers);
    return offsets(layout, small_size(from_, x));
  }

  /// For each entry of a reduction's operand, the entry of the result that it goes to.
  constexpr List<int> reduction_groups(int id) const {
    return offsets(broadcast_layout(fixed_extents(id), fixed_extents(from_.input(id, 0))),
                   cost::most_scalarised_entries);
  }

  Program from_;
  Builder& to_;
  const List<bool>& kept_;
  Simplifier simplifier_;
  ScalarisationEstimate estimate_{};  ///< once a factorisation has asked for it
  List<int> whole_;                   ///< by node: its new id as one value, once that exists
  List<int> first_entry_;             ///< by node: where its entries begin in `entries_`, once it has some
  List<int> entries_;
  List<int> operands_;  ///< scratch
};

/// In a loop's step that does not run in the lanes of a batch, products of whole matrices run on packs instead.
struct StepScalarisation {
  static constexpr bool grows = true;
  static constexpr bool applies(const Program& program) {
    return estimate_scalarisation(program, packed_nodes(program)).pays;
  }
  static constexpr void run(const Program& from, Builder& to) {
    Scalarisation::run_but_for(packed_nodes(from), from, to);
  }
};

}  // namespace constgrad::detail
