// Dead-code elimination: keeps the nodes that an output, a check or a watch depends on.
//
//   t0 = sin(x)                 t0 = sin(x)
//   t1 = cos(x)        ==>      return t0
//   return t0
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct DeadCodeElimination {
  static constexpr bool applies(const Program& /*program*/) { return true; }

  /// Distinct nodes stay distinct, so they are appended without being hashed. `to` must be empty, and can only be read
  /// afterwards.
  static constexpr void run(const Program& from, Builder& to) {
    const List<bool> live = from.live_nodes();
    List<int> new_id(from.size);
    to.nodes.reserve(from.size);
    to.links.reserve(from.link_count + 1);
    List<int>& links = to.links;
    for (int id = 0; id < from.size; ++id) {
      if (!live.data[id]) continue;
      const Node& old = from.nodes[id];
      new_id.data[id] = to.nodes.size;
      Node& node = to.nodes.data[to.nodes.size++];
      node = old;
      node.first_input = links.size;
      for (int k = 0; k < old.arity; ++k) links.data[links.size++] = new_id.data[from.links[old.first_input + k]];
      if (old.rank == 0) continue;
      node.first_extent = old.op->category == Category::elementwise ? extents_of_array_operand(to, node) : links.size;
      for (int axis = 0; axis < old.rank && old.op->category != Category::elementwise; ++axis)
        links.data[links.size++] = new_id.data[from.links[old.first_extent + axis]];
    }
    copy_outputs(from, to, new_id);
  }

 private:
  /// An elementwise node shares the links of its first array operand's extents.
  static constexpr int extents_of_array_operand(const Builder& to, const Node& node) {
    const int* operand = to.links.data + node.first_input;
    while (to.nodes.data[*operand].rank == 0) ++operand;
    return to.nodes.data[*operand].first_extent;
  }
};

}  // namespace constgrad::detail
