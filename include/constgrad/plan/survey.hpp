// What placement must know of a Program before it starts.
//
// Its main job is to find equal extents, by union-find over the checks that run before anything else does. Loops over
// extents of one class can then be fused, and a check that earlier ones imply is dropped.
//
//   check(n == m)                check(n == m)
//   check(m == k)      ==>       check(m == k)       n stands for m and k
//   check(n == k)
#pragma once
#include <algorithm>
#include <constgrad/core/view.hpp>
#include <constgrad/ir/in_place.hpp>

namespace constgrad::detail {

/// In place of a fastest axis.
inline constexpr int no_axis = -1;

class Survey {
 public:
  struct NodeFacts {
    int uses = 0;
    int last_use = 0;               ///< the last node that has it as an operand. Past them all for an output
    int preferred_inner = no_axis;  ///< the fastest axis of the output that the node is, or is updated into
    int equal_to = absent;          ///< of an extent: its parent in the union-find
    bool is_early = false;          ///< a scalar or a shape that depends on no array
    bool is_implied = false;        ///< of a check
  };

  /// `output_inner` has the fastest axis of each output.
  constexpr Survey(const Program& program, const Layout* arguments, const int* output_inner)
      : of(program.size), program_(program) {
    for (int k = 0; k < program.output_count; ++k) {
      ++of[program.outputs[k]].uses;
      prefer(program.outputs[k], output_inner[k]);
    }
    List<int> updates;
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      bool& is_early = of.data[id].is_early;
      is_early = node.op->role == Role::shape_of ||
                 (node.rank == 0 && node.op->role != Role::result && !node.op->works_on_arrays);
      for (int k = 0; k < node.arity; ++k) {
        NodeFacts& operand = of.data[program.links[node.first_input + k]];
        ++operand.uses;
        operand.last_use = id;
      }
      for (int k = 0; is_early && k < node.arity; ++k) is_early = of.data[program.links[node.first_input + k]].is_early;
      if (node.rank > 0 || node.op->role == Role::match) note(id, arguments, updates);
      if (node.op->body_size > 0) loops_.push(id);
    }
    if (!has_late_match_) unite_terms();
    for (int k = 0; k < program.output_count; ++k) of[program.outputs[k]].last_use = program.size;
    for (int k = updates.size; k-- > 0;)
      of[program.input(updates[k], 0)].preferred_inner = of[updates[k]].preferred_inner;
    for (const int id : loops_) lay_out_stacks(id);
  }

  /// The extent that stands for its class: a literal if there is one, and otherwise the earliest.
  constexpr int representative(int id) const {
    while (of.data[id].equal_to != absent) id = of.data[id].equal_to;
    return id;
  }

  /// A matrix is column-major, as in Eigen, unless every matrix argument is row-major. A tensor is row-major.
  constexpr int default_inner(int rank) const {
    return rank == 2 && (has_column_major_ || !has_row_major_) ? 0 : rank - 1;
  }

  List<NodeFacts> of;  ///< by node
  int array_count = 0;

 private:
  /// A kernel whose transpose is an output can write that itself.
  constexpr void prefer(int output, int inner) {
    of[output].preferred_inner = inner;
    const Node& node = program_.nodes[output];
    if (node.op->role != Role::transpose || node.rank != 2 || node.op->attributes[0] != 1) return;
    const int source = program_.input(output, 0);
    const bool is_of_kernel =
        program_.role(source) == Role::result || program_.nodes[source].op->category == Category::opaque;
    if (is_of_kernel && of[source].preferred_inner == no_axis) of[source].preferred_inner = 1 - inner;
  }

  constexpr void note(int id, const Layout* arguments, List<int>& updates) {
    const Node& node = program_.nodes[id];
    if (node.rank > 0) ++array_count;
    if (node.op->category == Category::update) updates.push(id);
    if (node.op->role == Role::match && of.data[id].is_early)
      of[id].is_implied = !unite(program_.input(id, 0), program_.input(id, 1));
    if (node.op->role == Role::match && !of.data[id].is_early) has_late_match_ = true;
    if (node.op->role == Role::add && node.in_gradient) sums_.push(id);
    if (node.op->role != Role::argument || node.rank < 2) return;
    // An axis of one entry says nothing of the order.
    int long_axes = 0, last_long = 0;
    for (int axis = 0; axis < node.rank; ++axis) {
      if (program_.fixed_extent(id, axis) == 1) continue;
      ++long_axes;
      last_long = axis;
    }
    if (long_axes < 2) return;
    const bool is_row_major = arguments[node.position()].inner >= last_long;
    has_row_major_ = has_row_major_ || is_row_major;
    has_column_major_ = has_column_major_ || !is_row_major;
  }

  /// What one loop stacks for another has each step's entries together, and in the order that the bodies work in.
  constexpr void lay_out_stacks(int loop) {
    for (const int stack : program_.inputs_of(loop)) {
      const int rank = program_.nodes[stack].rank;
      const int maker = program_.role(stack) == Role::result ? program_.input(stack, 0) : stack;
      const bool is_stack = program_.nodes[maker].op->body_size > 0 && updated_use(program_, stack).user == absent;
      if (is_stack && rank > 1 && of[stack].preferred_inner == no_axis)
        of[stack].preferred_inner = 1 + default_inner(rank - 1);
    }
  }

  /// Returns whether they were in different classes.
  constexpr bool unite(int a, int b) {
    int root = representative(a), other = representative(b);
    if (root == other) return false;
    if (is_literal(other) || (!is_literal(root) && other < root)) std::swap(root, other);
    if (!is_literal(other)) of[other].equal_to = root;
    return true;
  }

  /// The terms of a derivative have one shape by construction, so the body of a backward loop has no check of that.
  constexpr void unite_terms() {
    for (const int sum : sums_) {
      const int a = program_.input(sum, 0), b = program_.input(sum, 1);
      for (int axis = 0; axis < std::min(program_.nodes[a].rank, program_.nodes[b].rank); ++axis) {
        const int first = representative(program_.extent(a, axis)), second = representative(program_.extent(b, axis));
        if (program_.role(first) == Role::extent && program_.role(second) == Role::extent) unite(first, second);
      }
    }
  }

  constexpr bool is_literal(int id) const { return program_.nodes[id].op->role == Role::literal; }

  Program program_;
  List<int> loops_, sums_;
  bool has_late_match_ = false;  ///< a check of extents that waits for an array
  bool has_row_major_ = false, has_column_major_ = false;
};

}  // namespace constgrad::detail
