// The functions of a std::complex of active scalars. The standard library's own take shortcuts on the axes, which lose
// the derivative across them. These are more constrained, and so win the same calls.
#pragma once
#include <array>
#include <constgrad/core/refusals.hpp>
#include <constgrad/eigen/active.hpp>
#include <utility>

namespace constgrad::detail::active {

template <Scalar S> std::complex<S> without_derivative(const Value<std::complex<S>>& value, const std::complex<S>& z) {
  using C = std::complex<S>;
  return active::constant<C>(value) + active::undefined<C>(DynamicMatrix<C>::Constant(1, 1, z));
}

/// f(z), from the value and the slope of f there, where the slope is a multiple of (1 + sign z^2)^power. J. C. P.
/// Miller's recurrence for the power of a series gives the Taylor series, which is exact once it has `depth` terms.
template <Scalar S, class V = Value<std::complex<S>>>
std::complex<S> from_slope(const std::complex<S>& z, const V& value, const V& slope, Plain<S> sign, Plain<S> power) {
  using C = std::complex<S>;
  using P = Plain<S>;
  const V at = active::value_of(z), root = sign > 0 ? V(0, 1) : V(1), base = sign * (at - root) * (at + root);
  if (base == V(0) || !std::isfinite(std::abs(at))) return active::without_derivative(value, z);

  const C step = active::variation(z);
  C sum = active::constant<C>(value), monomial = step;
  V term = slope, before = 0;
  for (int order = 1; order <= depth<S>; ++order) {
    const auto k = static_cast<P>(order);
    sum += active::constant<C>(term / k) * monomial;
    if (order == depth<S>) break;
    monomial *= step;
    const V next = sign * ((power - k + 1) * P(2) * at * term + (2 * power - k + 2) * before) / (k * base);
    before = std::exchange(term, next);
  }
  return sum;
}

/// 1 / (sqrt(1 - z) sqrt(1 + z)), on the side of the cut that the sign of a zero gives.
template <std::floating_point P> std::complex<P> arcsine_slope(P x, P y) {
  return P(1) / std::sqrt(std::complex(1 - x, -y)) / std::sqrt(std::complex(1 + x, y));
}

namespace complex_functions {

template <Scalar S> S abs(const std::complex<S>& z) {
  using std::hypot;
  return hypot(z.real(), z.imag());
}

/// Kahan's formula, with signs in place of `abs`. At the origin the derivatives are NaN.
template <Scalar S> std::complex<S> sqrt(const std::complex<S>& z) {
  using std::hypot, std::sqrt;
  const S x = z.real(), y = z.imag();
  if (x == 0 && y == 0) return active::without_derivative(0, z);
  if (x >= 0) {
    const S real = sqrt(0.5 * hypot(x, y) + 0.5 * x);
    return {real, y / (2 * real)};
  }
  const S imaginary = (std::signbit(active::value_of(y)) ? -1 : 1) * sqrt(0.5 * hypot(x, y) - 0.5 * x);
  return {y / (2 * imaginary), imaginary};
}

template <Scalar S> std::complex<S> log(const std::complex<S>& z) {
  using std::atan2, std::log;
  return {log(complex_functions::abs(z)), atan2(z.imag(), z.real())};
}
template <Scalar S> std::complex<S> log10(const std::complex<S>& z) {
  return complex_functions::log(z) / S(std::log(Plain<S>(10)));
}

/// At a base of zero only a constant whole exponent has derivatives in that base.
template <Scalar S> std::complex<S> pow(const std::complex<S>& z, const std::complex<S>& exponent) {
  using V = Value<std::complex<S>>;
  using std::atan2, std::cos, std::exp, std::log, std::pow, std::sin;
  const V power = active::value_of(exponent);
  if (active::value_of(z) == V(0)) {
    const Plain<S> whole = std::floor(power.real());
    // Past `depth`, every derivative of the power is zero.
    if (active::is_constant(exponent) && power == V(whole) && whole >= 0)
      return std::pow(z, static_cast<int>(std::min<Plain<S>>(whole, depth<S> + 1)));
    if (power.real() > 0) return active::without_derivative(0, z);
    return active::without_derivative(std::pow(V(0), power), z + exponent);
  }
  const S radius = complex_functions::abs(z), turn = atan2(z.imag(), z.real());
  S length = pow(radius, exponent.real()), angle = exponent.real() * turn;
  if (!active::is_constant_zero(exponent.imag())) {
    length *= exp(-exponent.imag() * turn);
    angle += exponent.imag() * log(radius);
  }
  return {length * cos(angle), length * sin(angle)};
}
template <Scalar S> std::complex<S> pow(const std::complex<S>& z, const S& exponent) {
  return complex_functions::pow(z, std::complex<S>(exponent));
}
template <Scalar S> std::complex<S> pow(const S& x, const std::complex<S>& exponent) {
  return complex_functions::pow(std::complex<S>(x), exponent);
}
/// Without this, the exponent would be converted to an int.
template <Scalar S, std::floating_point P> std::complex<S> pow(const std::complex<S>& z, P exponent) {
  return complex_functions::pow(z, std::complex<S>(S(static_cast<Plain<S>>(exponent))));
}

template <Scalar S> std::complex<S> asin(const std::complex<S>& z) {
  const auto at = active::value_of(z);
  return active::from_slope(z, std::asin(at), active::arcsine_slope(at.real(), at.imag()), -1, -0.5);
}
template <Scalar S> std::complex<S> acos(const std::complex<S>& z) {
  const auto at = active::value_of(z);
  return active::from_slope(z, std::acos(at), -active::arcsine_slope(at.real(), at.imag()), -1, -0.5);
}
template <Scalar S> std::complex<S> asinh(const std::complex<S>& z) {
  const auto at = active::value_of(z);
  return active::from_slope(z, std::asinh(at), active::arcsine_slope(-at.imag(), at.real()), 1, -0.5);
}
template <Scalar S> std::complex<S> acosh(const std::complex<S>& z) {
  const auto at = active::value_of(z);
  constexpr Plain<S> one = 1;
  return active::from_slope(z, std::acosh(at), one / std::sqrt(at - one) / std::sqrt(at + one), -1, -0.5);
}
template <Scalar S> std::complex<S> atan(const std::complex<S>& z) {
  const Value<std::complex<S>> at = active::value_of(z), i(0, 1);
  return active::from_slope(z, std::atan(at), Plain<S>(1) / (at - i) / (at + i), 1, -1);
}
template <Scalar S> std::complex<S> atanh(const std::complex<S>& z) {
  const auto at = active::value_of(z);
  constexpr Plain<S> one = 1;
  return active::from_slope(z, std::atanh(at), one / (one - at) / (one + at), -1, -1);
}

}  // namespace complex_functions
}  // namespace constgrad::detail::active

