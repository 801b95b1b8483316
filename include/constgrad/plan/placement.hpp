// Planning, first stage: layout assignment. Each value gets a base, which owns its memory, and a strided layout in it.
// A view shares its operand's base. An update takes over its base, if nothing reads that later. A copy is inserted only
// where a kernel, an update or an output needs one.
//
//   x: [n, m], column-major          x:  base x,  strides (1, n)
//   t0 = transpose(x)        ==>     t0: base x,  strides (n, 1)
//   t1 = cholesky(t0)                c:  base c,  strides (1, m), a copy of t0, as the kernel needs it dense
//                                    t1: base t1, strides (1, m)
#pragma once
#include <algorithm>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ir/primitives.hpp>
#include <constgrad/ir/views.hpp>
#include <constgrad/plan/placed_values.hpp>
#include <constgrad/plan/survey.hpp>

namespace constgrad::detail {

class Placement : public PlacedValues {
 public:
  /// `output_inner` has the fastest axis of each output.
  constexpr Placement(const Program& program, const Layout* arguments, const int* output_inner)
      : program_(program), arguments_(arguments), survey_(program, arguments, output_inner), value_of_(program.size) {
    layouts.reserve(survey_.array_count + survey_.array_count / 4 + 1);
    layouts.push({});
    values.reserve(program.size + 8);
    links.reserve(program.link_count + 8);
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      value_of_.data[id] = node.rank == 0 && !node.op->works_on_arrays ? place_scalar(id) : place_array(id);
    }
    for (int k = 0; k < program.output_count; ++k)
      outputs.push(as_output(value_of_[program.outputs[k]], k, output_inner[k]));
  }

  constexpr bool is_donated(int id) const {
    return values[id].op->role == Role::argument && arguments_[values[id].position()].donated_to != absent;
  }

 private:
  /// Most nodes of a long program are these, so it calls little.
  constexpr int place_scalar(int id) {
    const Node& node = program_.nodes[id];
    if (node.op->category == Category::check && !keep_check(id)) return absent;
    PlacedValue value{node, values.size, survey_.of.data[id].is_early};
    value.first_input = links.size;
    for (int k = 0; k < node.arity; ++k) links.push(value_of_.data[program_.links[node.first_input + k]]);
    return values.insert(value);
  }

  /// The Builder drops a check of constants that holds, so one that is left fails.
  constexpr bool keep_check(int id) {
    if (survey_.of[id].is_implied) return false;
    bool is_constant = true;
    for (int k = 0; k < 3; ++k) is_constant = is_constant && program_.role(program_.input(id, k)) == Role::literal;
    if (is_constant && failed_check == absent) failed_check = values.size;
    return true;
  }

  /// What the functions below fill in. Copies of the operands may be added before the value itself is.
  struct Pending {
    int node;
    PlacedValue value;
    List<int> operands;
    StridedLayout layout;
  };

  constexpr int place_array(int id) {
    const Node& node = program_.nodes[id];
    Pending pending{id, {node, absent, survey_.of.data[id].is_early}, List<int>(node.arity), {}};
    if (node.op->updates_operands) take_over_operands(id);
    List<int>& operands = pending.operands;
    for (int k = 0; k < node.arity; ++k) operands.data[k] = value_of_.data[program_.links[node.first_input + k]];
    for (int axis = 0; axis < node.rank; ++axis) pending.layout.extents.push(extent_expr(program_.extent(id, axis)));

    switch (node.op->category) {
      case Category::elementwise: place_elementwise(pending); break;
      case Category::reduction: place_reduction(pending); break;
      case Category::update: place_update(pending); break;
      case Category::opaque: place_opaque(pending); break;
      case Category::view:
        // An entry of a broadcast scalar is that scalar.
        if (node.rank == 0 && values[values[operands[0]].base].rank == 0) return values[operands[0]].base;
        place_view(pending);
        break;
      default: place_terminal(pending);
    }

    if (node.op->updates_operands) wait_for_readers(pending);
    if (node.op->category != Category::update && is_in_place_.size > 0 && is_in_place_[id]) share_operand(pending);

    PlacedValue& value = pending.value;
    if (value.base == absent) value.base = values.size;
    value.first_input = links.size;
    value.layout = layouts.insert(std::move(pending.layout));
    links.append(operands);
    return values.insert(value);
  }

