// Magnitudes and signs.
#pragma once
#include <constgrad/core/simd/complex_math.hpp>
#include <constgrad/ops/complex.hpp>
#include <constgrad/ops/even_powers.hpp>

namespace constgrad {
namespace op {

struct Abs : ElementwiseOp, detail::MagnitudeOp {
  static constexpr std::string_view name = "Abs";
  static constexpr detail::Kink kink = detail::Kink::rising;
  static constexpr bool packed = true, promotes_scalars = true;
  template <detail::Ordered T> CONSTGRAD_INLINE static constexpr T eval(T x) { return detail::simd::abs(x); }
  template <detail::Complex T> CONSTGRAD_DEVICE static auto eval(T x) { return std::abs(x); }
  template <detail::ComplexLanes T> CONSTGRAD_INLINE static auto eval(T x) { return detail::simd::abs(x); }

  static constexpr int square(detail::Builder& builder, int id) {
    int x = builder.input(id, 0);
    if (!detail::is_complex(builder.dtype(x))) return builder.emit<Square>(x);
    const int real = builder.emit<Square>(builder.elementwise(detail::op_info<Real>, builder.dtype(id), &x, 1));
    return builder.emit<Add>(
        real, builder.emit<Square>(builder.elementwise(detail::op_info<Imag>, builder.dtype(id), &x, 1)));
  }
};

/// -1, 0 or 1, and NaN for NaN.
struct Sign : ElementwiseOp {
  static constexpr std::string_view name = "Sign";
  static constexpr bool packed = true, steep = false;
  template <detail::Ordered T> CONSTGRAD_INLINE static constexpr T eval(T x) {
    return detail::simd::select(x > T(0), T(1), detail::simd::select(x < T(0), static_cast<T>(-1), x));
  }
};

}  // namespace op

namespace detail {

/// x / length, for a length that x is a component of. It is 0 where the length is, and has no derivative there.
struct Direction : ElementwiseOp {
  static constexpr std::string_view name = "Direction";
  static constexpr bool packed = true;
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T x, T length) {
    return simd::select(length == T(0), T(0), T(x / length));
  }
};

/// What the slope of a norm is at the origin.
template <class T, Index AtOrigin> CONSTGRAD_INLINE constexpr T slope_at_origin(Attributes<AtOrigin> /*at_origin*/) {
  return AtOrigin == strict_at_origin ? T(Limits<T>::quiet_NaN()) : T(0);
}

/// A Direction as the slope of the length. Attribute: what it is at the origin.
struct NormSlope : ElementwiseOp {
  static constexpr std::string_view name = "NormSlope";
  static constexpr bool steep = false;
  static constexpr bool packed = true, attributed = true, holds_norm_slope = true;
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(auto at_origin, T x, T length) {
    return simd::select(length == T(0), slope_at_origin<T>(at_origin), T(x / length));
  }
};

/// Operands: a cotangent that was multiplied by a norm's slope, which it returns, and that norm. Attribute: as for the
/// slope. A strict one is 0 at the origin all the same, so that only the derivative of that product is NaN.
struct NormPullback : ElementwiseOp {
  static constexpr std::string_view name = "NormPullback";
  static constexpr Role role = Role::norm_pullback;
  static constexpr bool packed = true, attributed = true, holds_norm_slope = true;
  template <Index AtOrigin, Real T>
  CONSTGRAD_INLINE static constexpr T eval(Attributes<AtOrigin> /*at_origin*/, T cotangent, T length) {
    return AtOrigin == strict_at_origin ? simd::select(length == T(0), T(0), cotangent) : cotangent;
  }
};

}  // namespace detail

inline constexpr Op<op::Abs> abs;

namespace detail {

/// Dividing part by part keeps tiny complex numbers accurate.
template <Handle X> constexpr auto direction(const X& x, const auto& length) {
  if constexpr (is_complex_v<ElementOf<X>>) {
    return complex(direction(real(x), length), direction(imag(x), length));
  } else {
    return traced<Direction>(x, length);
  }
}

/// The gradient of a length in its real component `x`.
constexpr auto norm_slope(const Handle auto& x, const auto& length) {
  return traced<NormSlope, zero_at_origin>(x, length);
}

/// The cotangent of `x`, from the cotangent `g` of its length.
template <Handle X> constexpr auto norm_pullback(const auto& g, const X& x, const auto& length) {
  if constexpr (is_complex_v<ElementOf<X>>) {
    return complex(norm_pullback(g, real(x), length), norm_pullback(g, imag(x), length));
  } else {
    return traced<NormPullback, zero_at_origin>(g * norm_slope(x, length), length);
  }
}

/// A complex sign, x / |x|, turns with x, so unlike a real one it has a derivative.
struct Signum {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (is_complex_v<ElementOf<X>>) {
      return direction(x, constgrad::abs(x));
    } else {
      return traced<op::Sign>(x);
    }
  }
};

struct SquaredMagnitude {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (is_complex_v<ElementOf<X>>) {
      return add(square(real(x)), square(imag(x)));
    } else {
      return square(x);
    }
  }
};

}  // namespace detail

inline constexpr detail::Function<detail::Signum> sign;
/// |x|^2.
inline constexpr detail::Function<detail::SquaredMagnitude> abs2;

template <> struct Gradient<op::Abs> {
  static constexpr auto partials(auto /*z*/, auto x) { return sign(x); }
  static constexpr auto vjp(auto g, auto z, auto x) { return detail::norm_pullback(g, x, z); }
};
template <> struct Gradient<op::Sign> : NotDifferentiable {};
template <> struct Gradient<detail::Direction> {
  static constexpr auto partials(auto z, auto /*x*/, auto length) {
    const auto per_length = where(length == 0, std::numeric_limits<double>::quiet_NaN(), 1 / length);
    return std::tuple{per_length, -(z * per_length)};
  }
};
template <> struct Gradient<detail::NormPullback> {
  static constexpr auto partials(auto /*at_origin*/, auto /*z*/, auto /*cotangent*/, auto /*length*/) {
    return std::tuple{1, zero};
  }
};
template <> struct Gradient<detail::NormSlope> {
  static constexpr auto partials(auto /*at_origin*/, auto z, auto x, auto length) {
    return Gradient<detail::Direction>::partials(z, x, length);
  }
};

}  // namespace constgrad
