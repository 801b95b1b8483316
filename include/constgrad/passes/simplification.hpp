// Algebraic simplification and constant folding, in one forward pass. The rules on entries are the Simplifier's.
// A tensor whose entries are all one scalar is read as that scalar, so the seeds of a gradient fold away.
//
//   t0 = broadcast(1, [n])
//   t1 = t0 * x             ==>      t0 = square(x)
//   t2 = pow(t1, 2)                  return t0
//   return t2
#pragma once
#include <constgrad/passes/rewrite.hpp>
#include <constgrad/passes/simplifier.hpp>

namespace constgrad::detail {

struct Simplification {
  static constexpr bool applies(const Program& /*program*/) { return true; }

  static constexpr void run(const Program& from, Builder& to) {
    const GradientScope scope(to, false);
    Simplifier simplifier(to);
    List<int> operands(4);
    rewrite(from, to, [&](int id, const int* new_id) {
      const Node& node = from.nodes[id];
      to.in_gradient = node.in_gradient;
      if (node.op->category != Category::elementwise) return simplified_whole(from, to, id, new_id);
      if (node.arity > operands.size) operands = List<int>(node.arity);
      for (int k = 0; k < node.arity; ++k) operands.data[k] = new_id[from.links[node.first_input + k]];
      if (node.rank == 0) return simplifier.apply(node.op, node.dtype, operands.data, node.arity);

      for (int k = 0; k < node.arity; ++k) operands.data[k] = scalar_if_uniform(to, operands.data[k]);
      const int result = simplifier.apply(node.op, node.dtype, operands.data, node.arity);
      return to.rank(result) > 0 ? result : to.with_shape<op::Broadcast>(result, from.mapped_extents(id, new_id));
    });
  }

 private:
  /// The scalar that every entry of the node equals, or else the node.
  static constexpr int scalar_if_uniform(const Builder& to, int id) {
    return to.role(id) == Role::broadcast && to.rank(to.input(id, 0)) == 0 ? to.input(id, 0) : id;
  }

  /// Views of a uniform tensor are uniform, reshapes compose, and a broadcast or a reduction may have nothing to do.
  static constexpr int simplified_whole(const Program& from, Builder& to, int id, const int* new_id) {
    const OpInfo& op = *from.nodes[id].op;
    if (op.category != Category::view && op.category != Category::reduction) return to.copy(from, id, new_id);
    const int x = new_id[from.input(id, 0)];
    const List<int> extents = from.mapped_extents(id, new_id);
    if (op.category == Category::view && to.rank(scalar_if_uniform(to, x)) == 0)
      return to.with_shape<op::Broadcast>(scalar_if_uniform(to, x), extents);
    if (op.role == Role::reshape)
      return to.with_shape<op::Reshape>(to.role(x) == Role::reshape ? to.input(x, 0) : x, extents);
    const bool may_be_idle = op.role == Role::broadcast || op.category == Category::reduction;
    return may_be_idle && to.same_shape(x, to.shape_node(extents)) ? x : to.copy(from, id, new_id);
  }
};

}  // namespace constgrad::detail
