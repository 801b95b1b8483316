// Records a Jacobian from sweeps, by the strategy that was chosen for it.
#pragma once
#include <constgrad/control/batch_op.hpp>
#include <constgrad/control/jacobian_strategy.hpp>
#include <constgrad/passes/invariant_split.hpp>

namespace constgrad::detail {

/// A block on the diagonal of a Hessian, of order n, from one of its halves. The other half is then dead code.
constexpr int mirrored(Builder& builder, int block, Index n) {
  const int square = builder.with_shape<op::Reshape>(block, {builder.index(n), builder.index(n)});
  List<int> entries;
  for (Index i = 0; i < n * n; ++i)
    entries.push(
        element_at(builder, square, {builder.index(std::min(i / n, i % n)), builder.index(std::max(i / n, i % n))}));
  int all = builder.filled(0, builder.dtype(block), {builder.index(n * n)});
  for (int i = 0; i < entries.size; ++i) all = put_at(builder, all, entries[i], builder.index(i));
  return all;
}

/// The Jacobian of the Differentiation S, in the mode M.
template <class S, Mode M> struct JacobianSweeps : Sweeps<S, M> {
  /// The blocks, row by row. Each has the axes of its result, and then those of its argument.
  static constexpr List<int> blocks(Builder& builder, Sweep& sweep, const List<int>& arguments, bool is_symmetric) {
    List<int> all;
    if constexpr (strategy<0> == JacobianStrategy::untraced) {
      builder.jacobians |= strategy_bit(JacobianStrategy::untraced, M);
      all = OwnJacobian<S, M>::blocks(builder, sweep.primal());
    } else {
      all = swept_blocks(builder, sweep, arguments, is_symmetric);
    }
    for (int k = 0; k < all.size; ++k) {
      List<int> extents = builder.extents(sweep.output(k / columns));
      extents.append(builder.extents(arguments[argument(k % columns)]));
      all[k] = builder.with_shape<op::Reshape>(all[k], extents);
    }
    return all;
  }

 private:
  using All = Sweeps<S, M>;
  using All::argument, All::source_node, All::target_node, All::sweep_from;
  using All::reverse, All::rows, All::columns, All::source_count, All::target_count;

  template <int Source> static constexpr JacobianStrategy strategy = jacobian_strategy<S, M, Asker::body, Source>();
  template <int Source, bool InLoop> using OneSweep = BuiltProgram<typename All::template Maker<Source, InLoop>>;

  /// The same, in any shape that has their entries in row-major order.
  static constexpr List<int> swept_blocks(Builder& builder, Sweep& sweep, const List<int>& arguments,
                                          bool is_symmetric) {
    const auto by_source = [&]<int... Source>(Ints<Source...>) {
      return List<List<int>>{stacks<Source>(builder, sweep, arguments)...};
    }(Count<source_count>{});
    List<int> all;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const int result = sweep.output(row), from = arguments[argument(column)];
        int block = reverse ? by_source[row][column] : by_source[column][row];
        const int order = is_symmetric && row == column ? unrolled_sweeps<S, M>(row) : 0;
        if (order > 1 && order * order <= cost::most_scalarised_entries) {
          block = mirrored(builder, block, order);
        } else if (!reverse && builder.rank(result) > 0 && builder.rank(from) > 0) {
          const int m = entry_count(builder, result), n = entry_count(builder, from);
          block = builder.add(op_info<op::Transpose, 1, 0>, builder.dtype(block),
                              {builder.with_shape<op::Reshape>(block, {n, m})}, {m, n});
        }
        all.push(block);
      }
    }
    return all;
  }

  /// The untraced ops leave the loop now, and not in the pass, so that the function's own value can share their run.
  template <StaticProgram Body> struct WithoutUntraced {
    static constexpr InvariantSplit split() { return {Body::program, 1, Hoist::untraced}; }
    static constexpr void make(Builder& builder) { split().make_rest(builder); }
  };

  template <StaticProgram Body> static constexpr List<int> loop(Builder& builder, int count, List<int> operands) {
    constexpr bool hoists = Body::program.has(Role::untraced);
    if constexpr (hoists) {
      for (int& operand : operands) operand = widened(builder, operand);
      operands.append(WithoutUntraced<Body>::split().record_in_line(builder, operands));
    }
    using Rest = std::conditional_t<hoists, BuiltProgram<WithoutUntraced<Body>>, Body>;
    return record_scan<Rest, 1, 0, false>(builder, count, operands).slice(1, 1 + target_count);
  }

  /// For each target, its derivatives stacked on axis 0, which runs over the entries of the source.
  template <int Source> static constexpr List<int> stacks(Builder& builder, Sweep& sweep, const List<int>& arguments) {
    const int count = entry_count(builder, source_node(Source, sweep, arguments));
    builder.jacobians |= strategy_bit(strategy<Source>, M);
    if constexpr (strategy<Source> == JacobianStrategy::batch) {
      const int indices = builder.add(op_info<op::Iota>, dtype_of<Index>, {builder.shape_node({count})}, {count});
      return record_batch<OneSweep<Source, false>, 1, 0>(builder, count, prepended(indices, arguments));
    } else if constexpr (strategy<Source> == JacobianStrategy::loop) {
      return loop<OneSweep<Source, true>>(builder, count, prepended(builder.index(0), arguments));
    } else {
      constexpr int sweeps = unrolled_sweeps<S, M>(Source);
      List<int> all;
      for (int k = 0; k < target_count; ++k) {
        const int target = target_node(k, sweep, arguments);
        all.push(builder.filled(0, builder.dtype(target), prepended(count, builder.extents(target))));
      }
      for (int i = 0; i < sweeps; ++i) {
        const List<Differential> derivatives = sweep_from(builder, sweep, arguments, Source, builder.index(i));
        for (int k = 0; k < target_count; ++k)
          if (derivatives[k].id != absent)
            all[k] = sweeps == 1 ? derivatives[k].id : put_at(builder, all[k], derivatives[k].id, builder.index(i));
      }
      return all;
    }
  }
};

