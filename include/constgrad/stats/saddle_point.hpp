// The parts of Loader's saddle-point form of a density ("Fast and accurate computation of binomial probabilities",
// 2000).
//
// The usual formulas subtract terms of the size x log x, and lose that many digits. Here those terms cancel on paper:
//   log(m^x exp(-m) / x!) = poisson_peak(x) - deviance(x, m)
// and what is left is as small as the result. So are its derivatives.
#pragma once
#include <constgrad/stats/erfcx.hpp>

namespace constgrad {
namespace detail {

/// Attribute: an order. That derivative of lgamma(x) - (x - 1/2) log x + x - log(2 pi) / 2, for x > 0.
struct StirlingError : RealOp {
  static constexpr std::string_view name = "StirlingError";
  static constexpr bool attributed = true;

  template <Index Order, Real T> CONSTGRAD_INLINE static T eval(Attributes<Order> /*order*/, T x) {
    const T inverse = 1 / x;
    const T series = expansion<Order>(inverse);
    const auto small = x > T(0) && x < T(Order < 2 ? 1 : simd::stirling_start + 2 * Order);
    if (!simd::any(small)) return series;
    if constexpr (Order == 0) {
      const T stirling = (x - T(0.5)) * simd::log(x) - x + T(simd::half_log_two_pi);
      return simd::select(small, T(op::Lgamma::eval(x) - stirling), series);
    } else {
      return simd::select(small, T(op::Polygamma::eval(T(Order - 1), x) - leading<Order>(x, inverse)), series);
    }
  }

 private:
  /// Of u = 1 / x. The first two are rational fits for x >= 1, good to 1e-16, so that a count needs no logarithm.
  template <Index Order, Real T> CONSTGRAD_INLINE static T expansion(T u) {
    if constexpr (Order == 0) {
      return u *
             horner(u, 0.08333333333333333, 0.6551437116421329, 2.6093164933100943, 6.244142288087815,
                    9.516584241533316, 9.170373282238716, 5.26148941602335, 1.542363389202964, 0.13906085798747211,
                    0.0009535992058972601) /
             horner(u, 1.0, 7.861724539705594, 31.34513125305485, 75.19176494167417, 115.23432479906339,
                    112.47599793401136, 66.687635913494, 21.597590793865155, 3.008101945165209, 0.11688975868378162);
    } else if constexpr (Order == 1) {
      return -(u * u) *
             horner(u, 0.08333333333333333, 0.7231905880795234, 3.199089862246746, 8.625801325424707,
                    15.049057789104802, 16.960060645508804, 11.673800020963004, 4.223305042377169, 0.4633788510189177,
                    0.0007186681998141381) /
             horner(u, 1.0, 8.678287056954272, 38.489078346964014, 104.37744461048679, 184.38998227174804,
                    213.54521997589757, 156.74179455428322, 67.49761123798741, 14.289144757378097, 1.009061255225308);
    } else {
      return simd::stirling_series<Order, Entry<T>>(u);
    }
  }

  /// That derivative of (x - 1/2) log x - x.
  template <Index Order, Real T> CONSTGRAD_INLINE static T leading(T x, T inverse) {
    if constexpr (Order == 1) return simd::log(x) - T(0.5) * inverse;
    T power = inverse;
    for (int k = 1; k <= Order - 2; ++k) power = power * inverse * T(-k);
    return power * (1 + T(0.5 * (Order - 1)) * inverse);
  }
};

/// exp(x) - 1 - x by its Taylor series, for |x| up to `reach`.
struct ExpRemainder : RealOp {
  static constexpr std::string_view name = "ExpRemainder";
  static constexpr double reach = 0.5;

  template <Real T> CONSTGRAD_INLINE static T eval(T x) {
    return x * x * series(x, Count<(sizeof(Entry<T>) == 4 ? 7 : 14)>{});
  }

 private:
  static constexpr double factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
  template <Real T, int... K> CONSTGRAD_INLINE static T series(T x, Ints<K...> /*terms*/) {
    constexpr double coefficients[] = {(1 / factorial(K + 2))...};
    return horner(x, coefficients[K]...);
  }
};

constexpr auto stirling_error(const auto& x) { return traced<StirlingError, 0>(x); }

/// x log(x / m) + m - x, given log(m / x) too. It is m at x = 0, whatever that logarithm is.
constexpr auto deviance(const auto& x, const auto& m, const auto& log_ratio) {
  const auto close = constgrad::abs(log_ratio) < ExpRemainder::reach;
  const auto series = x * traced<ExpRemainder>(where(close, log_ratio, 0));
  return where(close, series, where(m == plus_infinity, m, m - x - mul_no_nan(log_ratio, x)));
}

/// x log x - x - log(x!), for x >= 0.
constexpr auto poisson_peak(const auto& x) {
  return where(x == 0, 0, -simd::half_log_two_pi - 0.5 * constgrad::log(x) - stirling_error(x));
}

/// A probability and its complement, with their logarithms.
template <class H> struct Odds {
  H p, q, log_p, log_q;
};
template <class H> constexpr Odds<H> odds_of_probability(const H& p) {
  return {p, 1 - p, constgrad::log(p), constgrad::log1p(-p)};
}
template <class H> constexpr Odds<H> odds_of_logit(const H& x) {
  return {sigmoid(x), sigmoid(-x), -softplus(-x), -softplus(x)};
}

/// The log probability of so many hits and misses, which need not be whole.
constexpr auto log_binomial(const auto& hits, const auto& misses, const auto& odds) {
  const auto trials = hits + misses;
  const auto peak = poisson_peak(hits) + poisson_peak(misses) - poisson_peak(trials);
  return peak - deviance(hits, trials * odds.p, odds.log_p + constgrad::log1p(misses / hits)) -
         deviance(misses, trials * odds.q, odds.log_q + constgrad::log1p(hits / misses));
}

}  // namespace detail

template <> struct Gradient<detail::StirlingError> {
  template <Index Order> static constexpr auto partials(Attributes<Order> /*order*/, auto /*z*/, auto x) {
    return detail::traced<detail::StirlingError, Order + 1>(x);
  }
};

CONSTGRAD_DERIVATIVE(detail::ExpRemainder, z + x);

}  // namespace constgrad
