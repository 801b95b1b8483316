// The derivative rules of a solution, and of its first derivatives. ode/solution.hpp has the formulas.
#pragma once
#include <constgrad/ode/solution.hpp>

namespace constgrad {
namespace detail::ode {

/// The times move the start, in place of themselves.
template <int... Chosen> constexpr auto with_start_for_times(Ints<Chosen...> chosen) {
  if constexpr (((Chosen <= times_position) || ...)) {
    return []<int... P>(Ints<P...>) { return Ints<start_position, P...>{}; }(parameters_among(chosen));
  } else {
    return chosen;
  }
}

/// The jvp of F in the operands at the positions Chosen, with its Count operands first.
template <class F, class Chosen, int Count> struct SeedsLast : BuiltIn {
  constexpr auto operator()(const auto&... in) const {
    const auto pushed = [](const auto& operands, const auto&... seeds) {
      return std::apply([&](const auto&... x) { return typename Jvp<Chosen, false>::template Of<F>{}(seeds..., x...); },
                        operands);
    };
    return split_arguments<Count>(pushed, in...);
  }
};

}  // namespace detail::ode

// NOLINTBEGIN(google-build-using-namespace)
template <class Slope, Tolerance Within> struct Gradient<detail::ode::Solved<Slope, Within>> {
 private:
  using S = detail::ode::Solution<Slope, Within>;
  using Mark = detail::ode::Mark<1>;

 public:
  template <class Asked, class Y, class Times, class... P>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto z, auto /*states*/, Y start, Times times, P... p) {
    using namespace detail;
    using V = Mark::Varying<Asked, 2 + sizeof...(P)>;
    const auto found = S::pull(ode::with_start_for_times(typename V::Chosen{}), g, start, times, p...);
    if constexpr (V::varies(ode::times_position)) {
      const auto of = [&](const auto& in_start, const auto&... in_parameters) {
        const auto slopes = conj(S::slopes(times, z, p...));
        auto in_times = real(sum<1>(g * slopes));
        in_times[0] -= real(sum(in_start * slopes[0]));
        if constexpr (V::varies(ode::start_position)) {
          return Mark::by_operand<typename V::Flags, Y, Times, P...>(in_start, in_times, in_parameters...);
        } else {
          return Mark::by_operand<typename V::Flags, Y, Times, P...>(in_times, in_parameters...);
        }
      };
      return std::apply(of, found);
    } else {
      return Mark::by_operand<typename V::Flags, Y, Times, P...>(found);
    }
  }

  template <class Asked, class Y, class... P>
  static constexpr auto jvp(Asked /*asked*/, auto t, auto z, auto /*states*/, Y start, auto times, P... p) {
    using namespace detail;
    using V = Mark::Varying<Asked, 2 + sizeof...(P)>;
    return [&]<int... K>(Ints<K...> chosen) {
      auto tangents = std::tuple{std::get<1 + K>(t)...};
      if constexpr (V::varies(ode::times_position)) {
        const auto slopes = S::slopes(times, z, p...);
        const auto delays = std::get<1 + ode::times_position>(t);
        std::get<0>(tangents) -= slopes[0] * delays[0];
        return S::push(chosen, z, tangents, start, times, p...) + slopes * expand_dims<1>(delays);
      } else {
        return S::push(chosen, z, tangents, start, times, p...);
      }
    }(ode::with_start_for_times(typename V::Chosen{}));
  }
};

template <class F> struct Gradient<detail::ode::StandingFor<F>> {
  template <class Asked, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, auto /*value*/, X... x) {
    using namespace detail;
    using V = ode::Mark<1>::Varying<Asked, sizeof...(X)>;
    return ode::Mark<1>::by_operand<typename V::Flags, X...>(
        typename Vjp<typename V::Chosen, false>::template Of<F>{}(g, x...));
  }

  template <class Asked, class... X>
  static constexpr auto jvp(Asked /*asked*/, auto t, auto /*z*/, auto /*value*/, X... x) {
    using namespace detail;
    return [&]<int... K>(Ints<K...>) {
      return typename Jvp<Ints<K...>, false>::template Of<F>{}(std::get<1 + K>(t)..., x...);
    }(typename ode::Mark<1>::Varying<Asked, sizeof...(X)>::Chosen{});
  }
};