  constexpr int preferred_inner(int id) const {
    const int preferred = survey_.of.data[id].preferred_inner;
    return preferred == no_axis ? survey_.default_inner(program_.nodes[id].rank) : preferred;
  }

  constexpr void place_terminal(Pending& pending) {
    const Node& node = program_.nodes[pending.node];
    StridedLayout& entries = pending.layout;
    if (node.op->role == Role::result) {
      const Needs needs = program_.nodes[program_.input(pending.node, 0)].op->needs;
      entries.pack(pool, kernel_inner(needs, node.rank, survey_.of[pending.node].preferred_inner));
    }
    if (node.op->role != Role::argument) return;
    argument_bound = std::max(argument_bound, node.position() + 1);
    const Layout given = arguments_[node.position()];
    if (given.dense) return entries.pack(pool, given.inner);
    for (int axis = 0; axis < node.rank; ++axis) {
      const bool is_known = entries.extents[axis].is(1) || axis == given.inner;
      const IndexExpr known{entries.extents[axis].is(1) ? 0 : 1};
      entries.strides.push(is_known ? known : pool.make(IndexFormula::stride, {node.position()}, {axis}));
    }
  }

  /// The loop runs in its operands' order. The result is stored in that order too, unless it is an output.
  constexpr void place_elementwise(Pending& pending) {
    const int preferred = survey_.of.data[pending.node].preferred_inner;
    pending.value.inner = vote(pending.operands, pending.layout, preferred_inner(pending.node));
    pending.layout.pack(pool, preferred == no_axis ? pending.value.inner : preferred);
  }

  constexpr void place_view(Pending& pending) {
    int& operand = pending.operands.data[0];
    while (!apply_view(pending.node, operand, pending.layout)) operand = copy(operand, values[operand].rank - 1);
    if (pending.value.rank > 0) pending.value.base = values.data[operand].base;
  }

  /// If the loop's fastest axis is kept, it is the result's fastest too.
  constexpr void place_reduction(Pending& pending) {
    const int operand = pending.operands.data[0];
    pending.value.inner = loop_inner(operand);
    const int in_result = pending.value.inner - (values.data[operand].rank - pending.value.rank);
    const bool is_kept = in_result >= 0 && !pending.layout.extents[in_result].is(1);
    pending.layout.pack(pool, is_kept ? in_result : preferred_inner(pending.node));
  }

  constexpr void place_update(Pending& pending) {
    int& target = pending.operands[0];
    const int part = pending.operands[1];
    if (!is_in_place_[pending.node]) target = copy(target, preferred_inner(pending.node));
    StridedLayout window = layout(part);
    apply_view(pending.node, target, window);
    pending.value.window = layouts.insert(window);
    pending.value.inner = loop_inner(part);
    pending.value.base = values[target].base;
    pending.layout = layout(target);
  }

  // Updates in place.

  /// Settles which results of the op take the memory of their operands. A view of such an operand that is still to be
  /// read, by the op itself too, is copied first.
  constexpr void take_over_operands(int op) {
    if (is_in_place_.size == 0) is_in_place_ = List<bool>(program_.size);
    for (int k = 0; k < program_.nodes[op].op->results; ++k) {
      const int result = program_.result(op, k);
      const Use updated = updated_use(program_, result);
      if (updated.user == absent || !can_overwrite(updated)) continue;
      is_in_place_[result] = true;
      const int target = program_.input(op, updated.k);
      for (int id = target + 1; survey_.of[target].uses > 1 && id < op; ++id)
        if (survey_.of.data[id].last_use >= op && is_view_of(value_of_.data[id], value_of_[target]))
          value_of_[id] = copy(value_of_[id], preferred_inner(id));
    }
  }

  constexpr bool can_overwrite(Use use) const {
    const int target = program_.input(use.user, use.k), value = value_of_[target];
    const bool is_sole_use = survey_.of[target].uses == 1;
    if (values[value].rank == 0 || !owns_memory(value)) return false;
    if (!is_large(program_, target)) return is_sole_use && program_.nodes[use.user].op->category == Category::update;
    if (is_sole_use) return true;

    for (int k = 0; k < program_.nodes[use.user].arity; ++k)
      if (k != use.k && program_.input(use.user, k) == target) return false;
    // Later loops read a located vector through its address.
    for (int id = value + 1; id < values.size; ++id)
      if (values.data[id].op->role == Role::address && reads_memory_of(id, value)) return false;
    return survey_.of[target].last_use == use.user;
  }

