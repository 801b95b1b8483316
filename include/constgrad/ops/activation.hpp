// relu and clip, and their smooth relatives. Those are ops: built from max and abs, they would have a kink at 0.
#pragma once
#include <constgrad/ops/abs.hpp>
#include <constgrad/ops/scalar_op.hpp>

namespace constgrad {
namespace detail {

/// A built-in op on reals whose kernel takes packs.
struct RealOp : ElementwiseOp {
  static constexpr bool steep = false;
  static constexpr bool packed = true, floating = true;
};

/// exp(-|x|), which cannot overflow.
template <Real T> CONSTGRAD_INLINE T decay(T x) { return simd::exp(T(-simd::abs(x))); }

/// z (1 - z) for z = sigmoid(x). That formula cancels as z nears 1, so there it is z^2 exp(-x).
struct SigmoidSlope : RealOp {
  static constexpr std::string_view name = "SigmoidSlope";
  template <Real T> CONSTGRAD_INLINE static T eval(T z, T x) {
    const auto saturated = x > T(3);
    if (!simd::any(saturated)) return z * (1 - z);
    return z * simd::select(saturated, T(z * decay(x)), T(1 - z));
  }
};

/// a - b, but 0 for two equal infinities.
struct Gap : RealOp {
  static constexpr std::string_view name = "Gap";
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return simd::select(a == b, T(0), T(a - b)); }
};

}  // namespace detail

namespace op {

struct Relu : ElementwiseOp {
  static constexpr std::string_view name = "Relu";
  static constexpr detail::Kink kink = detail::Kink::rising;
  static constexpr bool packed = true;
  template <detail::Ordered T> CONSTGRAD_INLINE static constexpr T eval(T x) { return detail::simd::max(x, T(0)); }
};

struct Sigmoid : detail::RealOp {
  static constexpr std::string_view name = "Sigmoid";
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x) {
    const T e = detail::decay(x);
    return detail::simd::select(x > T(0), T(1), e) / (1 + e);
  }
};

struct Softplus : detail::RealOp {
  static constexpr std::string_view name = "Softplus";
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x) {
    return Relu::eval(x) + detail::simd::log1p(detail::decay(x));
  }
};

struct LogAddExp : detail::RealOp {
  static constexpr std::string_view name = "LogAddExp";
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T a, T b) {
    return detail::simd::max(a, b) + detail::simd::log1p(detail::decay(detail::Gap::eval(a, b)));
  }
};

}  // namespace op

namespace detail {
struct Clip {
  constexpr auto operator()(const auto& x, const auto& low, const auto& high) const {
    return traced<op::Min>(traced<op::Max>(x, low), high);
  }
};
}  // namespace detail

inline constexpr Op<op::Relu> relu;
inline constexpr Op<op::Sigmoid> sigmoid;
inline constexpr Op<op::Softplus> softplus;
inline constexpr Op<op::LogAddExp> logaddexp;
/// min(max(x, low), high).
inline constexpr detail::Function<detail::Clip> clip;

CONSTGRAD_DERIVATIVE(op::Relu, detail::masking(sign(z)));
CONSTGRAD_DERIVATIVE(op::Sigmoid, detail::traced<detail::SigmoidSlope>(z, x));
CONSTGRAD_DERIVATIVE(op::Softplus, sigmoid(x));

// 1 - 2 z would cancel near x = 0.
template <> struct Gradient<detail::SigmoidSlope> {
  static constexpr auto partials(auto slope, auto /*z*/, auto x) { return std::tuple{zero, -slope * tanh(0.5 * x)}; }
};
template <> struct Gradient<detail::Gap> : Gradient<op::Sub> {};
template <> struct Gradient<op::LogAddExp> {
  static constexpr auto partials(auto /*z*/, auto a, auto b) {
    const auto gap = detail::traced<detail::Gap>(a, b);
    return std::tuple{sigmoid(gap), sigmoid(-gap)};
  }
};

}  // namespace constgrad
