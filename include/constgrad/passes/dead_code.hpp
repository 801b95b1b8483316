// Drops the nodes that no output and no check depends on.
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct DeadCodeElimination {
  static constexpr bool applies(const Program& /*program*/) { return true; }

  // Distinct nodes stay distinct, so they are appended without the search that Trace::add makes.
  static constexpr void run(const Program& from, Trace& to) {
    const List<bool> live = from.live_nodes();
    List<int> map(from.size);
    to.links.reserve(from.link_count + 1);
    int* const links = to.links.data;
    int& next = to.links.size;
    for (int id = 0; id < from.size; ++id) {
      if (!live.data[id]) continue;
      Node& node = to.nodes.data[map.data[id] = to.nodes.size++] = from.nodes[id];
      const int *const inputs = from.links + node.inputs, *const extents = from.links + node.extents;
      node.inputs = next;
      for (int k = 0; k < node.arity; ++k) links[next++] = map.data[inputs[k]];
      if (node.rank == 0) continue;
      if (node.op->category == Category::elementwise) {
        for (int k = node.arity; k-- > 0;)
          if (const Node& like = to.nodes.data[links[node.inputs + k]]; like.rank > 0) node.extents = like.extents;
      } else {
        node.extents = next;
        for (int axis = 0; axis < node.rank; ++axis) links[next++] = map.data[extents[axis]];
      }
    }
    for (int k = 0; k < from.output_count; ++k) to.outputs.push(map[from.outputs[k]]);
  }
};

}  // namespace constgrad::detail
