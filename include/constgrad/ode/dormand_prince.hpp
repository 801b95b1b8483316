// The Runge-Kutta pair of Dormand and Prince, of orders 5 and 4, and the control of its step size. Each function serves
// handles and plain values alike. A state is a tuple of arrays.
#pragma once
#include <constgrad/compile/eager.hpp>

namespace constgrad {

/// A step of `odeint` may give each entry y an error of `absolute + relative * |y|`. From one of the times to the next,
/// it tries at most `steps` steps.
struct Tolerance {
  double relative = 1e-8, absolute = 1e-10;
  Index steps = 100'000;
};

namespace detail::ode {

/// The first step, over the longest span of time. A step may grow tenfold, so a short one costs little.
inline constexpr double first_share = 1e-3;

/// In a real dtype R.
template <class R, Tolerance Within> struct DormandPrince {
  template <class Y> struct Step {
    Y next, slope, error;  ///< the error is over the size of the step
  };

  /// One step of the size h from (t, y), where `slope(t, y)` is k1.
  template <class Y>
  CONSTGRAD_HOST_INLINE static constexpr Step<Y> step(const auto& slope, const auto& t, const Y& y, const Y& k1,
                                                      const auto& h) {
    const auto moved = [&]<std::size_t N>(const double(&weights)[N], const auto&... k) CONSTGRAD_INLINE_LAMBDA {
      return combined<true>(Count<std::tuple_size_v<Y>>{}, y, h, weights, k...);
    };
    const Y k2 = slope(t + R(1.0 / 5) * h, moved({1.0 / 5}, k1));
    const Y k3 = slope(t + R(3.0 / 10) * h, moved({3.0 / 40, 9.0 / 40}, k1, k2));
    const Y k4 = slope(t + R(4.0 / 5) * h, moved({44.0 / 45, -56.0 / 15, 32.0 / 9}, k1, k2, k3));
    const Y k5 = slope(t + R(8.0 / 9) * h,
                       moved({19372.0 / 6561, -25360.0 / 2187, 64448.0 / 6561, -212.0 / 729}, k1, k2, k3, k4));
    const Y k6 = slope(
        t + h, moved({9017.0 / 3168, -355.0 / 33, 46732.0 / 5247, 49.0 / 176, -5103.0 / 18656}, k1, k2, k3, k4, k5));
    const Y next = moved({35.0 / 384, 500.0 / 1113, 125.0 / 192, -2187.0 / 6784, 11.0 / 84}, k1, k3, k4, k5, k6);
    const Y k7 = slope(t + h, next);
    const double gaps[] = {71.0 / 57600, -71.0 / 16695, 71.0 / 1920, -17253.0 / 339200, 22.0 / 525, -1.0 / 40};
    return {next, k7, combined<false>(Count<std::tuple_size_v<Y>>{}, y, h, gaps, k1, k3, k4, k5, k6, k7)};
  }

  /// An error over its tolerance, beside values of this size. No tolerance is below the rounding of R.
  CONSTGRAD_HOST_INLINE static constexpr auto excess(const auto& error, const auto& size) {
    constexpr auto relative = std::max(static_cast<R>(Within.relative), 8 * std::numeric_limits<R>::epsilon());
    return (error / (R(Within.absolute) + R(relative) * size)).eval();
  }

  /// The largest among the entries of the state.
  CONSTGRAD_HOST_INLINE static constexpr auto state_excess(const auto& before, const auto& after, const auto& error) {
    return excess(error.abs(), before.abs().max(after.abs())).maxCoeff();
  }

  /// The largest among derivatives of the state, one in each column. Their entries pass through zero often, so each
  /// column has the size of its largest.
  CONSTGRAD_HOST_INLINE static constexpr auto derivative_excess(const auto& after, const auto& error) {
    return excess(error.abs().colwise().maxCoeff(), after.abs().colwise().maxCoeff()).maxCoeff();
  }

  /// The next step over the last, whose error was `ratio` times its tolerance. The fourth root takes a fraction of the
  /// time of the usual fifth, and settles as well.
  struct Growth : BuiltIn {
    constexpr auto operator()(const auto& ratio) const {
      const auto ideal = 0.9 / constgrad::sqrt(constgrad::sqrt(ratio));
      return where(ideal > 0.2, constgrad::min(ideal, 10), 0.2);
    }
  };

 private:
  /// The sum of `weights[j] * k[j]`, or if it Moves y plus h times that. The last slope comes last, as it is the
  /// latest.
  template <bool Moves, class Y, int... L, std::size_t N>
  CONSTGRAD_HOST_INLINE static constexpr Y combined(Ints<L...> /*leaves*/, const Y& y, const auto& h,
                                                    const double (&weights)[N], const auto&... k) {
    const auto leaf = [&]<int At, int... J>(Ints<At>, Ints<J...>)
                          CONSTGRAD_INLINE_LAMBDA -> std::tuple_element_t<At, Y> {
      if constexpr (Moves) {
        return (std::get<At>(y) + ... + ((R(weights[J]) * h) * std::get<At>(k)));
      } else {
        return (... + (R(weights[J]) * std::get<At>(k)));
      }
    };
    return Y{leaf(Ints<L>{}, Count<N>{})...};
  }
};

}  // namespace detail::ode
}  // namespace constgrad