  /// The pending op is about to be the next value.
  constexpr void wait_for_readers(const Pending& pending) {
    for (int k = 0; k < pending.value.op->results; ++k) {
      const int result = program_.result(pending.node, k);
      if (!is_in_place_[result]) continue;
      const int operand = updated_use(program_, result).k, target = pending.operands[operand];
      for (int id = target + 1; survey_.of[program_.input(pending.node, operand)].uses > 1 && id < values.size; ++id)
        if (reads_memory_of(id, target)) anti_dependences.push({id, values.size});
    }
  }

  /// Of a result of an opaque op.
  constexpr void share_operand(Pending& pending) const {
    const Use updated = updated_use(program_, pending.node);
    const int target = value_of_[program_.input(updated.user, updated.k)];
    pending.value.base = values[target].base;
    pending.layout = layout(target);
  }

  constexpr void place_opaque(Pending& pending) {
    const Needs needs = pending.value.op->needs;
    for (int& operand : pending.operands) operand = ensure_layout(operand, needs);
    int preferred = survey_.of.data[pending.node].preferred_inner;
    if (preferred == no_axis && pending.value.op->role == Role::gather) preferred = long_axis(pending.layout);
    pending.layout.pack(pool, kernel_inner(needs, pending.value.rank, preferred));
  }

  /// Of a matrix whose other axis is too short to fill a pack, such as gathered points in space. Otherwise `no_axis`.
  static constexpr int long_axis(const StridedLayout& entries) {
    for (int axis = 0; entries.rank() == 2 && axis < 2; ++axis) {
      const IndexExpr other = entries.extents[1 - axis];
      if (!entries.extents[axis].is_constant() && other.is_constant() && other.value <= cost::longest_short_axis)
        return axis;
    }
    return no_axis;
  }

  /// An integer node as an expression. A representative that is no literal is the first of its class, and so has been
  /// placed already.
  constexpr IndexExpr integer_expr(int id) {
    const int root = survey_.representative(id);
    const Node& node = program_.nodes[root];
    if (node.op->role != Role::literal) return pool.make(IndexFormula::scalar, {value_of_.data[root]});
    if (node.value() >= 0) return {static_cast<Index>(node.value())};
    return pool.make(IndexFormula::scalar, {value_of_.data[id]});
  }

  constexpr IndexExpr extent_expr(int id) {
    const IndexExpr extent = integer_expr(id);
    if (extent.formula != absent) values.data[value_of_.data[id]].is_extent = true;
    return extent;
  }

  /// The fastest axis of what a kernel reads or writes. It can only be one of the last two.
  constexpr int kernel_inner(Needs needs, int rank, int preferred) const {
    if (needs == Needs::dense) return rank == 2 ? 0 : rank - 1;
    return preferred != no_axis && preferred >= rank - 2 ? preferred : survey_.default_inner(rank);
  }

  /// Runs the view rule of the node `id` on the value `x`. Returns false if x must be made row-major first.
  constexpr bool apply_view(int id, int x, StridedLayout& to) {
    const Node& node = program_.nodes[id];
    List<IndexExpr> integers;
    for (int k = first_view_parameter(node); k < node.arity; ++k) {
      const int parameter = program_.links[node.first_input + k];
      if (program_.nodes[parameter].op->role != Role::shape_of) integers.push(integer_expr(parameter));
    }
    const StridedLayout& from = layout(x);
    to.offset = from.offset;
    to.strides = List<IndexExpr>(to.extents.size);
    const bool applies = apply_view_rule(node, {pool, from, to, integers});
    for (int axis = 0; axis < to.extents.size; ++axis)
      if (to.extents.data[axis].is(1)) to.strides.data[axis] = {0};
    return applies;
  }

  /// The axis along which most operands are contiguous.
  constexpr int vote(const List<int>& operands, const StridedLayout& result, int otherwise) const {
    if (result.extents.size == 1) return 0;
    List<int> votes(result.rank());
    for (const int id : operands) {
      const PlacedValue& operand = values.data[id];
      if (operand.rank == 0) continue;
      const List<IndexExpr>& strides = layouts.data[operand.layout].strides;
      int weight = cost::vote_of_dense_operand;
      for (int axis = 0; axis < votes.size; ++axis)
        if (strides.data[axis].is(0) && !result.extents.data[axis].is(1)) weight = cost::vote_of_broadcast_operand;
      // An elementwise operand may never be stored, so what counts is the order of its loop.
      for (int axis = 0; axis < votes.size; ++axis)
        if (operand.op->category == Category::elementwise ? operand.inner == axis : may_be_unit(strides.data[axis]))
          votes.data[axis] += weight;
    }
    int best = otherwise;
    for (int axis = votes.size; axis-- > 0;)
      if (!result.extents.data[axis].is(1) && (votes.data[axis] > votes.data[best] || result.extents.data[best].is(1)))
        best = axis;
    return best;
  }