/// Makes the body of a branch that gives the blocks, and WithValue then the function's outputs.
template <class S, Mode M, bool WithValue> struct JacobianBody {
  static constexpr void make(Builder& builder) {
    const List<int> arguments = BodyArguments{builder, S::P::program}.for_all_arguments();
    Sweep sweep(builder, S::template Analysis<M>::result, arguments.data);
    const List<int> blocks = JacobianSweeps<S, M>::blocks(builder, sweep, arguments, false);
    const List<int> chosen = S::chosen_leaves();
    // Each mode gives a block the dtype of its own target, and two branches must agree.
    for (int k = 0; k < blocks.size; ++k) {
      const DType of_argument = builder.dtype(arguments[chosen[k % chosen.size]]);
      const DType dtype = is_floating(of_argument) ? of_argument : builder.dtype(sweep.output(k / chosen.size));
      builder.outputs.push(builder.convert(blocks[k], computed(dtype)));
    }
    if constexpr (WithValue) builder.outputs.append(sweep.values());
  }
};

template <class S, bool WithValue> struct SampleJacobian {
  static constexpr void make(Builder& builder) {
    JacobianBody<OneSample<S>, Mode::reverse, WithValue>::make(builder);
    builder.jacobians = 0;  // its sweeps are part of the strategy `by_sample`
  }
};

/// The blocks, and WithValue then the function's outputs, from a batch of the Jacobians of its samples.
template <class S, bool WithValue>
constexpr List<int> jacobian_by_sample(Builder& builder, const List<int>& arguments) {
  const Sweep sweep(builder, S::template Analysis<Mode::reverse>::result, arguments.data);
  using Body = BodyOf<BuiltProgram<SampleJacobian<S, WithValue>>>;
  const SampleSplit split = OneSample<S>::split();
  List<int> all = record_batch<Body, OneSample<S>::sequences, 0>(builder, sweep.primal()[split.count],
                                                                 split.operands(builder, sweep.primal()));
  constexpr int columns = static_cast<int>(S::chosen.size()), blocks = S::main_leaves * columns;
  for (int k = 0; k < all.size; ++k)
    all[k] = split.in_order_of_result(builder, k < blocks ? k / columns : k - blocks, all[k]);
  if constexpr (WithValue) all.append(sweep.values().slice(S::main_leaves, S::P::program.output_count));
  return all;
}

}  // namespace constgrad::detail
