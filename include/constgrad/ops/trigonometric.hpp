// tan, sinh, cosh, the inverse circular and hyperbolic functions, and sinc.
// The slope of each inverse is an op, since its formula, differentiated as written, cancels at 0 or overflows.
#pragma once
#include <constgrad/ops/complex.hpp>
#include <constgrad/ops/scalar_op.hpp>

namespace constgrad {

CONSTGRAD_SIMD_FUNCTION(Tan, tan, true);
CONSTGRAD_SIMD_FUNCTION(Sinh, sinh, true);
CONSTGRAD_SIMD_FUNCTION(Cosh, cosh, true);
CONSTGRAD_STD_FUNCTION(Asin, asin, Inexact);
CONSTGRAD_STD_FUNCTION(Acos, acos, Inexact);
CONSTGRAD_SIMD_FUNCTION(Atan, atan, false);
CONSTGRAD_STD_FUNCTION(Asinh, asinh, Inexact);
CONSTGRAD_STD_FUNCTION(Acosh, acosh, Inexact);
CONSTGRAD_STD_FUNCTION(Atanh, atanh, Inexact);

namespace detail {

/// sqrt(x + shift). On a branch cut the sign of a zero imaginary part tells the side, and a complex sum would lose it.
template <Inexact T> CONSTGRAD_DEVICE T shifted_root(T x, RealOf<T> shift) { return std::sqrt(x + shift); }

CONSTGRAD_SCALAR_OP(AsinSlope, Inexact, T(1) / (shifted_root(-x, 1) * shifted_root(x, 1)));
CONSTGRAD_SCALAR_OP(AcoshSlope, Inexact, T(1) / (shifted_root(x, -1) * shifted_root(x, 1)));
CONSTGRAD_SCALAR_OP(AtanhSlope, Inexact, T(1) / (T(1) - x) / (T(1) + x));

struct AsinhSlope : ElementwiseOp {
  static constexpr std::string_view name = "AsinhSlope";
  static constexpr bool steep = false;
  static constexpr bool holomorphic = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T x) { return 1 / std::hypot(T(1), x); }
  template <Complex T> CONSTGRAD_DEVICE static T eval(T x) { return AsinSlope::eval(T(-x.imag(), x.real())); }
};

struct AtanSlope : AnalyticOp {
  static constexpr std::string_view name = "AtanSlope";
  static constexpr bool steep = false;
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T x) { return 1 / (1 + x * x); }
  template <Complex T> CONSTGRAD_DEVICE static T eval(T x) { return AtanhSlope::eval(T(-x.imag(), x.real())); }
};

}  // namespace detail

namespace op {

/// Attribute: n. The n-th derivative s(n) of sin(x) / x.
struct Sinc : ElementwiseOp {
  static constexpr std::string_view name = "Sinc";
  static constexpr bool steep = false;
  static constexpr bool attributed = true, floating = true, holomorphic = true, packed = true;

  // x s(n) + n s(n - 1) is the n-th derivative of sin. That recurrence cancels where |x| < n.
  template <Index N, detail::Inexact T>
    requires Scalar<T>
  CONSTGRAD_DEVICE static T eval(Attributes<N> /*order*/, T x) {
    if (std::abs(x) <= N) return series<N>(x);
    if (std::isinf(std::real(x)) && std::imag(x) == 0) return T(0);
    const T sine = std::sin(x), cosine = N > 0 ? std::cos(x) : T(0), turns[] = {sine, cosine, -sine, -cosine};
    T s = sine / x;
    for (int n = 1; n <= N; ++n) s = (turns[n % 4] - static_cast<detail::RealOf<T>>(n) * s) / x;
    return s;
  }

  template <Index N, class T, int W>
  CONSTGRAD_INLINE static detail::simd::Pack<T, W> eval(Attributes<N> /*order*/, detail::simd::Pack<T, W> x) {
    namespace simd = detail::simd;
    using P = simd::Pack<T, W>;
    const auto [sine, cosine] = simd::sincos(x);
    const P turns[] = {sine, cosine, -sine, -cosine};
    P s = sine / x;
    for (int n = 1; n <= N; ++n) s = (turns[n % 4] - static_cast<T>(n) * s) / x;
    s = simd::select(simd::abs(x) == simd::infinity<T>, P(0), s);
    const auto is_near = simd::abs(x) <= T(N);
    if (!simd::any(is_near)) return s;
    return simd::select(is_near, fixed_series<N>(x, detail::Count<series_terms<N, T>()>{}), s);
  }

