// Jacobians and Hessians: a sweep for each row, or for each column.
#pragma once
#include <constgrad/autodiff/mode_choice.hpp>
#include <constgrad/control/scan_op.hpp>
#include <constgrad/transforms/jvp.hpp>

namespace constgrad {
namespace detail {

constexpr int entry_count(Trace& trace, int id) {
  int count = trace.index(1);
  for (const int extent : trace.extents(id)) count = trace.extent_arithmetic(ExtentArithmetic::mul, count, extent);
  return count;
}

/// `base`, which is zero there, with `part` at `index` along axis 0.
constexpr int put_at(Trace& trace, int base, int part, int index) {
  List<int> inputs{base, part, index};
  for (int axis = 0; axis < trace.rank(part); ++axis) inputs.push(trace.index(0));
  return trace.add(op_info<AddToSlice<Call<op::Slice, 1>, true>>, trace.dtype(base), inputs, trace.extents(base));
}

/// Zeros like the node `like`, but for a 1 at the row-major `index`.
constexpr Differential unit_seed(Trace& trace, int like, int index) {
  const int one = trace.literal(1, trace.dtype(like));
  if (trace.rank(like) == 0) return {one, true};
  const int flat = put_at(trace, trace.filled(0, trace.dtype(like), {entry_count(trace, like)}), one, index);
  return {trace.with_shape<op::Reshape>(flat, trace.extents(like)), true};
}

/// The Jacobian of the Differentiation S, from sweeps in the mode M. They start at the near leaves, and end at the far
/// ones.
template <class S, Mode M> struct JacobianSweeps {
  static constexpr bool reverse = M == Mode::reverse;
  static constexpr int rows = S::main_leaves, columns = static_cast<int>(S::chosen.size());
  static constexpr int near_leaves = reverse ? rows : columns, far_leaves = reverse ? columns : rows;
  using D = typename S::template InMode<M>;

  static constexpr int argument(int column) { return S::chosen[static_cast<std::size_t>(column)]; }
  static constexpr int leaf(bool is_row, int k, const Sweep& sweep, const List<int>& arguments) {
    return is_row ? sweep.output(k) : arguments[argument(k)];
  }

  /// The derivative of each far leaf, for one entry of a near leaf.
  static constexpr List<Differential> sweep_from(Trace& trace, Sweep& sweep, const List<int>& arguments, int near,
                                                 int index) {
    List<Differential> seeds(reverse ? rows : arguments.size), far(far_leaves);
    const bool outer = std::exchange(trace.in_gradient, true);
    seeds[reverse ? near : argument(near)] = unit_seed(trace, leaf(reverse, near, sweep, arguments), index);
    trace.in_gradient = outer;
    if constexpr (reverse) {
      const List<Differential> flows = sweep.reverse(seeds, arguments.size);
      for (int k = 0; k < far_leaves; ++k) far[k] = flows[argument(k)];
    } else {
      const List<Differential> flows = sweep.forward(seeds);
      for (int k = 0; k < far_leaves; ++k) far[k] = flows[k];
    }
    return far;
  }

  /// A loop's body: (index, arguments) to (the next index, the far leaves' derivatives).
  template <int Near> struct OneSweep {
    static constexpr void make(Trace& trace) {
      const int index = trace.argument(0, dtype_of<Index>, nullptr, 0);
      List<int> arguments;
      Parameters{trace, S::P::program, 1}.take(0, S::argument_leaves, arguments);
      Sweep sweep(trace, D::derivation, arguments.data);
      const List<Differential> far = sweep_from(trace, sweep, arguments, Near, index);
      trace.outputs.push(trace.emit<op::Add>(index, trace.index(1)));
      for (int k = 0; k < far_leaves; ++k)
        trace.outputs.push(widened(trace, or_zeros(trace, far[k], leaf(!reverse, k, sweep, arguments))));
    }
  };

  /// Unrolled sweeps share the function's own work, and fold their seeds. That pays where they split into scalars.
  static constexpr Index unrolled(int near) {
    const Program& program = S::P::program;
    const int node = reverse ? program.outputs[near] : program.argument(argument(near));
    const int sweeps = Scalarisation::small_size(program, node);
    int work = 0;
    for (int id = 0; id < program.size; ++id) {
      const Category category = program.nodes[id].op->category;
      if (category <= Category::check) continue;
      const int size = Scalarisation::small_size(program, id);
      work += size == 0 || program.nodes[id].op->can_fail                  ? 200
              : category == Category::view || category == Category::update ? 2
                                                                           : size;
    }
    return sweeps == 1 || sweeps * work <= 1500 ? sweeps : 0;
  }

  /// For each far leaf, its derivatives stacked on axis 0, which runs over the entries of the near leaf.
  template <int Near> static constexpr List<int> stacks(Trace& trace, Sweep& sweep, const List<int>& arguments) {
    const int count = entry_count(trace, leaf(reverse, Near, sweep, arguments));
    List<int> all;
    if constexpr (unrolled(Near) > 0) {
      for (int k = 0; k < far_leaves; ++k) {
        const int far = leaf(!reverse, k, sweep, arguments);
        all.push(trace.filled(0, trace.dtype(far), prepended(count, trace.extents(far))));
      }
      for (Index i = 0; i < unrolled(Near); ++i) {
        const List<Differential> far = sweep_from(trace, sweep, arguments, Near, trace.index(i));
        for (int k = 0; k < far_leaves; ++k)
          if (far[k].id >= 0) all[k] = put_at(trace, all[k], far[k].id, trace.index(i));
      }
    } else {
      const List<int> results =
          record_scan<BuiltProgram<OneSweep<Near>>, 1, 0, false>(trace, count, prepended(trace.index(0), arguments));
      for (int k = 1; k < results.size; ++k) all.push(results[k]);
    }
    return all;
  }

  /// A block on the diagonal of a Hessian, from one of its halves. The other half is then pruned.
  static constexpr int mirrored(Trace& trace, int block, Index n) {
    const int square = trace.with_shape<op::Reshape>(block, {trace.index(n), trace.index(n)});
    List<int> entries;
    for (Index i = 0; i < n * n; ++i) {
      const int row = trace.index(std::min(i / n, i % n)), column = trace.index(std::max(i / n, i % n));
      entries.push(
          trace.add(op_info<op::Slice, 3>, trace.dtype(block), {square, trace.shape_node({}), row, column}, {}));
    }
    int all = trace.filled(0, trace.dtype(block), {trace.index(n * n)});
    for (int i = 0; i < entries.size; ++i) all = put_at(trace, all, entries[i], trace.index(i));
    return all;
  }

  /// The blocks, row by row. Each has the axes of its result, and then those of its argument.
  static constexpr List<int> blocks(Trace& trace, Sweep& sweep, const List<int>& arguments, bool symmetric) {
    const auto by_near = [&]<int... Near>(Ints<Near...>) {
      return List<List<int>>{stacks<Near>(trace, sweep, arguments)...};
    }(Count<near_leaves>{});
    List<int> all;
    for (int row = 0; row < rows; ++row) {
      for (int column = 0; column < columns; ++column) {
        const int result = sweep.output(row), from = arguments[argument(column)];
        int block = reverse ? by_near[row][column] : by_near[column][row];
        if (const Index side = symmetric && row == column ? unrolled(row) : 0;
            side > 1 && side * side <= Scalarisation::largest) {
          block = mirrored(trace, block, side);
        } else if (!reverse && trace.rank(result) > 0 && trace.rank(from) > 0) {
          const int m = entry_count(trace, result), n = entry_count(trace, from);
          block = trace.add(op_info<op::Transpose, 1, 0>, trace.dtype(block),
                            {trace.with_shape<op::Reshape>(block, {n, m})}, {m, n});
        }
        List<int> extents = trace.extents(result);
        for (const int extent : trace.extents(from)) extents.push(extent);
        all.push(trace.with_shape<op::Reshape>(block, extents));
      }
    }
    return all;
  }
};

/// The form of a Jacobian's block: a matrix up to rank 2, unless the result or the argument is a tensor.
template <Kind K, Index... E, Kind L, Index... F>
constexpr auto block_shape(StaticShape<K, E...> /*result*/, StaticShape<L, F...> /*argument*/) {
  constexpr std::size_t rank = sizeof...(E) + sizeof...(F);
  constexpr bool tensor = rank > 2 || K == Kind::tensor || L == Kind::tensor;
  constexpr Kind kind = rank == 0 ? Kind::scalar : tensor ? Kind::tensor : Kind::matrix;
  return StaticShape<kind, E..., F...>{};
}

/// The block for the result R and each argument.
template <class R> struct ToBlock {
  static constexpr bool plain = false;
  template <class A> using Element = std::conditional_t<is_floating_v<ElementOf<A>>, ElementOf<A>, ElementOf<R>>;
  template <class A>
  using Of = decltype(handle_at<Element<A>>(std::declval<InsertionPoint&>(), 0,
                                            block_shape(StaticShapeOf<R>{}, StaticShapeOf<A>{})));
};
template <class Arguments> struct ToBlockRow {
  static constexpr bool plain = false;
  template <class R> using Of = typename MapTree<ToBlock<R>, Arguments>::type;
};

template <class... L> constexpr bool any_complex(Types<L...> /*leaves*/) { return (is_complex_v<ElementOf<L>> || ...); }

/// How many entries the leaves have. A run-time extent counts as long.
template <class... L> constexpr Index sweep_count(Types<L...> /*leaves*/) {
  return ((StaticShapeOf<L>::fixed ? StaticShapeOf<L>::size : Index{1} << 24) + ... + 0);
}

enum class Choice { cheaper, forward, reverse };

/// The number of sweeps decides, unless it is small and about the same both ways. Then the nodes do.
template <class S> constexpr bool is_forward_cheaper() {
  constexpr Index columns = sweep_count(Leaves<typename S::Derivative>{}),
                  rows = sweep_count(Leaves<typename S::Main>{});
  constexpr Index fewer = std::min(rows, columns), more = std::max(rows, columns);
  if constexpr (fewer > 1 && more <= 64 && more <= 3 * fewer) {
    constexpr ModeCosts costs = mode_costs(Optimised<typename S::P, Passes{}>::program, S::chosen, S::main_leaves);
    if (costs.forward != costs.reverse) return costs.forward < costs.reverse;
  }
  return columns < rows;
}

template <class S, Choice C> constexpr Mode jacobian_mode() {
  if constexpr (C != Choice::cheaper) {
    return C == Choice::forward ? Mode::forward : Mode::reverse;
  } else if constexpr (!is_forward_cheaper<S>()) {
    return Mode::reverse;
  } else {
    return std::is_void_v<HasRules<Mode::forward>::Diagnostic<S>> ? Mode::forward : Mode::reverse;
  }
}

template <Choice C> struct HasJacobian {
  template <class S> static constexpr auto diagnose() {
    if constexpr (any_complex(Leaves<typename S::Derivative, typename S::Main>{})) {
      return Diagnosed<ComplexJacobian<typename S::Derivative, typename S::Main>>{};
    } else {
      return HasRules<jacobian_mode<S, C>()>::template diagnose<S>();
    }
  }
};

/// One hint for each position, in a tuple if there are several.
template <class Hint, class Chosen> struct PerPosition;
template <class Hint, int... I> struct PerPosition<Hint, Ints<I...>> {
  using type = OneOrTuple<Repeat<Hint, Ints<I>>...>;
};

/// F as the gradient of Potential, in the very arguments that a Hessian goes on to differentiate.
template <class F, class Potential> struct GradientOf : F {
  using Function = Potential;
};
template <class F> inline constexpr bool is_gradient = false;
template <class F, class Potential> inline constexpr bool is_gradient<GradientOf<F, Potential>> = true;

/// A custom derivative need not be a true gradient, and a body may hide one.
template <class F, class... In> constexpr bool has_symmetric_jacobian() {
  if constexpr (is_gradient<F>) {
    const Program& program = ProgramOf<typename F::Function, In...>::program;
    for (int id = 0; id < program.size; ++id) {
      const OpInfo& op = *program.nodes[id].op;
      if (op.category == Category::opaque && op.role != Role::matmul && op.role != Role::norm) return false;
    }
    return true;
  }
  return false;
}

template <class Chosen, Choice C, bool WithValue> struct Jacobian {
  template <class F> struct Of : BuiltIn {
    template <class... A> using Hint = ValueAnd<WithValue, Natural>;

    template <class... In> constexpr auto operator()(const In&... in) const {
      using Diagnostic = DerivativeDiagnostic<HasJacobian<C>, F, Chosen, In...>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return refuse<Diagnostic>();
      } else {
        using S = Differentiation<F, Chosen, In...>;
        using Sweeps = JacobianSweeps<S, jacobian_mode<S, C>()>;
        InsertionPoint point;
        consider_trees(point, in...);
        const List<int> arguments = leaf_nodes(point, in...);
        Sweep sweep(point.trace(), Sweeps::D::derivation, arguments.data);
        using Blocks = typename MapTree<ToBlockRow<typename S::Derivative>, typename S::Main>::type;
        return S::template result<WithValue>(
            point, sweep,
            converted_tree<Blocks>(
                point, Sweeps::blocks(point.trace(), sweep, arguments, has_symmetric_jacobian<F, In...>())));
      }
    }
  };
};

/// Both modes need as many sweeps. At a kink, reverse mode makes every entry NaN, and forward mode only some.
template <class Chosen> struct Hessian {
  template <class F>
  struct Of : Jacobian<Chosen, Choice::reverse,
                       false>::template Of<GradientOf<typename Grad<Chosen, false>::template Of<F>, F>> {
    template <class... A> using Hint = typename PerPosition<typename PerPosition<Natural, Chosen>::type, Chosen>::type;
  };
};

template <class Chosen> struct ValueGradHessian {
  template <class F> struct GradAndValue : BuiltIn {
    constexpr auto operator()(const auto&... in) const {
      const auto both = typename Grad<Chosen, true>::template Of<F>{}(in...);
      if constexpr (IsRefused<decltype(both)>) {
        return both;
      } else {
        return std::make_tuple(std::get<1>(both), aux(std::get<0>(both)));
      }
    }
  };

  template <class F> struct Of : BuiltIn {
    template <class... A>
    using Hint = std::tuple<Natural, typename LikeArguments<0, Chosen, A...>::type,
                            typename Hessian<Chosen>::template Of<F>::template Hint<>>;

    constexpr auto operator()(const auto&... in) const {
      const auto all =
          typename Jacobian<Chosen, Choice::reverse, true>::template Of<GradientOf<GradAndValue<F>, F>>{}(in...);
      if constexpr (IsRefused<decltype(all)>) {
        return all;
      } else {
        return std::make_tuple(std::get<1>(std::get<0>(all)), std::get<0>(std::get<0>(all)), std::get<1>(all));
      }
    }
  };
};

}  // namespace detail

