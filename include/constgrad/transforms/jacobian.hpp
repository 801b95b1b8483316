// Jacobians and Hessians: a sweep for each row, or for each column.
#pragma once
#include <constgrad/autodiff/mode_choice.hpp>
#include <constgrad/control/lane_jacobian.hpp>
#include <constgrad/transforms/jvp.hpp>

namespace constgrad {
namespace detail {

/// The shape of a Jacobian's block: a matrix up to rank 2, unless the result or the argument is a tensor.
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
  return ((StaticShapeOf<L>::fixed ? StaticShapeOf<L>::size : cost::sweeps_of_unknown_extent) + ... + 0);
}

/// `cheaper` goes by the types alone. `by_size` also waits for the run-time sizes, where they could change the choice.
enum class Choice { cheaper, by_size, forward, reverse };

/// The number of sweeps decides, unless it is small and about the same both ways, and they can be unrolled. Then
/// the nodes do.
template <class S> constexpr bool is_forward_cheaper() {
  constexpr Index columns = sweep_count(Leaves<typename S::Derivative>{}),
                  rows = sweep_count(Leaves<typename S::Main>{});
  constexpr Index fewer = std::min(rows, columns), more = std::max(rows, columns);
  if constexpr (fewer > 1 && more <= most_counted_entries && more <= cost::decisive_sweep_ratio * fewer &&
                fewer * sweep_work_of<typename S::P> <= cost::most_scalarisation_work) {
    constexpr ModeCosts costs =
        mode_costs(Optimised<typename S::P, Passes{}>::program, S::chosen_leaves(), S::main_leaves);
    if (costs.forward != costs.reverse) return costs.forward < costs.reverse;
  }
  return columns < rows;
}

/// Then a few sweeps back serve all the rows, however many there are.
template <class S> constexpr bool is_cheaper_by_sample() {
  if constexpr (sweep_count(Leaves<typename S::Derivative>{}) > cost::few_sweeps)
    if constexpr (HasSamples<S>{}) return std::is_void_v<HasRules<Mode::reverse>::Diagnostic<S>>;
  return false;
}

template <class S, Choice C> constexpr Mode jacobian_mode() {
  if constexpr (C == Choice::forward || C == Choice::reverse) {
    return C == Choice::forward ? Mode::forward : Mode::reverse;
  } else if constexpr (is_cheaper_by_sample<S>() || !is_forward_cheaper<S>()) {
    return Mode::reverse;
  } else {
    return std::is_void_v<HasRules<Mode::forward>::Diagnostic<S>> ? Mode::forward : Mode::reverse;
  }
}

/// Untraced code is left out, as it may compile on the scalars of only one mode.
template <class S, Choice C> constexpr bool chooses_at_run_time() {
  constexpr Index columns = sweep_count(Leaves<typename S::Derivative>{}),
                  rows = sweep_count(Leaves<typename S::Main>{});
  if constexpr (C == Choice::by_size && std::max(rows, columns) >= cost::sweeps_of_unknown_extent &&
                std::min(rows, columns) > cost::few_sweeps && !S::P::program.has(Role::untraced)) {
    return std::is_void_v<HasRules<Mode::forward>::Diagnostic<S>> &&
           std::is_void_v<HasRules<Mode::reverse>::Diagnostic<S>>;
  }
  return false;
}

/// A branch between the two modes, on which of them needs fewer sweeps.
template <class S>
constexpr List<int> blocks_by_size(Builder& builder, const Sweep& sweep, const List<int>& arguments) {
  int columns = builder.index(0), rows = columns;
  for (const int leaf : S::chosen)
    columns = builder.extent_arithmetic(ExtentArithmetic::add, columns, entry_count(builder, arguments[leaf]));
  for (int k = 0; k < S::main_leaves; ++k)
    rows = builder.extent_arithmetic(ExtentArithmetic::add, rows, entry_count(builder, sweep.output(k)));
  int sweeps[] = {columns, rows};
  const int is_forward = builder.elementwise(op_info<op::Less>, dtype_of<bool>, sweeps, 2);
  return record_cond<BuiltProgram<JacobianBody<S, Mode::forward, false>>,
                     BuiltProgram<JacobianBody<S, Mode::reverse, false>>>(builder, is_forward, arguments);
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
template <class F, class Potential> inline constexpr bool ends_untraced<GradientOf<F, Potential>> = ends_untraced<F>;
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
      using Diagnostic = DerivativeDiagnostic<HasJacobian<C>, SweptOften<F>, Chosen, In...>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return refuse<Diagnostic>();
      } else {
        using S = Differentiation<SweptOften<F>, Chosen, In...>;
        constexpr Mode mode = jacobian_mode<S, C>();
        using Blocks = typename MapTree<ToBlockRow<typename S::Derivative>, typename S::Main>::type;
        InsertionPoint point(in...);
        const List<int> arguments = leaf_nodes(point, in...);
        constexpr JacobianStrategy strategy =
            jacobian_strategy<S, mode, WithValue ? Asker::transform_with_value : Asker::transform>();
        if constexpr (strategy == JacobianStrategy::lanes || strategy == JacobianStrategy::by_sample) {
          List<int> all;
          if constexpr (strategy == JacobianStrategy::lanes) {
            all = LaneJacobian<S, mode, WithValue>::record(point.trace(), arguments);
          } else {
            all = jacobian_by_sample<S, WithValue>(point.trace(), arguments);
          }
          point.trace().jacobians |= strategy_bit(strategy, mode);
          const int count = S::main_leaves * static_cast<int>(S::chosen.size());
          const Blocks blocks = converted_tree<Blocks>(point, all.slice(0, count));
          if constexpr (WithValue) {
            return std::tuple<typename S::Value, Blocks>{
                converted_tree<typename S::Value>(point, all.slice(count, all.size)), blocks};
          } else {
            return blocks;
          }
        } else {
          Sweep sweep(point.trace(), S::template Analysis<mode>::result, arguments.data);
          List<int> blocks;
          if constexpr (chooses_at_run_time<S, C>()) {
            blocks = blocks_by_size<S>(point.trace(), sweep, arguments);
          } else {
            blocks =
                JacobianSweeps<S, mode>::blocks(point.trace(), sweep, arguments, has_symmetric_jacobian<F, In...>());
          }
          return S::template result<WithValue>(point, sweep, converted_tree<Blocks>(point, blocks));
        }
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
  return detail::transform<detail::Jacobian<detail::Positions<I...>, detail::Choice::by_size, false>::template Of>(f);
}
template <int... I, Transformable F> constexpr auto value_and_jacobian(const F& f) {
  return detail::transform<detail::Jacobian<detail::Positions<I...>, detail::Choice::by_size, true>::template Of>(f);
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
