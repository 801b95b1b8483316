// std::numeric_limits and Eigen::NumTraits of a handle: those of its dtype, with each number as a scalar handle.
// Without them, the primary templates would compile and give zeros.
#pragma once
#include <constgrad/trace/expr.hpp>
#include <limits>

namespace constgrad::detail {

/// The standard library passes a const handle on to the plain one by itself.
template <class X>
concept PlainHandle = Handle<X> && std::same_as<X, std::remove_cv_t<X>>;

/// The numbers that a handle stands for. A refused one has no dtype, and takes any in silence.
template <Handle H> using NumberOf = std::conditional_t<IsRefused<H>, double, Stored<ElementOf<H>>>;

constexpr long double power_of_two(int exponent) {
  long double power = 1;
  for (int i = 0; i < exponent; ++i) power *= 2;
  for (int i = 0; i > exponent; --i) power /= 2;
  return power;
}

/// The limits of the real or integer T, as literals. Eigen's own for half and bfloat16 are not constant expressions.
template <class T> struct LiteralLimits : std::numeric_limits<T> {};
template <class T>
  requires(is_half(dtype_of<T>))
struct LiteralLimits<T> : std::numeric_limits<float> {
  using Format = std::numeric_limits<T>;
  static constexpr long double epsilon() { return power_of_two(1 - Format::digits); }
  static constexpr long double min() { return power_of_two(Format::min_exponent - 1); }
  static constexpr long double denorm_min() { return min() * epsilon(); }
  static constexpr long double max() { return (2 - epsilon()) * power_of_two(Format::max_exponent - 1); }
  static constexpr long double lowest() { return -max(); }
};

/// Eigen's default tolerance of `isApprox`, whose own function is not a constant expression for every dtype.
constexpr long double dummy_precision(DType real) {
  if (!is_floating(real)) return 0;
  if (real == dtype_of<Eigen::half>) return 1e-2L;
  if (real == dtype_of<Eigen::bfloat16>) return 5e-2L;
  return real == dtype_of<float> ? 1e-5L : real == dtype_of<double> ? 1e-12L : 1e-15L;
}

}  // namespace constgrad::detail

// std::complex has no limits, and so neither has its handle.
template <constgrad::detail::PlainHandle H>
  requires(!constgrad::detail::is_complex_v<constgrad::detail::ElementOf<H>>)
class std::numeric_limits<H> : public std::numeric_limits<constgrad::detail::NumberOf<H>> {
  using Limit = constgrad::detail::LiteralLimits<constgrad::detail::NumberOf<H>>;
  using Entry = constgrad::detail::Expr<constgrad::detail::ElementOf<H>, constgrad::detail::ScalarShape>;

 public:
  static constexpr Entry min() { return Limit::min(); }
  static constexpr Entry max() { return Limit::max(); }
  static constexpr Entry lowest() { return Limit::lowest(); }
  static constexpr Entry epsilon() { return Limit::epsilon(); }
  static constexpr Entry round_error() { return Limit::round_error(); }
  static constexpr Entry infinity() { return Limit::infinity(); }
  static constexpr Entry quiet_NaN() { return Limit::quiet_NaN(); }
  static constexpr Entry signaling_NaN() { return Limit::quiet_NaN(); }
  static constexpr Entry denorm_min() { return Limit::denorm_min(); }
};

template <constgrad::detail::PlainHandle H>
struct Eigen::NumTraits<H> : Eigen::NumTraits<constgrad::detail::NumberOf<H>> {
 private:
  template <class T> using Entry = constgrad::detail::Expr<T, constgrad::detail::ScalarShape>;
  using Element = constgrad::detail::ElementOf<H>;

 public:
  using Real = Entry<constgrad::detail::RealOf<Element>>;
  using NonInteger = std::conditional_t<std::is_integral_v<Element>, Entry<double>, Entry<Element>>;
  using Nested = H;
  using Literal = H;

  static constexpr Real epsilon() { return std::numeric_limits<Real>::epsilon(); }
  static constexpr Real highest() { return std::numeric_limits<Real>::max(); }
  static constexpr Real lowest() { return std::numeric_limits<Real>::lowest(); }
  static constexpr Real infinity() { return std::numeric_limits<Real>::infinity(); }
  static constexpr Real quiet_NaN() { return std::numeric_limits<Real>::quiet_NaN(); }
  static constexpr Real dummy_precision() {
    using Number = constgrad::detail::NumberOf<Real>;
    constexpr long double tolerance = constgrad::detail::dummy_precision(constgrad::detail::dtype_of<Number>);
    return static_cast<constgrad::detail::Computed<Number>>(tolerance);
  }
};
