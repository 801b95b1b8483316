// One sweep of a Jacobian: a row in reverse mode, or a column in forward mode.
#pragma once
#include <constgrad/autodiff/sweep.hpp>
#include <constgrad/control/derivative_body.hpp>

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

/// For the Differentiation S, in the mode M. A sweep starts at an entry of a *source* leaf, and gives the derivatives
/// of all the *target* leaves. In reverse mode the sources are the results, and the targets the arguments.
template <class S, Mode M> struct Sweeps {
  using Analysis = typename S::template Analysis<M>;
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

  /// The node of a source in the function's own Program.
  static constexpr int source_in_program(int k) {
    return reverse ? S::P::program.outputs[k] : S::P::program.argument(argument(k));
  }

  /// 0 unless the source is small.
  static constexpr int count_from(int source) { return small_size(S::P::program, source_in_program(source)); }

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
  template <int Source, bool InLoop> struct Maker {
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
};

}  // namespace constgrad::detail
