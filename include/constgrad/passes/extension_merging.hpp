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

/// If the narrow ops are Marks, they are custom gradients, whose first operands are their results.
template <bool Marks> class MergingOfExtensions {
 public:
  static constexpr bool applies(const Program& program) {
    return nodes_flagged(program, &OpInfo::extends_another).size > 0 && (!Marks || program.has(Role::custom_gradient));
  }

  static constexpr void run(const Program& from, Builder& to) {
    Reordering graph(from);
    const List<int> extensions = nodes_flagged(from, &OpInfo::extends_another);
    for (int id = 0; id < from.size; ++id) {
      if (from.nodes[id].op->category != Category::opaque || !graph.live[id]) continue;
      if (Marks != (from.role(id) == Role::custom_gradient)) continue;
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
    const int first = Marks ? program.nodes[narrow].op->results : 0, arity = program.nodes[narrow].arity - first;
    if (program.nodes[wide].arity < arity) return false;
    for (int k = 0; k < arity; ++k)
      if (program.input(wide, k) != program.input(narrow, first + k)) return false;
    const OpInfo* op = program.nodes[wide].op;
    while (op->results > program.nodes[narrow].op->results && op->extends_another) op = op->extends;
    return same(op->family, program.nodes[narrow].op->family);
  }
};

struct ExtensionMerging : MergingOfExtensions<false> {};
/// This loses a derivative rule, so it is only for a Program that is about to run.
struct MarkMerging : MergingOfExtensions<true> {};

}  // namespace constgrad::detail