 private:
  /// How many terms of the series reach rounding for |x| <= N.
  template <Index N, class T> static constexpr int series_terms() {
    int terms = 0;
    long double bound = 1;
    for (int m = N % 2; bound > std::numeric_limits<T>::epsilon() / 16; m += 2, ++terms)
      bound *= 1.0L * N * N / ((m + 1) * (m + 2));
    return terms;
  }

  static constexpr long double coefficient(Index n, int term) {
    long double c = ((n + 1) / 2 + term) % 2 == 0 ? 1 : -1;
    const Index m = n % 2 + Index{2} * term;
    for (Index k = 2; k <= m; ++k) c /= static_cast<long double>(k);
    return c / static_cast<long double>(m + n + 1);
  }

  template <Index N, class P, int... K> CONSTGRAD_INLINE static P fixed_series(P x, detail::Ints<K...> /*terms*/) {
    using T = typename P::Scalar;
    constexpr T falling[] = {static_cast<T>(coefficient(N, int{sizeof...(K)} - 1 - K))...};
    P sum = 0;
    ((sum = K == 0 ? P(falling[0]) : sum * (x * x) + falling[K]), ...);
    return N % 2 == 0 ? sum : sum * x;
  }

  /// The sum of (-1)^((m + n) / 2) x^m / (m! (m + n + 1)), over the m of the parity of n.
  template <Index N, class T> CONSTGRAD_DEVICE static T series(T x) {
    using R = detail::RealOf<T>;
    T power = ((N + 1) / 2 % 2 == 0 ? R(1) : R(-1)) * (N % 2 == 0 ? T(1) : x), sum = 0;
    for (R m = N % 2; sum + power != sum; m += 2) {
      sum += power / (m + N + 1);
      power *= -x * x / ((m + 1) * (m + 2));
    }
    return sum;
  }
};

}  // namespace op

/// sin(x) / x, with no factor of pi.
inline constexpr Op<op::Sinc, 0> sinc;

template <> struct Gradient<op::Tan> {
  template <class X> static constexpr auto partials(X z, [[maybe_unused]] X x) {
    // 1 + z^2 cancels far from the real axis.
    if constexpr (detail::is_complex_v<detail::ElementOf<X>>) {
      return detail::traced<detail::TanhSlope>(complex(-imag(z), real(z)), complex(-imag(x), real(x)));
    } else {
      return 1 + square(z);
    }
  }
};
CONSTGRAD_DERIVATIVE(op::Sinh, cosh(x));
CONSTGRAD_DERIVATIVE(op::Cosh, sinh(x));
CONSTGRAD_DERIVATIVE(op::Asin, detail::traced<detail::AsinSlope>(x));
CONSTGRAD_DERIVATIVE(op::Acos, -detail::traced<detail::AsinSlope>(x));
CONSTGRAD_DERIVATIVE(op::Atan, detail::traced<detail::AtanSlope>(x));
CONSTGRAD_DERIVATIVE(op::Asinh, detail::traced<detail::AsinhSlope>(x));
CONSTGRAD_DERIVATIVE(op::Acosh, detail::traced<detail::AcoshSlope>(x));
CONSTGRAD_DERIVATIVE(op::Atanh, detail::traced<detail::AtanhSlope>(x));

// x z is bounded, so it is formed first. At an infinite x, z is 0, and so is its derivative. At a large x the inner
// factor is of the order of 1 / x, and stays in range where the whole partial would underflow.
CONSTGRAD_DERIVATIVE(detail::AsinSlope, detail::two_factors(z*(x* z), z));
CONSTGRAD_DERIVATIVE(detail::AsinhSlope, detail::two_factors(z* mul_no_nan(x, z), -z));
CONSTGRAD_DERIVATIVE(detail::AcoshSlope, detail::two_factors(z* mul_no_nan(x, z), -z));
CONSTGRAD_DERIVATIVE(detail::AtanSlope, detail::two_factors(mul_no_nan(x, z), -2 * z));
CONSTGRAD_DERIVATIVE(detail::AtanhSlope, detail::two_factors(x* z, 2 * z));

template <> struct Gradient<op::Sinc> {
  template <Index N> static constexpr auto partials(Attributes<N> /*order*/, auto /*z*/, auto x) {
    return detail::traced<op::Sinc, N + 1>(x);
  }
};

}  // namespace constgrad
