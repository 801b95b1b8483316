// A Program: straight-line code in static single assignment form. ir/verify.hpp lists its invariants.
//
//   %0: int64 = Extent of argument 0, axis 0
//   %1: float64[%0] = Argument 0
//   %2: float64[%0] = Sin %1
//   return %2
#pragma once
#include <constgrad/core/dtype.hpp>
#include <constgrad/core/list.hpp>
#include <constgrad/ir/op_lookup.hpp>

namespace constgrad::detail {

/// One op on earlier nodes. Its operands and its extents are runs of node ids in the Program's links: an extent is
/// itself an integer node.
/// No member has an initialiser, since Clang would then evaluate each spare entry of an array of Nodes.
struct Node {
  /// Of a Literal.
  constexpr long double value() const { return payload; }
  /// Of an Argument among the arguments, or of a ResultPart among its op's results.
  constexpr int position() const { return static_cast<int>(payload); }
  /// Of an ArgumentExtent: whose extent it is, and on which axis.
  constexpr int extent_argument() const { return static_cast<int>(payload) / max_rank; }
  constexpr int extent_axis() const { return static_cast<int>(payload) % max_rank; }
  /// Of a view or an update: how many leading axes are a batch's, which its rule does not see.
  constexpr int batch_axes() const { return static_cast<int>(payload); }

  const OpInfo* op;
  DType dtype;
  int arity, first_input;
  int rank, first_extent;
  /// The one number that the accessors above read. They share it, as the compiler pays for each member of each node.
  long double payload;
  bool in_gradient;        ///< made by a derivative rule, not by the function
  const OpInfo* rule_for;  ///< if `in_gradient`: the op whose rule that was, for messages at run time
};

/// Whether liveness starts from the checks and the watches' reports too, which have effects and no readers.
enum class Effects { keep, ignore };

/// A read-only view of the nodes, which a Builder or a StoredProgram owns.
struct Program {
  constexpr int input(int id, int k) const { return links[nodes[id].first_input + k]; }
  constexpr int extent(int id, int axis) const { return links[nodes[id].first_extent + axis]; }
  constexpr Role role(int id) const { return nodes[id].op->role; }
  constexpr int position(int id) const { return static_cast<int>(nodes[id].payload); }

  /// An extent's number, or `dyn`.
  constexpr Index fixed_extent(int id, int axis) const {
    const Node& node = nodes[links[nodes[id].first_extent + axis]];
    return node.op->role == Role::literal && node.payload >= 0 ? static_cast<Index>(node.payload) : dyn;
  }

  /// The node of the argument at this position.
  constexpr int argument(int wanted) const {
    int id = 0;
    while (role(id) != Role::argument || position(id) != wanted) ++id;
    return id;
  }

  /// The node that holds result k of the op at `id`. An op with several is followed by a ResultPart for each.
  constexpr int result(int id, int k) const { return nodes[id].op->results == 1 ? id : id + 1 + k; }

  constexpr List<int> inputs_of(int id) const {
    List<int> all(nodes[id].arity);
    for (int k = 0; k < all.size; ++k) all.data[k] = links[nodes[id].first_input + k];
    return all;
  }

  constexpr List<int> results_of(int id) const {
    List<int> all(nodes[id].op->results);
    for (int k = 0; k < all.size; ++k) all.data[k] = result(id, k);
    return all;
  }

  /// The node's extents, under the ids that they have in another Program.
  constexpr List<int> mapped_extents(int id, const int* new_id) const {
    List<int> all(nodes[id].rank);
    for (int axis = 0; axis < all.size; ++axis) all.data[axis] = new_id[links[nodes[id].first_extent + axis]];
    return all;
  }

  /// Liveness analysis: extends `live` to all that its nodes depend on. One backward pass is enough in SSA form.
  constexpr void mark_live(bool* live, Effects effects = Effects::keep) const {
    for (int id = size; id-- > 0;) {
      const Node& node = nodes[id];
      if (effects == Effects::keep && node.op->has_effect) live[id] = true;
      if (!live[id]) continue;
      for (int k = 0; k < node.arity; ++k) live[links[node.first_input + k]] = true;
      // An elementwise node has the extents of an operand.
      if (node.op->results > 1 || (node.rank > 0 && node.op->category != Category::elementwise))
        mark_results_live(id, live);
    }
  }

  constexpr List<bool> live_nodes(Effects effects = Effects::keep) const {
    List<bool> live(size);
    for (int k = 0; k < output_count; ++k) live[outputs[k]] = true;
    mark_live(live.data, effects);
    return live;
  }

  constexpr int count(Role wanted) const {
    int found = 0;
    for (int id = 0; id < size; ++id) found += nodes[id].op->role == wanted ? 1 : 0;
    return found;
  }
  constexpr bool has(Role wanted) const { return count(wanted) > 0; }
  constexpr int argument_count() const { return count(Role::argument); }

  const Node* nodes = nullptr;
  const int* links = nullptr;
  const int* outputs = nullptr;
  int size = 0, link_count = 0, output_count = 0;
  bool has_linear_index = false;  ///< it counts the entries of a matrix down its columns
  unsigned jacobians = 0;         ///< how those that were traced into it run. See control/jacobian_strategy.hpp

 private:
  /// An op writes all of its results, and so needs the extents of each.
  constexpr void mark_results_live(int id, bool* live) const {
    const int results = nodes[id].op->results, first = results == 1 ? id : id + 1;
    for (int part = first; part < first + results; ++part) {
      live[part] = true;
      for (int axis = 0; axis < nodes[part].rank; ++axis) live[links[nodes[part].first_extent + axis]] = true;
    }
  }
};

}  // namespace constgrad::detail
