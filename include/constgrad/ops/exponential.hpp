// Roots, and the other exponentials and logarithms.
#pragma once
#include <constgrad/ops/scalar_op.hpp>
#include <numbers>

namespace constgrad {

CONSTGRAD_SIMD_FUNCTION(Expm1, expm1, true);
CONSTGRAD_SIMD_FUNCTION(Log1p, log1p, true);
CONSTGRAD_STD_FUNCTION(Log10, log10, Inexact);
CONSTGRAD_STD_FUNCTION(Cbrt, cbrt, Real);

namespace op {

struct Exp2 : ElementwiseOp {
  static constexpr std::string_view name = "Exp2";
  static constexpr bool floating = true, holomorphic = true, packed = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T x) { return std::exp2(x); }
  template <class T, int W> CONSTGRAD_INLINE static detail::simd::Pack<T, W> eval(detail::simd::Pack<T, W> x) {
    return detail::simd::exp2(x);
  }
  template <class T> CONSTGRAD_DEVICE static std::complex<T> eval(std::complex<T> x) {
    return std::exp(x * std::numbers::ln2_v<T>);
  }
};

struct Log2 : ElementwiseOp {
  static constexpr std::string_view name = "Log2";
  static constexpr bool floating = true, holomorphic = true, packed = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T x) { return std::log2(x); }
  template <class T, int W> CONSTGRAD_INLINE static detail::simd::Pack<T, W> eval(detail::simd::Pack<T, W> x) {
    return detail::simd::log2(x);
  }
  template <class T> CONSTGRAD_DEVICE static std::complex<T> eval(std::complex<T> x) {
    return std::log(x) / std::numbers::ln2_v<T>;
  }
};

struct Rsqrt : detail::AnalyticOp {
  static constexpr std::string_view name = "Rsqrt";
  static constexpr bool floating = true;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x) { return T(1) / detail::simd::sqrt(x); }
};

}  // namespace op

namespace detail {

/// Runs Fn on operands of one floating dtype, so that no step of it works in integers or misses a complex branch.
template <class Fn> struct Widened {
  template <class... X> constexpr auto operator()(const X&... x) const {
    constexpr DType dtype = working_dtype<op::Exp, ElementOf<X>...>();
    if constexpr (dtype == no_dtype) {
      return refuse<MixedPrecision<Fn, ElementOf<X>...>>();
    } else {
      return Fn{}(Expr<TypeOf<dtype>, StaticShapeOf<X>>(x)...);
    }
  }
};

struct Reciprocal {
  constexpr auto operator()(const auto& x) const { return constgrad::div(1, x); }
};
struct DivNoNan {
  constexpr auto operator()(const auto& x, const auto& y) const {
    return where(not_equal(y, 0), constgrad::div(x, y), 0);
  }
};

}  // namespace detail

inline constexpr Op<op::Exp2> exp2;
inline constexpr Op<op::Log2> log2;
inline constexpr Op<op::Rsqrt> rsqrt;
inline constexpr detail::Function<detail::Widened<detail::Reciprocal>> reciprocal;
/// x / y, but 0 wherever y is.
inline constexpr detail::Function<detail::Widened<detail::DivNoNan>> div_no_nan;

// z + 1 would cancel for a very negative x.
CONSTGRAD_DERIVATIVE(op::Expm1, exp(x));
CONSTGRAD_DERIVATIVE(op::Log1p, 1 / (1 + x));
CONSTGRAD_DERIVATIVE(op::Exp2, mul(std::numbers::ln2_v<long double>, z));
CONSTGRAD_DERIVATIVE(op::Log2, std::numbers::log2e_v<long double> / x);
CONSTGRAD_DERIVATIVE(op::Log10, std::numbers::log10e_v<long double> / x);
CONSTGRAD_DERIVATIVE(op::Cbrt, square(1 / z) / 3);
CONSTGRAD_DERIVATIVE(op::Rsqrt, detail::two_factors(square(z), -0.5 * z));

}  // namespace constgrad