/// The result's axes, then the argument's. It takes the mode that needs less work.
template <int... I, Transformable F> constexpr auto jacobian(const F& f) {
  return detail::transform<detail::Jacobian<detail::Positions<I...>, detail::Choice::cheaper, false>::template Of>(f);
}
template <int... I, Transformable F> constexpr auto value_and_jacobian(const F& f) {
  return detail::transform<detail::Jacobian<detail::Positions<I...>, detail::Choice::cheaper, true>::template Of>(f);
}
template <int... I, Transformable F> constexpr auto jacfwd(const F& f) {
  return detail::transform<detail::Jacobian<detail::Positions<I...>, detail::Choice::forward, false>::template Of>(f);
}
template <int... I, Transformable F> constexpr auto jacrev(const F& f) {
  return detail::transform<detail::Jacobian<detail::Positions<I...>, detail::Choice::reverse, false>::template Of>(f);
}

/// For several positions, a tuple of tuples of blocks.
template <int... I, Transformable F> constexpr auto hessian(const F& f) {
  return detail::transform<detail::Hessian<detail::Positions<I...>>::template Of>(f);
}
template <int... I, Transformable F> constexpr auto value_grad_hessian(const F& f) {
  return detail::transform<detail::ValueGradHessian<detail::Positions<I...>>::template Of>(f);
}

}  // namespace constgrad
