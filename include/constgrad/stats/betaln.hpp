// The logarithm of the beta function. As three calls of lgamma it would cancel wherever one argument is large.
#pragma once
#include <constgrad/stats/saddle_point.hpp>

namespace constgrad {
namespace detail {

/// Attribute: an order. polygamma(order, x + n) - polygamma(order, x), for x and n >= 0.
/// The recurrence and Stirling's series are both sums of powers of 1 / x, and each power is differenced on paper.
struct PolygammaRise : RealOp {
  static constexpr std::string_view name = "PolygammaRise";
  static constexpr bool attributed = true;

  template <Index Order, Real T> CONSTGRAD_INLINE static T eval(Attributes<Order> /*order*/, T x, T n) {
    const auto valid = x >= T(0) && n >= T(0);
    x = simd::select(valid, x, T(Limits<T>::quiet_NaN()));
    const T large = simd::stirling_start + 4 + 2 * Order;
    T steps = 0;
    while (simd::any(x < large)) {
      PowerGaps<T> gaps(x, n);
      gaps.advance(Order);
      steps = steps + simd::select(x < large, gaps.value, T(0));
      x = simd::select(x < large, T(x + 1), x);
    }
    return series<Order>(x, n, steps, Count<simd::stirling_terms<Entry<T>>>{});
  }

 private:
  /// u^m - v^m for m = 1, 2, ..., where u = 1 / x and v = 1 / (x + n).
  template <class T> struct PowerGaps {
    CONSTGRAD_INLINE PowerGaps(T x, T n) : u(1 / x), v(1 / (x + n)), value(n * v * u), carry(value) {}

    CONSTGRAD_INLINE void advance(Index powers) {
      for (Index k = 0; k < powers; ++k) {
        carry = carry * v;
        value = value * u + carry;
      }
    }

    T u, v, value, carry;
  };

  template <Index Order, class T, int... K> CONSTGRAD_INLINE static T series(T x, T n, T steps, Ints<K...> /*terms*/) {
    using E = Entry<T>;
    constexpr E coefficients[] = {static_cast<E>(simd::stirling_coefficient(Order + 1, K))...};
    E factor = 1;  // (-1)^Order Order!
    for (int k = 1; k <= Order; ++k) factor *= static_cast<E>(-k);

    PowerGaps<T> gaps(x, n);
    T leading = 0;
    if constexpr (Order == 0) {
      leading = simd::log1p(T(n * gaps.u));
    } else {
      gaps.advance(Order - 1);
      leading = gaps.value / T(Order);
      gaps.advance(1);
    }
    leading = leading + T(0.5) * gaps.value;
    T rest = 0;
    ((gaps.advance(K == 0 ? 1 : 2), rest = rest + coefficients[K] * gaps.value), ...);
    return factor * (steps + leading) - rest;
  }
};

}  // namespace detail

namespace op {

struct BetaLn : detail::RealOp {
  static constexpr std::string_view name = "BetaLn";

  // Stirling's formula stands in for the lgamma of each argument that is large.
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T a, T b) {
    namespace simd = detail::simd;
    const auto error = [](T x) { return simd::stirling_series<0, detail::Entry<T>>(T(1 / x)); };
    const T low = simd::min(a, b), high = simd::max(a, b), sum = a + b, start = simd::stirling_start;
    const T log_low = Lgamma::eval(simd::abs(low)), log_sum = simd::log(sum);
    const T shared = error(high) - error(sum) - (high - T(0.5)) * simd::log1p(T(low / high));
    T z = shared + log_low + low * (1 - log_sum);
    if (simd::any(low >= start)) {
      const T own = error(low) + T(simd::half_log_two_pi) + (low - T(0.5)) * simd::log(T(low / sum));
      z = simd::select(low >= start, T(shared + own - T(0.5) * log_sum), z);
    }
    if (simd::any(high < start))
      z = simd::select(high < start, T(log_low + (Lgamma::eval(high) - Lgamma::eval(sum))), z);
    const T infinity = detail::Limits<T>::infinity();
    z = simd::select(low == T(0), infinity, simd::select(high == infinity, T(-infinity), z));
    return simd::select(low >= T(0), z, T(detail::Limits<T>::quiet_NaN()));
  }
};

}  // namespace op

/// lgamma(a) + lgamma(b) - lgamma(a + b), for a and b >= 0.
inline constexpr Op<op::BetaLn> betaln;

template <> struct Gradient<op::BetaLn> {
  static constexpr auto partials(auto /*z*/, auto a, auto b) {
    return std::tuple{-detail::traced<detail::PolygammaRise, 0>(a, b), -detail::traced<detail::PolygammaRise, 0>(b, a)};
  }
};

template <> struct Gradient<detail::PolygammaRise> {
  template <Index Order> static constexpr auto partials(Attributes<Order> /*order*/, auto /*z*/, auto x, auto n) {
    return std::tuple{detail::traced<detail::PolygammaRise, Order + 1>(x, n), polygamma<Order + 1>(x + n)};
  }
};

}  // namespace constgrad
