// The roots and powers of a std::complex of active scalars. The standard library's own take a shortcut on an axis,
// which loses the derivative across that axis. These are more constrained, and so win the same calls.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace constgrad::detail::active::complex_functions {

/// Kahan's formula, with signs in place of `abs`. At the origin the derivatives are NaN.
template <Scalar S> std::complex<S> sqrt(const std::complex<S>& z) {
  using std::hypot, std::sqrt;
  const S x = z.real(), y = z.imag();
  if (x == 0 && y == 0) return active::undefined<std::complex<S>>(DynamicMatrix<std::complex<S>>::Constant(1, 1, z));
  if (x >= 0) {
    const S real = sqrt(0.5 * hypot(x, y) + 0.5 * x);
    return {real, y / (2 * real)};
  }
  const S imaginary = (std::signbit(active::value_of(y)) ? -1 : 1) * sqrt(0.5 * hypot(x, y) - 0.5 * x);
  return {y / (2 * imaginary), imaginary};
}

template <Scalar S> std::complex<S> pow(const std::complex<S>& z, const S& exponent) {
  using std::atan2, std::cos, std::hypot, std::pow, std::sin;
  if (z.real() == 0 && z.imag() == 0) {
    const auto unknown = active::undefined<std::complex<S>>(DynamicMatrix<std::complex<S>>::Constant(1, 1, z));
    return unknown + pow(S(0), exponent);
  }
  const S length = pow(hypot(z.real(), z.imag()), exponent), angle = exponent * atan2(z.imag(), z.real());
  return {length * cos(angle), length * sin(angle)};
}

}  // namespace constgrad::detail::active::complex_functions

// Generic code calls these by their qualified names too.
namespace std {
using constgrad::detail::active::complex_functions::pow;
using constgrad::detail::active::complex_functions::sqrt;
}  // namespace std
