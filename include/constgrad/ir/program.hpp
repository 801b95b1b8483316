// A Program: nodes in an order that can be evaluated.
#pragma once
#include <array>
#include <constgrad/core/dtype.hpp>
#include <constgrad/core/list.hpp>
#include <constgrad/ir/op_lookup.hpp>

namespace constgrad::detail {

/// Operands and extents are both runs of node ids in the Program's links: an extent is an integer node.
/// The operands of an elementwise node are scalars, or have its shape.
/// An op with several results is followed by one ResultPart for each.
struct Node {
  const OpInfo* op = nullptr;
  DType dtype = 0;
  int arity = 0, inputs = 0;
  int rank = 0, extents = 0;
  long double literal = 0;          ///< a constant's value, or the position of an argument or a result
  bool in_gradient = false;         ///< made by a derivative rule, not by the function
  const OpInfo* rule_of = nullptr;  ///< if `in_gradient`: the op whose rule that was, for messages at run time
};

/// Runs the view rule of a node. Its literal is the number of leading batch axes, which the rule does not see.
constexpr bool run_view(const Node& node, const ViewContext& v) {
  const auto batch = static_cast<int>(node.literal);
  if (batch == 0) return node.op->view(v);
  const StridedLayout from = v.from.last_axes(batch);
  StridedLayout to = v.to.last_axes(batch);
  const bool seen = node.op->view({v.terms, from, to, v.integers});
  v.to.offset = to.offset;
  for (int axis = 0; axis < v.to.rank(); ++axis)
    v.to.strides[axis] = axis < batch ? v.from.strides[axis] : to.strides[axis - batch];
  return seen;
}

/// Reads a Program or a Trace.
struct Program {
  constexpr int input(int id, int k) const { return links[nodes[id].inputs + k]; }
  constexpr int extent(int id, int axis) const { return links[nodes[id].extents + axis]; }
  constexpr Role role(int id) const { return nodes[id].op->role; }
  constexpr int position(int id) const { return static_cast<int>(nodes[id].literal); }

  /// An extent's number, or `dyn`.
  constexpr Index fixed_extent(int id, int axis) const {
    const Node& node = nodes[extent(id, axis)];
    return node.op->role == Role::literal && node.literal >= 0 ? static_cast<Index>(node.literal) : dyn;
  }

  /// The node of the argument at this position.
  constexpr int argument(int wanted) const {
    int id = 0;
    while (role(id) != Role::argument || position(id) != wanted) ++id;
    return id;
  }

  /// The node that holds result k of the op at `id`.
  constexpr int result(int id, int k) const { return nodes[id].op->results == 1 ? id : id + 1 + k; }

  /// Extends `live` to all that its nodes depend on, and to the checks and the watches' reports.
  constexpr void close(bool* live, bool with_checks = true) const {
    for (int id = size; id-- > 0;) {
      const Node& node = nodes[id];
      if (!(live[id] =
                live[id] || (with_checks && (node.op->category == Category::check || node.op->role == Role::report))))
        continue;
      for (int k = 0; k < node.arity; ++k) live[links[node.inputs + k]] = true;
      if (node.op->category == Category::elementwise) continue;
      for (int k = 0; k < node.op->results; ++k) {
        const int part = result(id, k);
        live[part] = true;
        for (int axis = 0; axis < nodes[part].rank; ++axis) live[extent(part, axis)] = true;
      }
    }
  }

  constexpr List<bool> live_nodes() const {
    List<bool> live(size);
    for (int k = 0; k < output_count; ++k) live[outputs[k]] = true;
    close(live.data);
    return live;
  }

  constexpr bool has(Role wanted) const {
    for (int id = 0; id < size; ++id)
      if (nodes[id].op->role == wanted) return true;
    return false;
  }

  const Node* nodes = nullptr;
  const int* links = nullptr;
  const int* outputs = nullptr;
  int size = 0, link_count = 0, output_count = 0;
  bool has_lost_write = false;  ///< see aliases.hpp
};

/// How many nodes, links and outputs.
using ProgramSizes = std::array<int, 3>;

/// The most that a traced function or its derivative may weigh, and so stay within the compilers' default budgets.
/// A node weighs 1 if it is a scalar, and `array_weight` otherwise.
inline constexpr int node_limit = 8000, array_weight = 4;

/// The room to give a Program of unknown size at first. Under GCC spare room is free, and saves a second run.
constexpr ProgramSizes first_room([[maybe_unused]] ProgramSizes guess) {
#if defined(__clang__) || defined(__CUDACC__)
  return guess;
#else
  return {node_limit, 4 * node_limit, guess[2] < 256 ? 256 : guess[2]};
#endif
}

template <ProgramSizes Sizes> struct StoredProgram {
  constexpr ProgramSizes sizes() const { return {nodes.size, links.size, outputs.size}; }
  constexpr Program view() const {
    return {nodes.data, links.data, outputs.data, nodes.size, links.size, outputs.size, has_lost_write};
  }

  FixedList<Node, Sizes[0]> nodes;
  FixedList<int, Sizes[1]> links;
  FixedList<int, Sizes[2]> outputs;
  int weight;
  bool has_lost_write;
};

/// A type that holds a Program. Programs travel this way, as a large template argument would end up in symbol names.
template <class H>
concept StaticProgram = std::is_same_v<decltype(H::program), const Program>;

}  // namespace constgrad::detail
