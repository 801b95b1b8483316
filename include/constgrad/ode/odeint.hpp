// From the user's state, times and arguments to a Solution on one column and a list of tensors.
#pragma once
#include <constgrad/ode/rules.hpp>

namespace constgrad {
namespace detail::ode {

/// F with its state first, as a loop's step has it.
template <class F> struct StateFirst : BuiltIn {
  constexpr auto operator()(const auto& y, const auto& t, const auto&... arguments) const {
    return call_traced<F>(t, y, arguments...);
  }
};

template <class T> struct WithElement {
  static constexpr bool plain = false;
  template <class H> using Of = Expr<T, StaticShapeOf<H>>;
};

/// The handle that a rule gets for H.
template <class H, Kind K, Index... E>
auto as_operand(StaticShape<K, E...>)
    -> Expr<Stored<ElementOf<H>>, StaticShape<sizeof...(E) == 0 ? Kind::scalar : Kind::tensor, (E < 0 ? dyn : E)...>>;
template <class H> using OperandFor = decltype(as_operand<H>(StaticShapeOf<H>{}));
template <class... H> std::tuple<OperandFor<H>...> operands_for(Types<H...>);

/// F on one column. Its parameters are leaves: those of a State, for their shapes, and those of the arguments A.
template <class F, class Time, class State, class... A> struct FlatSlope : BuiltIn {
  template <class Y> constexpr Y operator()(const auto& t, const Y& y, const auto&... leaves) const {
    InsertionPoint point(t, leaves...);
    const auto given =
        converted_tree<std::tuple<Time, State, std::tuple<A...>>>(point, leaf_nodes(point, t, leaves...));
    const auto slope = [&](const A&... arguments) {
      return SameState<StateFirst<F>, false>{}(from_column<State>(y, std::get<1>(given)), std::get<0>(given),
                                               arguments...);
    };
    const auto found = as_column(std::apply(slope, std::get<2>(given)));
    return Y(reshaped(found, derive_shape<SameSize>(found, y)));
  }
};

struct OdeintName {
  static constexpr std::string_view name = "odeint";
};

template <class F, Tolerance Within> struct Solving : BuiltIn {
  template <class... Other> using Of = Solving<Other..., Within>;

  /// The whole state and the time share one precision.
  template <class Start, class Times, class... A> struct Typed {
    template <class... H> static constexpr DType widest(Types<H...> /*leaves*/) {
      return common_dtype<Weak, ElementOf<Times>, ElementOf<H>...>();
    }
    template <class T> using Scalar = Expr<RealOf<T>, ScalarShape>;
    using Given = TypeOf<widest(Leaves<Start>{}) == no_dtype ? dtype_of<Weak> : widest(Leaves<Start>{})>;
    using First = typename MapTree<WithElement<Given>, Start>::type;
    using Own = TraceDiagnostic<F, Scalar<Given>, First, A...>;

    static auto settled() {
      if constexpr (widest(Leaves<Start>{}) == no_dtype) {
        return Types<MixedPrecision<OdeintName, Start, Times>, First>{};
      } else if constexpr (rank_of<Times> != 1) {
        return Types<ShapeMisfit<OdeintName, StaticShapeOf<Times>>, First>{};
      } else if constexpr (!std::is_void_v<Own>) {
        return Types<Own, First>{};
      } else {
        using S = Settled<StateFirst<F>, false, First, Scalar<Given>, A...>;
        return Types<typename S::Diagnostic, typename S::State>{};
      }
    }
    template <class D, class S> static auto parts(Types<D, S>) -> std::pair<Diagnosed<D>, TypeOf<widest(Leaves<S>{})>>;
    using Diagnostic = typename decltype(parts(settled()))::first_type::type;
    using Element = typename decltype(parts(settled()))::second_type;
    using Time = Scalar<Element>;
    using State = typename MapTree<WithElement<Element>, Start>::type;
  };

  template <class Start, class Times, class... A, class T = Typed<Start, Times, A...>>
  static auto body_arguments(Start, Times, A...) -> Types<typename T::Time, typename T::State, A...>;

  template <class Start, class Times, class... A>
  constexpr auto operator()(const Start& start, const Times& times, const A&... arguments) const {
    using T = Typed<Start, Times, A...>;
    if constexpr (!std::is_void_v<typename T::Diagnostic>) {
      return refuse<typename T::Diagnostic>();
    } else {
      const auto state = assigned_tree<typename T::State>(start);
      const auto like = tree_map([](const auto& leaf) { return zeros_like(leaf); }, state);
      const auto column = as_column(state);
      const Expr<ElementOf<typename T::Time>, StaticShapeOf<Times>> at = times;
      InsertionPoint point(column, at, like, arguments...);
      using Operands = decltype(operands_for(
          Leaves<decltype(as_column(state)), std::remove_const_t<decltype(at)>, typename T::State, A...>{}));
      using S = Solution<FlatSlope<F, typename T::Time, typename T::State, A...>, Within>;
      const auto states = std::apply([](const auto&... x) { return call_traced<S>(x...); },
                                     tree_of<Operands>(point, leaf_nodes(point, column, at, like, arguments...)));
      return from_column<typename MapTree<typename Sequences<Times>::Stack, typename T::State>::type>(states, like);
    }
  }
};

}  // namespace detail::ode

/// The solution of `y' = f(t, y, args...)` at each of the times, stacked on axis 0. The first time is that of y0. If it
/// cannot go on, the later states are NaN.
template <Tolerance Within = Tolerance{}, Transformable F, class State, Value Times, class... Args>
  requires(Within.relative >= 0 && Within.absolute > 0 && Within.steps > 0)
[[nodiscard]] constexpr auto odeint(const F& f, const State& y0, const Times& times, const Args&... args) {
  return detail::call_with_bodies<detail::ode::Solving<void, Within>>(std::tie(f), y0, times, args...);
}

}  // namespace constgrad
