// One body for several loops, in which the arguments that are equal at every step are one argument.
//
// Finding those is optimistic partition refinement, as in global value numbering. Assume that carries which start equal
// stay so, build the body, split each class whose members got different next values, and repeat until none splits.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ir/builder.hpp>

namespace constgrad::detail {

/// A loop's node in a Program. Its operands are the number of steps, and then the arguments of its body: the carries,
/// the sequences and the constants.
struct LoopNode {
  int id = 0;
  Program body;
  int carries = 0, sequences = 0;
  int sums = 0;  ///< of a batch, which has no carry: its first outputs
};

class MergedBody {
 public:
  constexpr MergedBody(const Program& program, const List<LoopNode>& loops) : loops_(loops) {
    collect_arguments(program);
    for (const LoopNode& loop : loops) sums += loop.sums;
    for (Argument& argument : arguments_)
      while (!start_equal(argument, arguments_[argument.leader])) ++argument.leader;
    do {
      Builder scratch;
      make_side_by_side(scratch);
    } while (split_classes());

    lanes = lanes_for(program);
    if (lanes > 0 && !try_in_lanes()) lanes = 0;
  }

  /// Records the body. Its outputs are the carries or the sums, and then what each loop stacks.
  constexpr void make(Builder& builder) {
    if (lanes > 0) {
      make_in_lanes(builder);
    } else {
      make_side_by_side(builder);
    }
  }

  /// Of argument k of a loop, in the merged body.
  constexpr int position(int loop, int k) const { return arguments_[argument(loop, k).leader].position; }

  int carries = 0, sequences = 0, sums = 0;
  int lanes = 0;             ///< if each loop runs in a lane of a vector, that vector's length
  List<List<int>> operands;  ///< for each argument, nodes of the Program: one, or one for each lane
  List<List<int>> results;   ///< for each result of each loop, the one that replaces it

 private:
  enum Group { carry, sequence, constant };

  /// An argument of one of the bodies.
  struct Argument {
    Group group = carry;
    int operand = 0;  ///< in the Program
    Program body;
    int node = 0;      ///< in that body
    int leader = 0;    ///< the first argument of its class
    int position = 0;  ///< of a leader, in the merged body
    int next = 0;      ///< of a carry: the merged body's node for its next value
  };

  constexpr void collect_arguments(const Program& program) {
    for (const LoopNode& loop : loops_) {
      first_argument_.push(arguments_.size);
      for (int k = 0; k + 1 < program.nodes[loop.id].arity; ++k) {
        const Group group = k < loop.carries ? carry : k < loop.carries + loop.sequences ? sequence : constant;
        arguments_.push({group, program.input(loop.id, k + 1), loop.body, loop.body.argument(k)});
      }
    }
    first_argument_.push(arguments_.size);
  }

  constexpr int argument_count(int loop) const { return first_argument_[loop + 1] - first_argument_[loop]; }
  constexpr Argument& argument(int loop, int k) { return arguments_[first_argument_[loop] + k]; }
  constexpr const Argument& argument(int loop, int k) const { return arguments_[first_argument_[loop] + k]; }

  static constexpr bool start_equal(const Argument& a, const Argument& b) {
    if (a.group != b.group || a.operand != b.operand) return false;
    for (int axis = 0; axis < a.body.nodes[a.node].rank; ++axis)
      if (a.body.fixed_extent(a.node, axis) != b.body.fixed_extent(b.node, axis)) return false;
    return true;
  }

  /// Returns whether any class was split.
  constexpr bool split_classes() {
    const List<Argument> before = arguments_;
    bool has_split = false;
    for (int i = 0; i < arguments_.size; ++i) {
      int& leader = arguments_[i].leader;
      while (before[leader].leader != before[i].leader || before[leader].next != before[i].next) ++leader;
      has_split = has_split || leader != before[i].leader;
    }
    return has_split;
  }

  /// Declares an argument for each class of the group. Returns how many there are.
  constexpr int declare_arguments(Builder& builder, Group group, List<int>& nodes) {
    const int before = nodes.size;
    for (int i = 0; i < arguments_.size; ++i) {
      Argument& each = arguments_[i];
      if (each.group != group || each.leader != i) continue;
      each.position = operands.insert({each.operand});
      nodes.push(builder.argument_like(each.position, each.body, each.node));
    }
    return nodes.size - before;
  }

