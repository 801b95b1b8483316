#pragma once
// The functions of pack.hpp for plain numbers, so that one kernel serves packs, scalars and constant folding.
#include <cmath>
#include <complex>
#include <concepts>
#include <constgrad/core/config.hpp>
#include <constgrad/core/constant_math.hpp>
#include <limits>
#include <type_traits>

namespace constgrad::detail::simd {

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

/// Unlike a std::pair, it is built without a call.
template <class T> struct Two {
  T first, second;
};

template <std::copyable T> CONSTGRAD_INLINE constexpr T select(bool condition, T a, T b) { return condition ? a : b; }
CONSTGRAD_INLINE constexpr bool any(bool condition) { return condition; }
CONSTGRAD_INLINE constexpr bool all(bool condition) { return condition; }

template <Arithmetic T> CONSTGRAD_INLINE constexpr T sum(T x) { return x; }
template <std::floating_point T> CONSTGRAD_INLINE constexpr std::complex<T> sum(std::complex<T> z) { return z; }

template <Arithmetic T> CONSTGRAD_INLINE constexpr bool isnan(T x) {
  if constexpr (std::integral<T>)
    return false;
  else
    return x != x;
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr bool isnan(std::complex<T> z) {
  return isnan(z.real()) || isnan(z.imag());
}

template <std::floating_point T> CONSTGRAD_INLINE constexpr bool unordered(T a, T b) { return a != a || b != b; }

template <Arithmetic T> CONSTGRAD_INLINE constexpr bool isfinite(T x) {
  if constexpr (std::integral<T>)
    return true;
  else
    return __builtin_isfinite(x);
}
template <std::floating_point T> CONSTGRAD_INLINE constexpr bool isfinite(std::complex<T> z) {
  return isfinite(z.real()) && isfinite(z.imag());
}

// The builtins are constant expressions, which <cmath> is only from C++23.
template <Arithmetic T> CONSTGRAD_INLINE constexpr T copysign(T magnitude, T sign) {
  if constexpr (std::is_unsigned_v<T>)
    return magnitude;
  else if constexpr (std::integral<T>)
    return (magnitude < 0) == (sign < 0) ? magnitude : static_cast<T>(-magnitude);
  else if constexpr (std::same_as<T, float>)
    return __builtin_copysignf(magnitude, sign);
  else if constexpr (std::same_as<T, double>)
    return __builtin_copysign(magnitude, sign);
  else
    return __builtin_copysignl(magnitude, sign);
}

template <Arithmetic T> CONSTGRAD_INLINE constexpr T abs(T x) { return copysign(x, T{1}); }
/// A CUDA kernel has no std::isnormal.
template <std::floating_point T> CONSTGRAD_INLINE constexpr bool isnormal(T x) {
  return abs(x) >= std::numeric_limits<T>::min() && abs(x) <= std::numeric_limits<T>::max();
}
// With the parameters of std::abs and a constraint, this wins when argument-dependent lookup finds both.
template <std::floating_point T> constexpr T abs(const std::complex<T>& z) {
  return CONSTGRAD_WHILE_COMPILING ? constant::narrow<T>(constant::hypot(z.real(), z.imag())) : std::abs(z);
}

/// A NaN operand gives NaN, and a tie gives b.
template <Arithmetic T> CONSTGRAD_INLINE constexpr T min(T a, T b) { return isnan(a) || a < b ? a : b; }
template <Arithmetic T> CONSTGRAD_INLINE constexpr T max(T a, T b) { return isnan(a) || a > b ? a : b; }

template <Arithmetic T> CONSTGRAD_INLINE constexpr T floor(T x) {
  if constexpr (std::integral<T>)
    return x;
  else
    return CONSTGRAD_WHILE_COMPILING ? static_cast<T>(constant::floor(x)) : std::floor(x);
}

template <Arithmetic T> CONSTGRAD_INLINE constexpr T ceil(T x) {
  if constexpr (std::integral<T>)
    return x;
  else
    return CONSTGRAD_WHILE_COMPILING ? static_cast<T>(-constant::floor(-x)) : std::ceil(x);
}

template <Arithmetic T> CONSTGRAD_INLINE constexpr T round(T x) {
  if constexpr (std::integral<T>)
    return x;
  else
    return CONSTGRAD_WHILE_COMPILING ? static_cast<T>(constant::round(x)) : std::round(x);
}

}  // namespace constgrad::detail::simd