  /// 1, or 1 unless the run finds that the axis is broadcast.
  constexpr bool may_be_unit(IndexExpr stride) const {
    if (stride.is_constant()) return stride.value == 1;
    const IndexFormula& formula = pool.formulas.data[stride.formula];
    return formula.kind == IndexFormula::stretch && formula.b.is(1);
  }

  /// The fastest axis of a loop that reads only this value.
  constexpr int loop_inner(int id) const {
    const int rank = values.data[id].rank;
    return rank == 0 ? no_axis : vote({id}, layout(id), survey_.default_inner(rank));
  }

  constexpr bool owns_memory(int id) const {
    return values[id].op->category != Category::view && (values[id].op->role != Role::argument || is_donated(id));
  }

  /// A dense copy, with this fastest axis.
  constexpr int copy(int id, int inner) {
    StridedLayout entries{{}, layout(id).extents, {}};
    const Node identity{.op = op_info<op::Identity>,
                        .dtype = values[id].dtype,
                        .arity = 1,
                        .first_input = links.insert(id),
                        .rank = values[id].rank,
                        .first_extent = 0,
                        .payload = 0,
                        .in_gradient = false,
                        .rule_for = nullptr};
    PlacedValue value{identity, values.size};
    value.inner = vote({id}, entries, inner);
    entries.pack(pool, inner);
    value.layout = layouts.insert(entries);
    return values.insert(value);
  }

  /// Whether a stride cannot be zero or negative, so that it can be a matrix's outer stride.
  constexpr bool is_positive(IndexExpr stride) const {
    if (stride.is_constant()) return stride.value > 0;
    const IndexFormula& formula = pool.formulas[stride.formula];
    if (formula.kind == IndexFormula::product) return is_positive(formula.a) && is_positive(formula.b);
    return formula.kind == IndexFormula::scalar || formula.kind == IndexFormula::stride;
  }

  /// Whether BLAS could read the last two axes.
  constexpr bool has_unit_stride(const StridedLayout& entries) const {
    bool has_long_axis = false, has_unit = false;
    for (int axis = entries.extents.size < 2 ? 0 : entries.extents.size - 2; axis < entries.extents.size; ++axis) {
      if (entries.extents.data[axis].is(1)) continue;
      if (!is_positive(entries.strides.data[axis])) return false;
      has_long_axis = true;
      has_unit = has_unit || entries.strides.data[axis].is(1);
    }
    return has_unit || !has_long_axis;
  }

  /// The value, or a copy if a kernel with these needs could not read it.
  constexpr int ensure_layout(int id, Needs needs) {
    const PlacedValue& value = values.data[id];
    if (value.rank == 0 || value.op->role == Role::shape_of) return id;
    const int inner = kernel_inner(needs, value.rank, no_axis);
    const bool is_in_memory = values.data[value.base].rank > 0;
    const bool fits = is_in_memory && (needs != Needs::dense || layout(id).is_dense(pool, inner)) &&
                      (needs != Needs::unit_stride || has_unit_stride(layout(id)));
    return fits ? id : copy(id, inner);
  }

  /// An output is the whole of a buffer of its own, laid out as the caller's storage is.
  constexpr int as_output(int id, int position, int inner) {
    if (values[id].rank == 0) return id;
    const int base = values[id].base;
    bool is_whole = values[base].rank > 0 && owns_memory(base) && layout(id).offset.is(0) &&
                    layout(id).is_dense(pool, inner) && size(layout(id)) == size(layout(base));
    if (is_donated(base)) is_whole = is_whole && arguments_[values[base].position()].donated_to == position;
    for (const int earlier : outputs) is_whole = is_whole && values[earlier].base != base;
    return is_whole ? id : copy(id, inner);
  }

  Program program_;
  const Layout* arguments_;
  Survey survey_;
  List<int> value_of_;      ///< by node
  List<bool> is_in_place_;  ///< by node, once there is an update: whether it has the memory of its operand
};

}  // namespace constgrad::detail