  /// Each body in turn. Hash-consing merges their common work.
  constexpr void make_side_by_side(Builder& builder) {
    List<int> nodes;
    operands.clear();
    carries = declare_arguments(builder, carry, nodes);
    sequences = declare_arguments(builder, sequence, nodes);
    declare_arguments(builder, constant, nodes);

    builder.outputs = List<int>(carries + sums);
    results = List<List<int>>(loops_.size);
    for (int loop = 0, next_sum = 0; loop < loops_.size; ++loop) {
      List<int> inputs;
      for (int k = 0; k < argument_count(loop); ++k) inputs.push(nodes[position(loop, k)]);
      const List<int> outputs = builder.call(loops_[loop].body, inputs.data);
      for (int k = 0; k < loops_[loop].carries; ++k) {
        argument(loop, k).next = outputs[k];
        builder.outputs[position(loop, k)] = outputs[k];
        results[loop].push(position(loop, k));
      }
      for (int k = 0; k < loops_[loop].sums; ++k) {
        builder.outputs[next_sum] = outputs[k];
        results[loop].push(next_sum++);
      }
      for (int k = results[loop].size; k < outputs.size; ++k) results[loop].push(builder.outputs.insert(outputs[k]));
    }
  }

  // Copies of one body can run in SIMD lanes.

  /// Whether argument k is the same in every loop.
  constexpr bool is_common(int k) const {
    for (int loop = 0; loop < loops_.size; ++loop)
      if (argument(loop, k).leader != argument(0, k).leader) return false;
    return true;
  }

  static constexpr bool is_all_scalars(const Program& body) {
    for (int id = 0; id < body.size; ++id) {
      const Node& node = body.nodes[id];
      const bool is_plain = node.op->category == Category::terminal || node.op->category == Category::elementwise;
      if (node.rank > 0 || !is_plain || node.op->role == Role::extent_arithmetic) return false;
    }
    return true;
  }

  /// Whole packs, if the loops are enough copies of one body of scalars that stacks nothing. Otherwise 0.
  constexpr int lanes_for(const Program& program) const {
    const LoopNode& first = loops_[0];
    if (first.body.output_count != first.carries || loops_.size < cost::fewest_loops_in_lanes) return 0;
    for (const LoopNode& loop : loops_)
      if (!same(program.nodes[loop.id].op, program.nodes[first.id].op)) return 0;
    if (!is_all_scalars(first.body)) return 0;

    int width = 1;
    for (int k = 0; k < argument_count(0); ++k) {
      if (is_common(k)) continue;
      const DType dtype = first.body.nodes[argument(0, k).node].dtype;
      width = 1;
      if (dtype == dtype_of<double>) width = simd::lanes_for<double>(loops_.size);
      if (dtype == dtype_of<float>) width = simd::lanes_for<float>(loops_.size);
      if (width == 1 || argument(0, k).group == sequence) return 0;
    }
    return width > 1 ? (loops_.size + width - 1) / width * width : 0;
  }

  /// Declares a vector for each argument that differs between the loops. Spare lanes repeat the first loop.
  constexpr List<int> declare_lane_arguments(Builder& builder) const {
    const Index length[] = {lanes};
    List<int> inputs;
    for (int k = 0; k < argument_count(0); ++k)
      inputs.push(builder.argument(k, loops_[0].body.nodes[argument(0, k).node].dtype, length, is_common(k) ? 0 : 1));
    return inputs;
  }

  /// Takes the form in lanes, unless a common carry would become a vector. Loops that swap two operands of a sum agree
  /// on the sum, though not on the operands.
  constexpr bool try_in_lanes() {
    Builder scratch;
    const List<int> inputs = declare_lane_arguments(scratch);
    const List<int> outputs = scratch.call(loops_[0].body, inputs.data);
    for (int k = 0; k < outputs.size; ++k)
      if (scratch.rank(outputs[k]) > scratch.rank(inputs[k])) return false;

    carries = loops_[0].carries;
    sequences = loops_[0].sequences;
    operands.clear();
    for (int k = 0; k < inputs.size; ++k) {
      List<int> by_lane(is_common(k) ? 1 : lanes);
      for (int lane = 0; lane < by_lane.size; ++lane)
        by_lane[lane] = argument(lane < loops_.size ? lane : 0, k).operand;
      operands.push(by_lane);
    }
    for (List<int>& of_loop : results)
      for (int k = 0; k < carries; ++k) of_loop[k] = k;
    return true;
  }

  constexpr void make_in_lanes(Builder& builder) const {
    const List<int> inputs = declare_lane_arguments(builder);
    builder.outputs = builder.call(loops_[0].body, inputs.data);
    for (int k = 0; k < carries; ++k)
      builder.outputs[k] = builder.with_shape<op::Broadcast>(builder.outputs[k], builder.extents(inputs[k]));
  }

  List<LoopNode> loops_;
  List<Argument> arguments_;
  List<int> first_argument_;  ///< by loop, and one past the last
};

}  // namespace constgrad::detail
