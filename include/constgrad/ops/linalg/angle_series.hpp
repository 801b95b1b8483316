// The coefficients of rotation formulas, as smooth functions of a squared length t.
// Each family holds its own derivatives, so no order of derivative divides by the angle or branches on it.
#pragma once
#include <cmath>
#include <constgrad/ops/operators.hpp>

namespace constgrad {
namespace detail {

/// Attribute: n. j_n(x) / x^n at x = sqrt(t), for the spherical Bessel function j_n.
/// It is cos(x) for n = -1, and sin(x) / x for n = 0.
struct SincSeries : ElementwiseOp {
  static constexpr std::string_view name = "SincSeries";
  static constexpr bool attributed = true, floating = true;

  template <Index N, std::floating_point T> CONSTGRAD_INLINE static T eval(Attributes<N> /*order*/, T t) {
    if (!(t < static_cast<T>(reach(N)))) return recurrence<N>(t);
    return series<N>(t, Count<terms<N, T>() - 1>{});
  }

 private:
  /// Where the series ends. It covers half of every angle up to pi, and all t at which the recurrence would cancel.
  static constexpr long double reach(Index n) { return n < 2 ? 2.5L : static_cast<long double>(n * n + 1); }

  /// Of t^k: (-1 / 2)^k / (k! (2 n + 2 k + 1)!!).
  static constexpr long double coefficient(Index n, Index k) {
    long double value = 1;
    for (Index i = 1; i <= n; ++i) value /= static_cast<long double>(2 * i + 1);
    for (Index i = 1; i <= k; ++i) value /= static_cast<long double>(-2 * i * (2 * n + 2 * i + 1));
    return value;
  }

  template <Index N, class T> static constexpr int terms() {
    const long double negligible = coefficient(N, 0) * std::numeric_limits<T>::epsilon() / 16;
    int k = 0;
    for (long double power = 1; coefficient(N, k) * power > negligible; power *= -reach(N)) ++k;
    return k;
  }

  template <Index N, class T, int... K> CONSTGRAD_INLINE static T series(T t, Ints<K...> /*steps*/) {
    constexpr T first = static_cast<T>(coefficient(N, sizeof...(K)));
    constexpr T rest[] = {static_cast<T>(coefficient(N, Index{sizeof...(K)} - 1 - K))...};
    T sum = first;
    ((sum = sum * t + rest[K]), ...);
    return sum;
  }

  template <Index N, class T> [[gnu::noinline]] CONSTGRAD_DEVICE static T recurrence(T t) {
    const T x = std::sqrt(t);
    if constexpr (N < 0) return std::cos(x);
    T before = N > 0 ? std::cos(x) : 0, value = std::sin(x) / x;
    for (Index n = 0; n < N; ++n) before = std::exchange(value, (static_cast<T>(2 * n + 1) * value - before) / t);
    return value;
  }
};

/// Attribute: n. The integral of x^(2 n) / (1 + t x^2)^(n + 1) over [0, 1], for t from 0 to about 1.
/// It is atan(x) / x at x = sqrt(t) for n = 0.
struct AtanSeries : ElementwiseOp {
  static constexpr std::string_view name = "AtanSeries";
  static constexpr bool attributed = true, floating = true;

  // Pfaff's transformation gives a series of positive terms in t / (1 + t).
  template <Index N, std::floating_point T> CONSTGRAD_DEVICE static T eval(Attributes<N> /*order*/, T t) {
    if (N == 0 && t > 0) return std::atan(std::sqrt(t)) / std::sqrt(t);
    const T ratio = t / (1 + t);
    T term = 1 / static_cast<T>(2 * N + 1);
    for (Index k = 0; k <= N; ++k) term /= 1 + t;
    T sum = term;
    for (Index k = N + 1; term > std::numeric_limits<T>::epsilon() * sum; ++k)
      sum += term *= ratio * static_cast<T>(2 * k) / static_cast<T>(2 * k + 1);
    return sum;
  }
};

}  // namespace detail

template <> struct Gradient<detail::SincSeries> {
  template <Index N> static constexpr auto partials(Attributes<N> /*order*/, auto /*z*/, auto t) {
    return -0.5 * detail::traced<detail::SincSeries, N + 1>(t);
  }
};

template <> struct Gradient<detail::AtanSeries> {
  template <Index N> static constexpr auto partials(Attributes<N> /*order*/, auto /*z*/, auto t) {
    return -(N + 1) * detail::traced<detail::AtanSeries, N + 1>(t);
  }
};

}  // namespace constgrad
