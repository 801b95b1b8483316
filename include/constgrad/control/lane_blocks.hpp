// A batch with loops, branches or indices runs in SIMD lanes, a block of its elements at a time. So its states stay in
// the first cache, and what its loops keep for the way back does not grow with the batch.
#pragma once
#include <constgrad/compile/block_loop.hpp>
#include <constgrad/control/lane_rules.hpp>

namespace constgrad::detail {

/// How long such a block is, for an element that holds this many entries. Most is whole packs.
template <Index Most> struct LaneBlock {
  template <bool HasProduct, bool CutsRows> CONSTGRAD_INLINE static Index length(Index entries) {
    constexpr Index unit = cost::lane_block_unit, least = HasProduct ? cost::shortest_product_block : unit;
    const Index fitting = cost::lane_block_entries / (entries > 0 ? entries : 1) / unit * unit;
    return fitting < least ? least : fitting < Most ? fitting : Most;
  }
};

/// The Batch of this Body, Sequences and Summed, in lanes. If its Width is fixed, it is one block, on the stack.
template <StaticProgram Body, int Sequences, int Summed, Index Width = dyn> class BatchInLanes {
  static constexpr int argument_count = Body::program.argument_count(), output_count = Body::program.output_count;
  static constexpr bool is_sequence(int k) { return k < Sequences; }
  static constexpr bool is_summed(int k) { return k < Summed; }
  static constexpr bool is_stacked(int k) { return k >= Summed; }

  using Arguments = FlagsFrom<argument_count, &is_sequence>;
  using OnBlock =
      InLanes<Width, Body, Arguments, FlagsFrom<output_count, &is_stacked>, FlagsFrom<output_count, &is_summed>>;
  using P = Converged<Body, Arguments>;

 public:
  /// The body, with no branch on a value that varies.
  static constexpr Program body() { return P::program; }

  static constexpr bool is_possible() {
    if constexpr (OnBlock::is_possible) return !OnBlock::sums_stored_matrices();
    return false;
  }

  /// Returns the results.
  static constexpr List<int> record(Builder& builder, const List<int>& operands, const List<List<int>>& extents) {
    List<int> given;
    if constexpr (Width == dyn) given = {operands[0], entries_per_element(builder, operands.data + 1)};
    for (int k = 0; k < Summed; ++k)
      given.push(builder.filled(0, P::program.nodes[P::program.outputs[k]].dtype, extents[k]));
    if constexpr (Width == dyn) {
      given.append(operands.slice(1, operands.size));
      return record_with_body(builder, block_loop(Count<argument_count>{}), Body::program, given, extents);
    } else {
      given.append(operands);
      // As a loop of one step, so that the Program around it does not take its lanes apart.
      using Whole = SwitchedBody<BuiltProgram<OneBlock>, Passes{.splitting = false}>;
      List<int> results = record_scan<Whole, Summed, 0, false>(builder, builder.index(1), given);
      for (int k = Summed; k < output_count; ++k) results[k] = builder.with_shape<op::Reshape>(results[k], extents[k]);
      return results;
    }
  }

 private:
  /// From (the sums so far, the length, the arguments). So a block adds into a large sum only where it has terms.
  struct OneBlock {
    static constexpr void make(Builder& builder) {
      OnBlock::record(builder, Summed + 1, Summed);
      const GradientScope scope(builder);
      for (int k = 0; k < Summed; ++k)
        builder.outputs[k] = builder.emit<op::Add>(builder.argument_like(k, Body::program, Body::program.outputs[k]),
                                                   builder.outputs[k]);
    }
  };

  template <int... K> static constexpr const OpInfo* block_loop(Ints<K...> /*arguments*/) {
    using Block = WithMergedWhiles<Optimised<BuiltProgram<OneBlock>, Passes{}>>;
    using Length = LaneBlock<(may_diverge() ? cost::longest_diverging_block : cost::longest_lane_block)>;
    return op_info<BlockLoop<Block, Length, Summed, output_count - Summed, (K < Sequences ? 0 : absent)...>>;
  }

  /// A block takes as many steps as its slowest lane.
  static constexpr bool may_diverge() {
    const Program& program = P::program;
    for (int id = 0; id < program.size; ++id) {
      const bool is_padded = program.role(id) == Role::largest_lane && program.nodes[id].dtype != dtype_of<bool>;
      if (is_padded || program.role(id) == Role::while_loop) return true;
    }
    return false;
  }

  /// Of the arrays that one element stores. An extent that only the block can compute gets a guess.
  static constexpr int entries_per_element(Builder& builder, const int* arguments) {
    const Program& program = P::program;
    const bool* const varies = VaryingIn<P, Arguments>::nodes.data;
    List<int> known(program.size, absent);
    int total = builder.index(0);
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (node.op->role == Role::extent) {
        const int lane_axes = is_sequence(node.extent_argument()) ? 1 : 0;
        known[id] = builder.extent(arguments[node.extent_argument()], lane_axes + node.extent_axis());
      } else if (family(node.dtype) == Family::integer && node.rank == 0 && !varies[id] && can_compute(id, known)) {
        known[id] = builder.inline_node(program, id, known.data, arguments);
      }
      const bool is_stored = node.op->category == Category::opaque || node.op->role == Role::result;
      if (!varies[id] || node.rank == 0 || !is_stored) continue;
      int entries = builder.index(1);
      for (int axis = 0; axis < node.rank; ++axis) {
        const int extent = known[program.extent(id, axis)];
        entries = builder.extent_arithmetic(ExtentArithmetic::mul, entries,
                                            extent != absent ? extent : builder.index(cost::entries_of_unknown_extent));
      }
      total = builder.extent_arithmetic(ExtentArithmetic::add, total, entries);
    }
    return total;
  }

  static constexpr bool can_compute(int id, const List<int>& known) {
    const Node& node = P::program.nodes[id];
    for (int k = 0; k < node.arity; ++k)
      if (known[P::program.input(id, k)] == absent) return false;
    return !node.op->can_fail && (node.arity == 0 || node.op->category == Category::elementwise);
  }
};

}  // namespace constgrad::detail
