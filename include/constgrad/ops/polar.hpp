// The length and the angle of a point, without forming squares that overflow or underflow.
#pragma once
#include <cmath>
#include <constgrad/ops/abs.hpp>

namespace constgrad {
namespace op {

struct Hypot : ElementwiseOp, detail::MagnitudeOp {
  static constexpr std::string_view name = "Hypot";
  static constexpr bool steep = false;
  static constexpr bool floating = true, packed = true;
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x, T y) { return detail::simd::hypot(x, y); }
  // libstdc++'s own gives NaN for an infinite operand.
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x, T y, T z) { return eval(eval(x, y), z); }

  static constexpr int square(detail::Builder& builder, int id) {
    int sum = builder.emit<Square>(builder.input(id, 0));
    for (int k = 1; k < builder.nodes[id].arity; ++k)
      sum = builder.emit<Add>(sum, builder.emit<Square>(builder.input(id, k)));
    return sum;
  }
};

struct Atan2 : ElementwiseOp {
  static constexpr std::string_view name = "Atan2";
  static constexpr bool floating = true, packed = true;
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T y, T x) { return detail::simd::atan2(y, x); }
};

}  // namespace op

namespace detail {

/// x / z, given z = hypot(x, y). Its derivatives go straight to x and y, since through z they would cancel.
/// Attribute: what it is at the origin.
struct HypotSlope : ElementwiseOp {
  static constexpr std::string_view name = "HypotSlope";
  static constexpr bool attributed = true, packed = true, holds_norm_slope = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(auto at_origin, T z, T x, T y) {
    if (!std::isinf(z)) return z == 0 ? slope_at_origin<T>(at_origin) : x / z;
    return std::isinf(x) && std::isfinite(y) ? std::copysign(T(1), x) : x / 2 / std::hypot(x / 2, y / 2);
  }
  template <class T, int W, class P = simd::Pack<T, W>>
  CONSTGRAD_INLINE static P eval(auto at_origin, simd::Pack<T, W> z, simd::Pack<T, W> x, simd::Pack<T, W> y) {
    const auto one = [at_origin](auto... entry) { return eval(at_origin, entry...); };
    return simd::mended(simd::select(z == 0, slope_at_origin<P>(at_origin), x / z), simd::isfinite(z), one, z, x, y);
  }
};

constexpr auto hypot_slope(const auto& z, const auto& x, const auto& y) {
  return traced<HypotSlope, zero_at_origin>(z, x, y);
}

/// a / (a^2 + b^2).
struct Atan2Slope : ElementwiseOp {
  static constexpr std::string_view name = "Atan2Slope";
  static constexpr bool packed = true;
  template <class T, int W> CONSTGRAD_INLINE static simd::Pack<T, W> eval(simd::Pack<T, W> a, simd::Pack<T, W> b) {
    return simd::mended(a / (a * a + b * b), simd::is_moderate(a, b), [](T x, T y) { return eval(x, y); }, a, b);
  }
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T a, T b) {
    const T squares = a * a + b * b;
    if (simd::isnormal(squares)) return a / squares;
    const T length = std::hypot(a, b);
    return std::isinf(length) && !std::isnan(a) && !std::isnan(b) ? 0 : a / length / length;
  }
};

}  // namespace detail

/// Of two or three operands.
inline constexpr Op<op::Hypot> hypot;
inline constexpr Op<op::Atan2> atan2;

namespace detail {
struct Angle {
  constexpr auto operator()(const auto& z) const { return constgrad::atan2(imag(z), real(z)); }
};
}  // namespace detail

inline constexpr detail::Function<detail::Angle> arg;

template <> struct Gradient<op::Hypot> {
  static constexpr auto partials(auto z, auto x, auto y) {
    return std::tuple{detail::hypot_slope(z, x, y), detail::hypot_slope(z, y, x)};
  }
  static constexpr auto partials(auto z, auto a, auto b, auto c) {
    return std::tuple{detail::norm_slope(a, z), detail::norm_slope(b, z), detail::norm_slope(c, z)};
  }
};
template <> struct Gradient<detail::HypotSlope> {
  static constexpr auto partials(auto /*at_origin*/, auto cosine, auto z, auto x, auto y) {
    const auto sine = detail::hypot_slope(z, y, x);
    return std::tuple{zero, sine * (sine / z), -cosine * (sine / z)};
  }
};
template <> struct Gradient<op::Atan2> {
  static constexpr auto partials(auto /*z*/, auto y, auto x) {
    return std::tuple{detail::traced<detail::Atan2Slope>(x, y), -detail::traced<detail::Atan2Slope>(y, x)};
  }
};
template <> struct Gradient<detail::Atan2Slope> {
  static constexpr auto partials(auto p, auto a, auto b) {
    const auto q = detail::traced<detail::Atan2Slope>(b, a);
    return std::tuple{detail::two_factors(q - p, q + p), detail::two_factors(-2 * q, p)};
  }
};

}  // namespace constgrad
