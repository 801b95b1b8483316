#pragma once
// The functions of math.hpp for real and complex scalars.
#include <cmath>
#include <complex>
#include <concepts>
#include <constgrad/core/constant_math.hpp>
#include <constgrad/core/simd/scalar.hpp>
#include <type_traits>

namespace constgrad::detail::simd {

template <std::floating_point T> CONSTGRAD_INLINE constexpr T sqrt(T x) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::sqrt(x)) : std::sqrt(x);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr T exp(T x) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::exp(x)) : std::exp(x);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr T log(T x) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::log(x)) : std::log(x);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr T sin(T x) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::sin(x)) : std::sin(x);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr T cos(T x) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::cos(x)) : std::cos(x);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr T pow(T x, T y) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::pow(x, y)) : std::pow(x, y);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr Two<T> sincos(T x) {
#if defined(__GLIBC__) && defined(__clang__) && defined(_GNU_SOURCE)  // only GCC joins the two calls by itself
  if constexpr (std::same_as<T, double> || std::same_as<T, float>) {
    if (!CONSTGRAD_WHILE_COMPILING) {
      Two<T> both{};
      if constexpr (std::same_as<T, double>) ::sincos(x, &both.first, &both.second);
      if constexpr (std::same_as<T, float>) ::sincosf(x, &both.first, &both.second);
      return both;
    }
  }
#endif
  return {sin(x), cos(x)};
}
template <std::floating_point T> CONSTGRAD_INLINE T tanh(T x) { return std::tanh(x); }
template <std::floating_point T> CONSTGRAD_INLINE T tan(T x) { return std::tan(x); }
template <std::floating_point T> CONSTGRAD_INLINE T sinh(T x) { return std::sinh(x); }
template <std::floating_point T> CONSTGRAD_INLINE T cosh(T x) { return std::cosh(x); }
template <std::floating_point T> CONSTGRAD_INLINE T atan(T x) { return std::atan(x); }
template <std::floating_point T> CONSTGRAD_INLINE T atan2(T y, T x) { return std::atan2(y, x); }
template <std::floating_point T> CONSTGRAD_INLINE T hypot(T x, T y) { return std::hypot(x, y); }
template <std::floating_point T> CONSTGRAD_INLINE T erf(T x) { return std::erf(x); }
template <std::floating_point T> CONSTGRAD_INLINE T log1p(T x) { return std::log1p(x); }
template <std::floating_point T> CONSTGRAD_INLINE T expm1(T x) { return std::expm1(x); }

// With the parameters of their namesakes in std and a constraint, these win when argument-dependent lookup finds both.
template <std::floating_point T> std::complex<T> sqrt(const std::complex<T>& z) { return std::sqrt(z); }
template <std::floating_point T> std::complex<T> exp(const std::complex<T>& z) { return std::exp(z); }
template <std::floating_point T> std::complex<T> log(const std::complex<T>& z) { return std::log(z); }
template <std::floating_point T> std::complex<T> sin(const std::complex<T>& z) { return std::sin(z); }
template <std::floating_point T> std::complex<T> cos(const std::complex<T>& z) { return std::cos(z); }
template <std::floating_point T> std::complex<T> tan(const std::complex<T>& z) { return std::tan(z); }
template <std::floating_point T> std::complex<T> sinh(const std::complex<T>& z) { return std::sinh(z); }
template <std::floating_point T> std::complex<T> cosh(const std::complex<T>& z) { return std::cosh(z); }
template <std::floating_point T> std::complex<T> atan(const std::complex<T>& z) { return std::atan(z); }
template <std::floating_point T> std::complex<T> tanh(const std::complex<T>& z) { return std::tanh(z); }

template <std::floating_point T> Two<std::complex<T>> sincos(const std::complex<T>& z) {
  return {std::sin(z), std::cos(z)};
}

/// x^0 = 1 for every x, and 0^y = 0 for Re y > 0. Small whole exponents multiply, so that i^2 is exactly -1.
template <std::floating_point T> std::complex<T> pow(const std::complex<T>& x, const std::complex<T>& y) {
  if (y == T(0)) return T(1);
  if (x == T(0) && y.real() > 0) return T(0);
  if (y.imag() == 0 && abs(y.real()) <= 64 && floor(y.real()) == y.real()) {
    std::complex<T> base = x;
    int n = static_cast<int>(abs(y.real()));
    for (; n % 2 == 0; n /= 2) base *= base;
    std::complex<T> result = base;
    while ((n /= 2) != 0) {
      base *= base;
      if (n % 2 != 0) result *= base;
    }
    // A product that overflowed may hold inf - inf, and its reciprocal may well be in range.
    if (isfinite(result)) return y.real() > 0 ? result : T(1) / result;
  }
  return std::pow(x, y);
}

/// log |1 + z| = log1p(a (2 + a) + b^2) / 2, for z = a + ib.
template <std::floating_point T> std::complex<T> log1p(const std::complex<T>& z) {
  const T a = z.real(), b = z.imag();
  if (!(abs(a) < T(0.5) && abs(b) < 1)) return std::log(std::complex<T>(1 + a, b));
  return {std::log1p(a * (2 + a) + b * b) / 2, std::atan2(b, 1 + a)};
}

/// exp(a) cos b - 1 = expm1(a) cos b - 2 sin^2(b / 2), for z = a + ib.
template <std::floating_point T> std::complex<T> expm1(const std::complex<T>& z) {
  const T a = z.real(), b = z.imag();
  if (!(abs(a) < 1)) return std::exp(z) - T(1);
  const T half_sine = std::sin(b / 2);
  return {std::expm1(a) * std::cos(b) - 2 * half_sine * half_sine, std::exp(a) * std::sin(b)};
}

}  // namespace constgrad::detail::simd
