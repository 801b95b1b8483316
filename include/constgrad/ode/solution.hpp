// The solution of y' = Slope(t, y, parameters...) for a column y, and its derivatives. None is that of the value's own
// steps, which may be too long for it. Each is a solution in its turn, with the same tolerance:
//
//   in the times     the slope there, as the flow's derivative in its end is
//   jvp              the solution of the state beside its tangent
//   vjp              reverse mode through a ProbedSolution
//   second order     <g, H u> is the gradient of <g, jvp(u)>, since H is symmetric
//
// A small system takes its jvp and vjp from its whole Jacobian.
#pragma once
#include <constgrad/ode/columns.hpp>
#include <constgrad/ode/sensitivities.hpp>
#include <constgrad/transforms/custom_gradient.hpp>
#include <constgrad/transforms/vmap.hpp>

namespace constgrad::detail::ode {

/// Operands: its Results, which it returns, and then what they come from. A pass removes it, so it has no kernel.
template <int Results> struct Mark : OpaqueOp {
  static constexpr std::string_view name = "odeint";
  static constexpr Role role = Role::custom_gradient;
  static constexpr bool selective = true;
  static constexpr int results = Results;

  /// Which of the first Count operands after the results have a derivative.
  template <class Asked, int Count> struct Varying {
    static constexpr bool varies(int k) { return Asked::inputs[Results + k]; }
    using Flags = FlagsFrom<Count, varies>;
    using Chosen = typename SetFlags<Flags>::type;
  };

  /// A vjp rule's result, from the cotangents of the flagged ones among the operands X.
  template <class Flags, class... X> static constexpr auto by_operand(const auto&... cotangents) {
    InsertionPoint point(cotangents...);
    const auto none = []<int... K>(Ints<K...>) { return std::tuple<Repeat<Zero, Ints<K>>...>{}; }(Count<Results>{});
    return std::tuple_cat(none, rule_result<Flags, X...>(point, leaf_nodes(point, cotangents...)));
  }
};

/// From the operands of a solution.
template <class Slope, Tolerance Within> struct Solved : Mark<1> {};
/// From the operands of the function F, whose derivatives it has.
template <class F> struct StandingFor : Mark<1> {};
/// The vjp of the solution S in the operands at the positions Chosen, from all of those and then the cotangent.
template <class S, class Chosen> struct PulledBack : Mark<Chosen::size()> {};

template <class O, class Result> constexpr Result with_rule_of(const Result& result, const auto&... in) {
  return marked<O, Result>(tree_map([](const auto& leaf) { return stop_gradient(leaf); }, result), in...);
}

/// The slope of a column that holds a state and then its tangent.
template <class Slope, class Moving, class Y> struct Doubled : BuiltIn {
  template <class Both>
  constexpr Both operator()(const auto& t, const Both& both, const Y& like, const auto&... rest) const {
    const auto [y, v] = from_column<std::tuple<Y, Y>>(both, std::tie(like, like));
    return as_column(std::tuple{own_slope<Slope, sizeof...(rest) - Moving::size()>(t, y, rest...),
                                call_traced<TangentSlope<Slope, Moving>>(t, y, v, rest...)});
  }
};

template <class Slope, Tolerance Within> struct Solution : BuiltIn {
  constexpr auto operator()(const auto& start, const auto& times, const auto&... p) const {
    const auto states = call_traced<Integration<Unprobed<Slope>, Within>>(std::tuple{start}, times, p...);
    return with_rule_of<Solved<Slope, Within>>(states, start, times, p...);
  }

  /// The slope at each of the states.
  static constexpr auto slopes(const auto& times, const auto& states, const auto&... p) {
    return call_traced<typename Mapping<sizeof...(p), 0, 0>::template Of<Slope>>(times, states, p...);
  }

  /// It takes the operands, the tangent of the start, and those of the parameters at the positions Moving.
  template <class Moving> struct Tangent : BuiltIn {
    template <class Y> constexpr auto operator()(const Y& start, const auto& times, const auto&... rest) const {
      const auto solved = [&](const auto& parameters, const auto& first, const auto&... tangents) {
        const auto size = size_of<RealOf<ElementOf<Y>>>(first, tangents...);
        const Y like = zeros_like(start);
        const auto of_both = [&](const auto&... p) {
          using Both = Solution<Doubled<Slope, Moving, Y>, Within>;
          return call_traced<Both>(as_column(std::tuple{start, Y(first / size)}), times, like, p...,
                                   scaled(tangents, size)...);
        };
        using States =
            Expr<ElementOf<Y>,
                 StaticShape<Kind::tensor, extent_of<std::remove_cvref_t<decltype(times)>, 0>, extent_of<Y, 0>>>;
        return size * std::get<1>(from_column<std::tuple<States, States>>(std::apply(of_both, parameters),
                                                                          std::tie(like, like)));
      };
      return split_arguments<sizeof...(rest) - 1 - Moving::size()>(solved, rest...);
    }
  };

  /// The jvp in the operands at the positions Chosen, of which the times are none.
  template <int... Chosen, class Y, class... X>
  static constexpr auto push(Ints<Chosen...> chosen, const auto& states, const auto& tangents, const Y& start,
                             const X&... rest) {
    using Whole = Tangent<decltype(parameters_among(chosen))>;
    const auto with_seeds = [&](const auto& f) {
      const auto of = [&](const auto&... tangent) {
        if constexpr (is_among<start_position>(Ints<Chosen...>{})) {
          return f(tangent...);
        } else {
          return f(Y(zeros_like(start)), tangent...);
        }
      };
      return std::apply(of, tangents);
    };
    if constexpr (has_few_sensitivities<Y, Nth<Chosen, Y, X...>...>()) {
      const auto jacobian = sensitivities<Solved<Slope, Within>, Slope, Within>(chosen, start, rest...);
      const auto change = reshaped(matmul(jacobian, as_column(tangents)), shape_of(states));
      return with_seeds(
          [&](const auto&... seed) { return with_rule_of<StandingFor<Whole>>(change, start, rest..., seed...); });
    } else {
      return with_seeds([&](const auto&... seed) { return call_traced<Whole>(start, rest..., seed...); });
    }
  }

  /// The vjp in the same, as a tuple.
  template <int... Chosen, class Y, class... X>
  static constexpr auto pull(Ints<Chosen...> chosen, const auto& cotangent, const Y& start, const X&... rest) {
    using Result = std::tuple<Nth<Chosen, Y, X...>...>;
    const auto found = [&]() -> Result {
      if constexpr (has_few_sensitivities<Y, Nth<Chosen, Y, X...>...>()) {
        const auto jacobian = sensitivities<Solved<Slope, Within>, Slope, Within>(chosen, start, rest...);
        // The states after a failure are NaN, which must not reach a derivative of the earlier ones.
        return from_column<Result>(sum<0>(mul_no_nan(jacobian, expand_dims<1>(as_column(cotangent)))),
                                   std::tie(std::get<Chosen>(std::tie(start, rest...))...));
      } else {
        using Back = typename Vjp<Ints<Chosen...>, false>::template Of<ProbedSolution<Slope, Within, Ints<Chosen...>>>;
        return as_tuple(call_traced<Back>(cotangent, start, rest...));
      }
    };
    return with_rule_of<PulledBack<Solution, Ints<Chosen...>>>(found(), start, rest..., cotangent);
  }

 private:
  /// The largest entry of any, or else 1. The absolute tolerance is for a tangent of the size 1.
  template <class R> static constexpr auto size_of(const auto&... tangents) {
    Expr<R, ScalarShape> largest = 0;
    ((largest = constgrad::max(largest, cast<R>(reduce_max(constgrad::abs(stop_gradient(tangents)))))), ...);
    return where(largest > 0, largest, 1);
  }
  template <class X> static constexpr X scaled(const X& tangent, const auto& size) {
    return tangent / cast<RealOf<ElementOf<X>>>(size);
  }
};

}  // namespace constgrad::detail::ode
