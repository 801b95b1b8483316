// An integration whose steps are short enough for its derivatives too, so that reverse mode can go back through them.
//
// A state at rest has no error to control, though its derivatives have. So it carries a *probe*: its derivative along
// one direction in which all the differentiated inputs move, each by another irrational share.
#pragma once
#include <constgrad/ode/integration.hpp>
#include <constgrad/transforms/jvp.hpp>
#include <numbers>

namespace constgrad::detail::ode {

/// The operands of a solution are the start, the times, and then the parameters. Its Slope takes the time, the state,
/// and the parameters, which so have the same positions in both.
inline constexpr int start_position = 0, times_position = 1;

template <int Position, int... All> constexpr bool is_among(Ints<All...> /*all*/) { return ((Position == All) || ...); }

/// The positions of the parameters among these, which ascend.
template <int First, int... Rest> constexpr auto parameters_among(Ints<First, Rest...> all) {
  if constexpr (First > times_position) {
    return all;
  } else if constexpr (sizeof...(Rest) > 0) {
    return parameters_among(Ints<Rest...>{});
  } else {
    return Ints<>{};
  }
}

/// The slope of the tangent v of y. After the parameters comes a tangent for each of those at the positions Moving.
template <class Slope, class Moving> struct TangentSlope;
template <class Slope, int... Moving> struct TangentSlope<Slope, Ints<Moving...>> : BuiltIn {
  constexpr auto operator()(const auto& t, const auto& y, const auto& v, const auto&... rest) const {
    const auto pushed = [&](const auto& parameters, const auto&... tangents) {
      using Push = typename Jvp<Ints<1, Moving...>, false>::template Of<Slope>;
      return std::apply([&](const auto&... p) { return Push{}(v, tangents..., t, y, p...); }, parameters);
    };
    return split_arguments<sizeof...(rest) - sizeof...(Moving)>(pushed, rest...);
  }
};

/// Slope, on the first of the parameters that it is given.
template <class Slope, int Count> constexpr auto own_slope(const auto& t, const auto& y, const auto&... rest) {
  const auto own = [&](const auto& parameters, const auto&... /*tangents*/) {
    return std::apply([&](const auto&... p) { return call_traced<Slope>(t, y, p...); }, parameters);
  };
  return split_arguments<Count>(own, rest...);
}

template <class Slope> struct Unprobed : BuiltIn {
  constexpr auto operator()(const auto& t, const auto& state, const auto&... p) const {
    return std::tuple{call_traced<Slope>(t, std::get<0>(state), p...)};
  }
};

/// The probe has no derivative itself.
template <class Slope, class Moving> struct WithProbe : BuiltIn {
  constexpr auto operator()(const auto& t, const auto& state, const auto&... rest) const {
    const auto& [y, probe] = state;
    return std::tuple{own_slope<Slope, sizeof...(rest) - Moving::size()>(t, y, rest...),
                      call_traced<TangentSlope<Slope, Moving>>(t, stop_gradient(y), probe, stop_gradient(rest)...)};
  }
};

/// Each entry is between a half and all of the larger of 1 and x's own, by the golden ratio's sequence.
template <class X> constexpr X direction_of(const X& x, int position) {
  constexpr int apart = 1009;  // so that no two inputs have the same shares
  const auto count = derive_shape<Axes<>::Group>(x);
  const auto turns = (reshaped(iota(count), shape_of(x)) + 1 + apart * position) * std::numbers::phi;
  return stop_gradient((1 - 0.5 * (turns - constgrad::floor(turns))) * constgrad::max(constgrad::abs(x), 1));
}

/// The states at the times, as the rows of a matrix, for a derivative in the operands at the positions Varied.
template <class Slope, Tolerance Within, class Varied> struct ProbedSolution : BuiltIn {
  template <class Y> constexpr auto operator()(const Y& start, const auto& times, const auto&... p) const {
    Y probe = zeros_like(start);
    if (is_among<start_position>(Varied{})) probe = direction_of(start, start_position);
    return [&]<int... Moving>(Ints<Moving...>) {
      return call_traced<Integration<WithProbe<Slope, Ints<Moving...>>, Within>>(
          std::tuple{start, probe}, times, p...,
          direction_of(std::get<Moving>(std::tie(start, times, p...)), Moving)...);
    }(parameters_among(Varied{}));
  }
};

}  // namespace constgrad::detail::ode
