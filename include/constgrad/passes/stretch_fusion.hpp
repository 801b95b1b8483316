// Where tensors of run-time extents meet, each may have to be stretched, so a broadcast stands between one op and the
// next, and a sum between their pullbacks. Mostly none has anything to do, but each would end a fused loop. So a
// broadcast moves to the operands of a cheap op, and such a sum joins the next one.
//
//   t0 = broadcast(a * b, s) + c                 t0 = broadcast(a, s) * broadcast(b, s) + c
//   t1 = sum(a * sum(g, r), q)         ==>       t1 = sum(broadcast(a, s) * g, q)
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ops/sum.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

class StretchFusion {
 public:
  static constexpr bool grows = true;

  static constexpr bool applies(const Program& program) {
    if (program.size > cost::most_fused_nodes) return false;
    for (int id = 0; id < program.size; ++id)
      if (program.nodes[id].rank > 0 && may_be_idle(program, id) &&
          (program.role(id) == Role::sum || is_cheap(program, program.input(id, 0))))
        return true;
    return false;
  }

  static constexpr void run(const Program& from, Builder& to) {
    const List<int> uses = use_counts(from);
    rewrite(from, to, [&](int id, const int* new_id) {
      const StretchFusion fusion{from, to, uses.data, new_id};
      const GradientScope scope(to, from.nodes[id].in_gradient);
      if (uses[id] == 0) return to.copy(from, id, new_id);
      if (from.role(id) == Role::broadcast && may_be_idle(from, id))
        return fusion.stretched(id, to.shape_node(from.mapped_extents(id, new_id)), 0);
      const int shape = from.role(id) == Role::sum && from.nodes[id].batch_axes() == 0
                            ? fusion.shape_before_sums(from.input(id, 0))
                            : absent;
      if (shape == absent) return to.copy(from, id, new_id);
      return to.with_shape<op::Sum>(fusion.unsummed(from.input(id, 0), shape, 0), from.mapped_extents(id, new_id));
    });
  }

 private:
  constexpr StretchFusion(const Program& from, Builder& to, const int* uses, const int* new_id)
      : from_(from), to_(to), uses_(uses), new_id_(new_id) {}

  /// Whether the node is a broadcast or a sum whose axes differ from its operand's only by what the run finds.
  static constexpr bool may_be_idle(const Program& program, int id) {
    if (program.role(id) != Role::broadcast && program.role(id) != Role::sum) return false;
    const Node& node = program.nodes[id];
    const int x = program.input(id, 0);
    if (node.batch_axes() != 0 || node.rank != program.nodes[x].rank) return false;
    for (int axis = 0; axis < node.rank; ++axis)
      if ((program.fixed_extent(id, axis) == 1) != (program.fixed_extent(x, axis) == 1)) return false;
    return true;
  }

  /// So that little is lost if it does turn out to be computed for each copy.
  static constexpr bool is_cheap(const Program& program, int id) {
    const Role role = program.role(id);
    return is_floating(program.nodes[id].dtype) &&
           (role == Role::add || role == Role::sub || role == Role::mul || role == Role::neg || role == Role::square);
  }

  /// The node, broadcast to the shape.
  constexpr int stretched(int id, int shape, int depth) const {
    const Node& node = from_.nodes[id];
    if (node.rank == 0) return new_id_[id];
    if (node.op->role == Role::broadcast && node.batch_axes() == 0) {
      const int x = from_.input(id, 0);
      if (may_be_idle(from_, id) && (depth == 0 || uses_[id] == 1)) return stretched(x, shape, depth + 1);
      return to_.with_shape_node<op::Broadcast>(new_id_[x], shape);
    }
    if (!is_cheap(from_, id) || uses_[id] > 1 || depth > cost::deepest_moved_broadcast)
      return to_.with_shape_node<op::Broadcast>(new_id_[id], shape);
    List<int> operands = from_.inputs_of(id);
    for (int& operand : operands) operand = stretched(operand, shape, depth + 1);
    return to_.elementwise(node.op, node.dtype, operands.data, node.arity, node.in_gradient);
  }

  /// If the node is linear in such a sum, and neither has another use, the operand that leads to it. Otherwise
  /// `absent`.
  constexpr int linear_operand(int id, int depth) const {
    const Role role = from_.role(id);
    if (uses_[id] != 1 || depth > cost::deepest_moved_broadcast) return absent;
    if (role == Role::sum) return may_be_idle(from_, id) ? 0 : absent;
    for (int k = 0; (role == Role::mul || role == Role::neg) && k < from_.nodes[id].arity; ++k)
      if (from_.nodes[from_.input(id, k)].rank > 0 && linear_operand(from_.input(id, k), depth + 1) != absent) return k;
    return absent;
  }

  /// The shape of what the innermost of those sums adds up, or `absent` if there is none.
  constexpr int shape_before_sums(int id) const {
    if (linear_operand(id, 0) == absent) return absent;
    for (int depth = 0; linear_operand(id, depth) != absent; ++depth) id = from_.input(id, linear_operand(id, depth));
    return to_.shape_node(from_.mapped_extents(id, new_id_));
  }

  /// The node without those sums.
  constexpr int unsummed(int id, int shape, int depth) const {
    const Node& node = from_.nodes[id];
    const int linear = linear_operand(id, depth);
    if (linear == absent) return new_id_[id];
    if (node.op->role == Role::sum) return unsummed(from_.input(id, 0), shape, depth + 1);
    List<int> operands = from_.inputs_of(id);
    for (int k = 0; k < node.arity; ++k)
      operands[k] = k == linear ? unsummed(operands[k], shape, depth + 1) : stretched(operands[k], shape, 1);
    return to_.elementwise(node.op, node.dtype, operands.data, node.arity, node.in_gradient);
  }

  const Program& from_;
  Builder& to_;
  const int* uses_;
  const int* new_id_;
};

}  // namespace constgrad::detail
