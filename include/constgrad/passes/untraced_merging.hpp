// Untraced code gives its value along with its Jacobian, so a Program that needs both runs it once.
//
//   y = Untraced<f>(x)                        y, J = Untraced<Jacobian of f>(x)
//   _, J = Untraced<Jacobian of f>(x)   ==>   return y, J
//   return y, J
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

class UntracedMerging {
 public:
  static constexpr bool applies(const Program& program) { return program.count(Role::untraced) > 1; }

  static constexpr void run(const Program& from, Builder& to) {
    const List<bool> live = from.live_nodes();
    rewrite(from, to, [&](int id, const int* new_id) {
      const bool is_part = from.role(id) == Role::result;
      const int op = is_part ? from.input(id, 0) : id;
      if (from.role(op) != Role::untraced) return to.copy(from, id, new_id);

      // Equal nodes are one, so each op of a group records the same.
      const int widest = widest_op(from, live, op);
      const int first = record_early(from, to, widest, op, new_id);
      if (is_part) return first + from.position(id);
      return from.nodes[id].op->results == 1 ? first : first - 1;
    });
  }

 private:
  /// Whether the results of the op `narrow` are the first of those of the op `wide`.
  static constexpr bool covers(const Program& program, int wide, int narrow) {
    if (program.role(wide) != Role::untraced || program.nodes[wide].arity != program.nodes[narrow].arity) return false;
    for (int k = 0; k < program.nodes[wide].arity; ++k)
      if (program.input(wide, k) != program.input(narrow, k)) return false;
    const OpInfo* op = program.nodes[wide].op;
    while (op->results > program.nodes[narrow].op->results && op->extends_another) op = op->extends;
    return same(op->family, program.nodes[narrow].op->family);
  }

  static constexpr int widest_op(const Program& program, const List<bool>& live, int id) {
    int widest = id;
    for (int other = 0; other < program.size; ++other)
      if (live[other] && covers(program, other, id) &&
          (widest == id || program.nodes[other].op->results > program.nodes[widest].op->results))
        widest = other;
    return widest;
  }

  /// Records the op `id` when only the nodes before `known` have been copied. Returns its first result.
  static constexpr int record_early(const Program& from, Builder& to, int id, int known, const int* new_id) {
    List<int> operands;
    for (const int operand : from.inputs_of(id)) operands.push(new_id[operand]);
    List<DType> dtypes;
    List<List<int>> shapes;
    for (const int result : from.results_of(id)) {
      List<int> shape;
      for (int axis = 0; axis < from.nodes[result].rank; ++axis)
        shape.push(early_extent(from, to, from.extent(result, axis), known, new_id));
      dtypes.push(from.nodes[result].dtype);
      shapes.push(shape);
    }
    return to.add_results(from.nodes[id].op, operands, dtypes.data, shapes);
  }

  /// The extent of a block is a number, or a product of the extents of the narrower op.
  static constexpr int early_extent(const Program& from, Builder& to, int id, int known, const int* new_id) {
    if (id < known) return new_id[id];
    List<int> operands;
    for (const int operand : from.inputs_of(id)) operands.push(early_extent(from, to, operand, known, new_id));
    return to.rebuild(from.nodes[id], operands, {});
  }
};

}  // namespace constgrad::detail