// Generic code calls these by their qualified names too.
namespace std {

// Such a call in an earlier header sees only the library's own function. libstdc++'s then makes an unqualified call of
// a helper, and so finds these.
#ifdef __GLIBCXX__
#define CONSTGRAD_COMPLEX_NAME(name)                                                          \
  using constgrad::detail::active::complex_functions::name;                                   \
  template <constgrad::detail::active::Scalar S> auto __complex_##name(const complex<S>& z) { \
    return constgrad::detail::active::complex_functions::name(z);                             \
  }

template <constgrad::detail::active::Scalar S>
complex<S> __complex_pow(const complex<S>& z, const complex<S>& exponent) {
  return constgrad::detail::active::complex_functions::pow(z, exponent);
}

/// The library's pow with a real exponent has its shortcut in its own body. This call is all that betrays it.
template <constgrad::detail::active::Scalar S> complex<S> __complex_log(const complex<S>& z) {
  constgrad::detail::EarlierComplexCall<S>::say();
  return z;
}
#else
#define CONSTGRAD_COMPLEX_NAME(name) using constgrad::detail::active::complex_functions::name;
#endif

CONSTGRAD_COMPLEX_NAME(abs)
CONSTGRAD_COMPLEX_NAME(acos)
CONSTGRAD_COMPLEX_NAME(acosh)
CONSTGRAD_COMPLEX_NAME(asin)
CONSTGRAD_COMPLEX_NAME(asinh)
CONSTGRAD_COMPLEX_NAME(atan)
CONSTGRAD_COMPLEX_NAME(atanh)
CONSTGRAD_COMPLEX_NAME(sqrt)
#undef CONSTGRAD_COMPLEX_NAME

using constgrad::detail::active::complex_functions::log;
using constgrad::detail::active::complex_functions::log10;
using constgrad::detail::active::complex_functions::pow;

}  // namespace std
