// Algebraic simplification and constant folding, in one forward pass. The rules on entries are the Simplifier's.
// A tensor whose entries are all one scalar is read as that scalar, so the seeds of a gradient fold away.
//
//   t0 = broadcast(1, [n])
//   t1 = t0 * x             ==>      t0 = square(x)
//   t2 = pow(t1, 2)                  return t0
//   return t2
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ops/slice.hpp>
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

  /// If the node is the seed of a Jacobian's sweep, the index of its 1. Otherwise `absent`.
  static constexpr int index_of_unit(const Builder& to, int id) {
    if (to.role(id) == Role::reshape) id = to.input(id, 0);
    const bool is_unit = to.role(id) == Role::add_to_slice && to.rank(id) == 1 && to.nodes[id].arity == 3 &&
                         to.is(to.input(id, 1), 1) && is_zero_fill(to.view(), to.input(id, 0));
    return is_unit ? to.input(id, 2) : absent;
  }

  /// A product with such a seed is a row or a column of the other factor.
  static constexpr int simplified_product(const Program& from, Builder& to, int id, const int* new_id) {
    const Node& node = from.nodes[id];
    for (int k = 0; k < 2 && node.rank == 2 && !is_complex(node.dtype); ++k) {
      const int index = index_of_unit(to, new_id[from.input(id, k)]), matrix = new_id[from.input(id, 1 - k)];
      if (index == absent || to.rank(matrix) != 2 || from.nodes[from.input(id, k)].rank != 2 ||
          from.fixed_extent(id, k) != 1)
        continue;
      const bool picks_row = (k == 0) != (node.op->attributes[1 - k] != 0);
      const List<int> line{to.extent(matrix, picks_row ? 1 : 0)};
      const List<int> operands{matrix, to.shape_node(line), picks_row ? index : to.index(0),
                               picks_row ? to.index(0) : index};
      const int picked = to.add(picks_row ? op_info<op::Slice, 1> : op_info<op::Slice, 2>, node.dtype, operands, line);
      List<int> shape(2, to.index(1));
      shape[1 - k] = line[0];
      return to.with_shape<op::Reshape>(picked, shape);
    }
    return to.copy(from, id, new_id);
  }

  /// Views of a uniform tensor are uniform, reshapes compose, and a broadcast or a reduction may have nothing to do.
  static constexpr int simplified_whole(const Program& from, Builder& to, int id, const int* new_id) {
    const OpInfo& op = *from.nodes[id].op;
    if (op.role == Role::matmul && to.in_gradient) return simplified_product(from, to, id, new_id);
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
