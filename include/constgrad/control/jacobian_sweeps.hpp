// A Jacobian from sweeps: one for each row in reverse mode, or for each column in forward mode. A few small sweeps are
// unrolled. Any others are the body of a batch or of a loop.
#pragma once
#include <constgrad/control/batch_op.hpp>
#include <constgrad/control/untraced_sweeps.hpp>
#include <constgrad/passes/invariant_split.hpp>

namespace constgrad::detail {

/// `base`, which is zero there, with `part` at `index` along axis 0.
constexpr int put_at(Builder& builder, int base, int part, int index) {
  List<int> operands{base, part, index};
  for (int axis = 0; axis < builder.rank(part); ++axis) operands.push(builder.index(0));
  return builder.add(op_info<AddToSlice<Call<op::Slice, drops_first_axis>, true>>, builder.dtype(base), operands,
                     builder.extents(base));
}

/// Zeros like the node `like`, but for a 1 at the row-major `index`.
constexpr Differential unit_seed(Builder& builder, int like, int index) {
  const GradientScope scope(builder);
  const int one = builder.literal(1, builder.dtype(like));
  if (builder.rank(like) == 0) return {one, true};
  const int flat = put_at(builder, builder.filled(0, builder.dtype(like), {entry_count(builder, like)}), one, index);
  return {builder.with_shape<op::Reshape>(flat, builder.extents(like)), true};
}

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

/// What one unrolled sweep counts as.
constexpr int sweep_work(const Program& program) {
  int work = 0;
  for (int id = 0; id < program.size; ++id) {
    const OpInfo& op = *program.nodes[id].op;
    if (!op.computes_values) continue;
    const int size = small_size(program, id);
    if (size == 0 || op.can_fail) {
      work += cost::sweep_work_of_whole_op;
    } else {
      work += op.category == Category::view || op.category == Category::update ? cost::sweep_work_of_view : size;
    }
  }
  return work;
}

template <StaticProgram P> inline constexpr int sweep_work_of = sweep_work(P::program);

constexpr bool has_fixed_shape(const Program& program, int id) {
  for (int axis = 0; axis < program.nodes[id].rank; ++axis)
    if (program.fixed_extent(id, axis) == dyn) return false;
  return true;
}

/// How the sweeps from one source run.
enum class Sweeping { unrolled, batch, loop };

/// The Jacobian of the Differentiation S, in the mode M. A sweep starts at an entry of a *source* leaf, and gives the
/// derivatives of all the *target* leaves. In reverse mode the sources are the results, and the targets the arguments.
template <class S, Mode M> struct JacobianSweeps {
  using Analysis = typename S::template Analysis<M>;

  /// The blocks, row by row. Each has the axes of its result, and then those of its argument.
  static constexpr List<int> blocks(Builder& builder, Sweep& sweep, const List<int>& arguments, bool is_symmetric) {
    List<int> all;
    if constexpr (OwnJacobian<S, M>::exists) {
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

  /// Whether there are enough to fill lanes, and they would be a loop, or unrolled past what can be scalarised.
  static constexpr bool are_many() {
    Index sweeps = 0;
    bool has_loop = false;
    for (int source = 0; source < source_count; ++source) {
      sweeps += sweeps_from(source);
      has_loop = has_loop || unrolled(source) == 0;
    }
    return sweeps >= cost::fewest_sweeps_in_lanes &&
           (has_loop || sweeps * sweep_work_of<typename S::P> > cost::most_scalarisation_work);
  }

 private:
  static constexpr bool reverse = M == Mode::reverse;
  static constexpr int rows = S::main_leaves, columns = static_cast<int>(S::chosen.size());
  static constexpr int source_count = reverse ? rows : columns, target_count = reverse ? columns : rows;

  static constexpr int argument(int column) { return S::chosen[static_cast<std::size_t>(column)]; }
  static constexpr int source_node(int k, const Sweep& sweep, const List<int>& arguments) {
    return reverse ? sweep.output(k) : arguments[argument(k)];
  }
  static constexpr int target_node(int k, const Sweep& sweep, const List<int>& arguments) {
    return reverse ? arguments[argument(k)] : sweep.output(k);
  }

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
        const int order = is_symmetric && row == column ? unrolled(row) : 0;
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

  /// 0 unless the source is small.
  static constexpr int sweeps_from(int source) {
    const Program& program = S::P::program;
    return small_size(program, reverse ? program.outputs[source] : program.argument(argument(source)));
  }

  /// The same, if they are worth unrolling, and otherwise 0.
  static constexpr int unrolled(int source) {
    const int sweeps = sweeps_from(source);
    return sweeps == 1 || sweeps * sweep_work_of<typename S::P> <= cost::most_unrolled_sweep_work ? sweeps : 0;
  }

  /// The derivative of each target, for one entry of a source.
  static constexpr List<Differential> sweep_from(Builder& builder, Sweep& sweep, const List<int>& arguments, int source,
                                                 int index) {
    List<Differential> seeds(reverse ? rows : arguments.size);
    seeds[reverse ? source : argument(source)] = unit_seed(builder, source_node(source, sweep, arguments), index);
    if constexpr (reverse) {
      const List<Differential> cotangents = sweep.reverse(seeds, arguments.size);
      List<Differential> chosen;
      for (const int leaf : S::chosen) chosen.push(cotangents[leaf]);
      return chosen;
    } else {
      return sweep.forward(seeds).slice(0, target_count);
    }
  }

  /// From (index, arguments) to the targets' derivatives. In a loop, the next index comes before those.
  template <int Source, bool InLoop> struct OneSweep {
    static constexpr void make(Builder& builder) {
      const int index = builder.argument(0, dtype_of<Index>);
      const List<int> arguments = BodyArguments{builder, S::P::program, 1}.for_all_arguments();
      Sweep sweep(builder, Analysis::result, arguments.data);
      const List<Differential> derivatives = sweep_from(builder, sweep, arguments, Source, index);
      if (InLoop) builder.outputs.push(builder.emit<op::Add>(index, builder.index(1)));
      for (int k = 0; k < target_count; ++k)
        builder.outputs.push(widened(builder, or_zeros(builder, derivatives[k], target_node(k, sweep, arguments))));
    }
  };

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

  /// In a batch, the products of the sweeps with a matrix are one product, and their loops run in lanes. Any other work
  /// on long arrays fills the lanes by itself. A fixed count stays off the heap, so it is a batch only if one block
  /// holds it.
  template <int Source> static constexpr Sweeping sweeping() {
    constexpr Program program = S::P::program;
    constexpr int source = reverse ? program.outputs[Source] : program.argument(argument(Source));
    constexpr bool has_loop = has_inner_bodies<typename S::P> && simd::lanes<float> > 1;
    constexpr bool is_one_block =
        sweeps_from(Source) >= cost::fewest_loops_in_lanes && sweeps_from(Source) <= cost::small_buffer_entries;
    constexpr bool gains =
        has_fixed_shape(program, source) ? has_loop && is_one_block : has_loop || program.has(Role::matmul);
    if constexpr (unrolled(Source) > 0) {
      return Sweeping::unrolled;
    } else if constexpr (gains && !program.has(Role::untraced)) {
      return BatchInLanes<BuiltProgram<OneSweep<Source, false>>, 1, 0>::is_possible() ? Sweeping::batch
                                                                                      : Sweeping::loop;
    } else {
      return Sweeping::loop;
    }
  }

  /// For each target, its derivatives stacked on axis 0, which runs over the entries of the source.
  template <int Source> static constexpr List<int> stacks(Builder& builder, Sweep& sweep, const List<int>& arguments) {
    const int count = entry_count(builder, source_node(Source, sweep, arguments));
    if constexpr (sweeping<Source>() == Sweeping::batch) {
      const int indices = builder.add(op_info<op::Iota>, dtype_of<Index>, {builder.shape_node({count})}, {count});
      return record_batch<BuiltProgram<OneSweep<Source, false>>, 1, 0>(builder, count, prepended(indices, arguments));
    } else if constexpr (sweeping<Source>() == Sweeping::loop) {
      return loop<BuiltProgram<OneSweep<Source, true>>>(builder, count, prepended(builder.index(0), arguments));
    } else {
      constexpr int sweeps = unrolled(Source);
      List<int> all;
      for (int k = 0; k < target_count; ++k) {
        const int target = target_node(k, sweep, arguments);
        all.push(builder.filled(0, builder.dtype(target), prepended(count, builder.extents(target))));
      }
      for (int i = 0; i < sweeps; ++i) {
        const List<Differential> derivatives = sweep_from(builder, sweep, arguments, Source, builder.index(i));
        for (int k = 0; k < target_count; ++k)
          if (derivatives[k].id != absent) all[k] = put_at(builder, all[k], derivatives[k].id, builder.index(i));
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

}  // namespace constgrad::detail
