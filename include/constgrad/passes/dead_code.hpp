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
      const int owner = operand_sharing_extents(from, old);
      node.first_extent = owner == absent ? links.size : to.nodes.data[new_id.data[owner]].first_extent;
      for (int axis = 0; axis < old.rank && owner == absent; ++axis)
        links.data[links.size++] = new_id.data[from.links[old.first_extent + axis]];
    }
    copy_outputs(from, to, new_id);
  }

 private:
  /// An elementwise node shares the links of an operand's extents, and so may one that is given a shape.
  static constexpr int operand_sharing_extents(const Program& from, const Node& node) {
    for (int k = 0; k < node.arity; ++k) {
      const int operand = from.links[node.first_input + k];
      if (from.nodes[operand].rank == node.rank && from.nodes[operand].first_extent == node.first_extent)
        return operand;
    }
    return absent;
  }
};

}  // namespace constgrad::detail
