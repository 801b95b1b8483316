// Sorting a Program's nodes into equivalence classes, so that a template is instantiated once for each class and not
// for each node.
#pragma once
#include <constgrad/ir/program.hpp>

namespace constgrad::detail {

template <int Nodes> struct NodeClasses {
  int class_of[Nodes + 1]{};  ///< by node, or `absent`
  int first[Nodes + 1]{};     ///< by class: its first node
  int count = 0;
};

template <int Nodes> constexpr NodeClasses<Nodes> classes_by_op(const Program& program) {
  NodeClasses<Nodes> classes;
  for (int id = 0; id < Nodes; ++id) {
    int& found = classes.class_of[id];
    while (found < classes.count && !same(program.nodes[classes.first[found]].op, program.nodes[id].op)) ++found;
    if (found == classes.count) classes.first[classes.count++] = id;
  }
  return classes;
}

constexpr bool same_type(const Program& program, int a, int b) {
  if (program.nodes[a].dtype != program.nodes[b].dtype || program.nodes[a].rank != program.nodes[b].rank) return false;
  for (int axis = 0; axis < program.nodes[a].rank; ++axis)
    if (program.fixed_extent(a, axis) != program.fixed_extent(b, axis)) return false;
  return true;
}

/// Whether two nodes of one op can share a rule. An elementwise rule is traced on scalars, and serves every shape. A
/// selective rule also depends on what is asked of it.
constexpr bool same_signature(const Program& program, int a, int b, const bool* varied, const bool* active,
                              const bool* tracks) {
  const Node& node = program.nodes[a];
  if (node.arity != program.nodes[b].arity) return false;
  if (node.op->category == Category::elementwise) {
    for (int k = 0; k < node.arity; ++k)
      if (program.nodes[program.links[node.first_input + k]].dtype !=
          program.nodes[program.links[program.nodes[b].first_input + k]].dtype)
        return false;
    return true;
  }
  for (int k = 0; k < node.arity; ++k) {
    const int x = program.input(a, k), y = program.input(b, k);
    if (!same_type(program, x, y) || (node.op->selective && varied[x] != varied[y])) return false;
    if (node.op->runs_bodies && tracks[x] != tracks[y]) return false;
  }
  for (int k = 0; k < node.op->results; ++k) {
    const int x = program.result(a, k), y = program.result(b, k);
    if (!same_type(program, x, y) || (node.op->selective && active[x] != active[y])) return false;
    if (node.op->runs_bodies && tracks[x] != tracks[y]) return false;
  }
  return true;
}

/// One class for each rule that the active nodes need. Other nodes are in none.
template <int Nodes>
constexpr NodeClasses<Nodes> classes_by_signature(const Program& program, const NodeClasses<Nodes>& ops,
                                                  const bool* varied, const bool* active, const bool* tracks) {
  NodeClasses<Nodes> classes;
  for (int id = 0; id < Nodes; ++id) {
    int& found = classes.class_of[id];
    if (!active[id] || program.nodes[id].op->category == Category::terminal) {
      found = absent;
      continue;
    }
    while (found < classes.count && (ops.class_of[classes.first[found]] != ops.class_of[id] ||
                                     !same_signature(program, classes.first[found], id, varied, active, tracks)))
      ++found;
    if (found == classes.count) classes.first[classes.count++] = id;
  }
  return classes;
}

}  // namespace constgrad::detail
