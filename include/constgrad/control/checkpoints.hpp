// A loop over sequences as a loop over blocks of them. Reverse mode then keeps the states between the blocks, and those
// of one block: about twice the square root of their number.
#pragma once
#include <constgrad/control/scan_rules.hpp>

namespace constgrad::detail {

/// Operands for a Slice of all of x but along axis 0, where it starts at `first`.
constexpr List<int> starts_of_run(Builder& builder, int x, int first) {
  List<int> starts(builder.rank(x), builder.index(0));
  starts[0] = first;
  return starts;
}

/// `count` entries of the sequence x, from `first` on.
constexpr int run_of(Builder& builder, int x, int first, int count) {
  List<int> window = builder.extents(x);
  window[0] = count;
  List<int> operands{x, builder.shape_node(window)};
  operands.append(starts_of_run(builder, x, first));
  return builder.add(op_info<op::Slice, 0>, builder.dtype(x), operands, window);
}

/// x with these extents in place of its first `axes`.
constexpr int regrouped(Builder& builder, int x, int axes, List<int> extents) {
  extents.append(builder.extents(x).slice(axes, builder.rank(x)));
  return builder.with_shape<op::Reshape>(x, extents);
}

template <StaticProgram Body, int Carries, int Sequences, bool Backward> class CheckpointedScan {
 public:
  /// Like `record_scan`. A block has `size` steps, and the steps that are left over are a loop of their own.
  static constexpr List<int> record(Builder& builder, int count, int size, const List<int>& operands) {
    using E = ExtentArithmetic;
    const int blocks = builder.extent_arithmetic(E::div, count, size),
              in_blocks = builder.extent_arithmetic(E::mul, blocks, size);
    const int left = builder.extent_arithmetic(E::sub, count, in_blocks);
    const int first_in_blocks = Backward ? left : builder.index(0),
              first_left = Backward ? builder.index(0) : in_blocks;

    List<int> next = operands;
    for (int k = Carries; k < Carries + Sequences; ++k)
      next[k] = regrouped(builder, run_of(builder, operands[k], first_in_blocks, in_blocks), 1, {blocks, size});
    const List<int> most = record_scan<Checkpointed<Block>, Carries, Sequences, Backward>(builder, blocks, next);

    for (int k = 0; k < Carries + Sequences; ++k)
      next[k] = k < Carries ? most[k] : run_of(builder, operands[k], first_left, left);
    List<int> results = record_scan<Body, Carries, Sequences, Backward>(builder, left, next);

    for (int k = Carries; k < results.size; ++k) {
      List<int> extents = builder.extents(results[k]);
      extents[0] = count;
      int all = builder.filled(0, builder.dtype(results[k]), extents);
      all = with_run(builder, all, regrouped(builder, most[k], 2, {in_blocks}), first_in_blocks);
      results[k] = with_run(builder, all, results[k], first_left);
    }
    return results;
  }

 private:
  struct Block {
    static constexpr void make(Builder& builder) {
      const Program& body = Body::program;
      List<int> arguments;
      for (int k = 0; k < body.argument_count(); ++k) {
        const int id = body.argument(k);
        List<Index> fixed;
        if (k >= Carries && k < Carries + Sequences) fixed.push(dyn);
        for (int axis = 0; axis < body.nodes[id].rank; ++axis) fixed.push(body.fixed_extent(id, axis));
        arguments.push(builder.argument(k, body.nodes[id].dtype, fixed.data, fixed.size));
      }
      builder.outputs =
          record_scan<Body, Carries, Sequences, Backward>(builder, builder.extent(arguments[Carries], 0), arguments);
    }
  };

  static constexpr int with_run(Builder& builder, int base, int part, int first) {
    List<int> operands{base, part};
    operands.append(starts_of_run(builder, base, first));
    return builder.add(op_info<AddToSlice<Call<op::Slice, 0>, true>>, builder.dtype(base), operands,
                       builder.extents(base));
  }
};

}  // namespace constgrad::detail
