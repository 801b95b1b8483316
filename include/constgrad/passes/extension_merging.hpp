// Some ops give the results of another along with their own: untraced code gives its value with its Jacobian, and a
// loop or a branch gives its results with its residuals. A Program that has both runs only the wider one.
//
//   y = Untraced<f>(x)                        y, J = Untraced<Jacobian of f>(x)
//   _, J = Untraced<Jacobian of f>(x)   ==>   return y, J
//   return y, J
#pragma once
#include <constgrad/ir/built_program.hpp>
#include <constgrad/passes/reordering.hpp>

namespace constgrad::detail {

class ExtensionMerging {
 public:
  static constexpr bool applies(const Program& program) {
    return nodes_flagged(program, &OpInfo::extends_another).size > 0;
  }

  static constexpr void run(const Program& from, Builder& to) {
    Reordering graph(from);
    const List<int> extensions = nodes_flagged(from, &OpInfo::extends_another);
    for (int id = 0; id < from.size; ++id) {
      if (from.nodes[id].op->category != Category::opaque || !graph.live[id]) continue;
      int widest = id;
      for (const int other : extensions) {
        const bool is_wider = from.nodes[other].op->results > from.nodes[widest].op->results;
        if (is_wider && graph.live[other] && covers(from, other, id) && !graph.needs(other, id)) widest = other;
      }
      if (widest == id) continue;
      graph.replace(id, widest);
      for (int k = 0; k < from.nodes[id].op->results; ++k) graph.replace(from.result(id, k), from.result(widest, k));
    }
    graph.copy_to(to);
  }

 private:
  /// Whether the operands and the results of the op `narrow` are the first of those of the op `wide`.
  static constexpr bool covers(const Program& program, int wide, int narrow) {
    if (program.nodes[wide].arity < program.nodes[narrow].arity) return false;
    for (int k = 0; k < program.nodes[narrow].arity; ++k)
      if (program.input(wide, k) != program.input(narrow, k)) return false;
    const OpInfo* op = program.nodes[wide].op;
    while (op->results > program.nodes[narrow].op->results && op->extends_another) op = op->extends;
    return same(op->family, program.nodes[narrow].op->family);
  }
};

}  // namespace constgrad::detail