template <class S, int... Chosen> struct Gradient<detail::ode::PulledBack<S, detail::Ints<Chosen...>>> {
 private:
  static constexpr int results = sizeof...(Chosen);
  using Mark = detail::ode::Mark<results>;

  /// `<g, jvp(u)>` differentiated in the operands at the positions In, where u is for those at the positions Along.
  template <class In, class Along, class... X>
  static constexpr auto curvature(const auto& g, const auto& u, const X&... x) {
    using Back = typename detail::Vjp<In, false>::template Of<detail::ode::SeedsLast<S, Along, sizeof...(X)>>;
    return detail::as_tuple(
        std::apply([&](const auto&... seed) { return detail::call_traced<Back>(g, x..., seed...); }, u));
  }

  /// The tangents of the results, from the tangents t of the cotangent g and of the operands at the positions K.
  template <class Asked, int... K, class... X>
  static constexpr auto pushed(detail::Ints<K...> /*along*/, const auto& t, const auto& g, const X&... x) {
    using namespace detail;
    constexpr int cotangent = results + int{sizeof...(X)};
    auto total = std::tuple{Nth<Chosen, X...>(zeros_like(std::get<Chosen>(std::tie(x...))))...};
    if constexpr (Asked::inputs[cotangent]) total = S::pull(Ints<Chosen...>{}, std::get<cotangent>(t), x...);
    if constexpr (sizeof...(K) > 0)
      total = tree_map(add, total,
                       curvature<Ints<Chosen...>, Ints<K...>>(g, std::tuple{std::get<results + K>(t)...}, x...));
    return total;
  }

  /// `f(the operands of the solution as a tuple, the cotangent)`.
  static constexpr auto with_operands(const auto& f, const auto&... all) {
    const auto split = [&](const auto& /*values*/, const auto&... rest) {
      return detail::split_arguments<sizeof...(rest) - 1>(f, rest...);
    };
    return detail::split_arguments<results>(split, all...);
  }

 public:
  template <class Asked> static constexpr auto vjp(Asked /*asked*/, auto cotangents, auto /*z*/, auto... all) {
    using namespace detail;
    const auto pull = [&]<class... X, class G>(const std::tuple<X...>& operands, const G& g) {
      constexpr int count = sizeof...(X);
      using In = typename Mark::template Varying<Asked, count>::Chosen;
      using Flags = typename Mark::template Varying<Asked, count + 1>::Flags;
      const auto u = as_tuple(cotangents);
      const auto in_operands = [&](const X&... x) {
        if constexpr (In::size() > 0) {
          return curvature<In, Ints<Chosen...>>(g, u, x...);
        } else {
          return std::tuple{};
        }
      };
      const auto in_cotangent = std::apply(ode::SeedsLast<S, Ints<Chosen...>, count>{}, std::tuple_cat(operands, u));
      return Mark::template by_operand<Flags, X..., G>(std::apply(in_operands, operands), in_cotangent);
    };
    return with_operands(pull, all...);
  }

  template <class Asked> static constexpr auto jvp(Asked /*asked*/, auto t, auto /*z*/, auto... all) {
    const auto push = [&]<class... X>(const std::tuple<X...>& operands, const auto& g) {
      using Along = typename Mark::template Varying<Asked, sizeof...(X)>::Chosen;
      return std::apply([&](const auto&... x) { return pushed<Asked>(Along{}, t, g, x...); }, operands);
    };
    return with_operands(push, all...);
  }
};
// NOLINTEND(google-build-using-namespace)

}  // namespace constgrad
