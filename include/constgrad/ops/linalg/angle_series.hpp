// The coefficients of rotation formulas, as smooth functions of a squared length t.
// Each family holds its own derivatives, so no order of derivative divides by the angle or branches on it.
#pragma once
#include <cmath>
#include <constgrad/ops/operators.hpp>

namespace constgrad {
namespace op {

/// Attribute: n. j_n(x) / x^n at x = sqrt(t), for the spherical Bessel function j_n.
/// It is cos(x) for n = -1, and sin(x) / x for n = 0.
struct SincSeries : ElementwiseOp {
  static constexpr std::string_view name = "SincSeries";
  static constexpr bool attributed = true, floating = true;

  template <Index N, std::floating_point T> static T eval(Attributes<N> /*order*/, T t) {
    if (N >= 0 && t < (N == 0 ? T(1e-3) : T(N * N + 1))) return series(N, t);
    const T x = std::sqrt(t);
    if constexpr (N < 0) return std::cos(x);
    T before = N > 0 ? std::cos(x) : 0, value = std::sin(x) / x;
    for (Index n = 0; n < N; ++n) before = std::exchange(value, (static_cast<T>(2 * n + 1) * value - before) / t);
    return value;
  }

 private:
  /// The sum over k of (-t / 2)^k / (k! (2 n + 2 k + 1)!!). The recurrence above would cancel here.
  template <class T> static T series(Index n, T t) {
    T term = 1;
    for (Index k = 1; k <= n; ++k) term /= static_cast<T>(2 * k + 1);
    T sum = term;
    for (Index k = 1; std::abs(term) > std::numeric_limits<T>::epsilon() * std::abs(sum); ++k)
      sum += term *= -t / static_cast<T>(2 * k * (2 * n + 2 * k + 1));
    return sum;
  }
};

/// Attribute: n. The integral of x^(2 n) / (1 + t x^2)^(n + 1) over [0, 1], for t from 0 to about 1.
/// It is atan(x) / x at x = sqrt(t) for n = 0.
struct AtanSeries : ElementwiseOp {
  static constexpr std::string_view name = "AtanSeries";
  static constexpr bool attributed = true, floating = true;

  // Pfaff's transformation gives a series of positive terms in t / (1 + t).
  template <Index N, std::floating_point T> static T eval(Attributes<N> /*order*/, T t) {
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

}  // namespace op

template <> struct Gradient<op::SincSeries> {
  template <Index N> static constexpr auto partials(Attributes<N> /*order*/, auto /*z*/, auto t) {
    return -0.5 * detail::traced<op::SincSeries, N + 1>(t);
  }
};

template <> struct Gradient<op::AtanSeries> {
  template <Index N> static constexpr auto partials(Attributes<N> /*order*/, auto /*z*/, auto t) {
    return -(N + 1) * detail::traced<op::AtanSeries, N + 1>(t);
  }
};

}  // namespace constgrad
