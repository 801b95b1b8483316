// z = x^y.
//   dz/dx = y x^(y - 1), and 0 wherever y = 0.
//   dz/dy = z log x, and 0 unless x > 0 (real) or x != 0 (complex).
// Each derivative is an op that is given z, so that one pow serves all three. z is only a shortcut to them, so their
// own derivatives go straight to x and y.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ops/complex.hpp>
#include <constgrad/ops/elementary.hpp>

namespace constgrad {
namespace op {

struct Pow : detail::AnalyticOp {
  static constexpr std::string_view name = "Pow";
  static constexpr detail::Role role = detail::Role::pow;
  static constexpr bool floating = true;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x, T y) { return detail::simd::pow(x, y); }
};

}  // namespace op

namespace detail {

/// dz/dx. It is y (z / x) unless z has left the normal range, as it may where x^(y - 1) has not.
struct PowBaseSlope : AnalyticOp {
  static constexpr std::string_view name = "PowBaseSlope";
  static constexpr Role role = Role::pow_slope;

  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T z, T x, T y) {
    using simd::all, simd::select;
    const T size = simd::abs(z), ratio = z / select(x == T(0), T(1), x);
    const auto normal = size >= T(Limits<T>::min()) && simd::abs(ratio) <= T(Limits<T>::max()) && x != T(0);
    if (all(normal)) [[likely]]
      return y * ratio;
    return select(normal, T(y * ratio), direct(x, y));
  }

  template <Complex T> CONSTGRAD_DEVICE static T eval(T z, T x, T y) {
    if (y == T(0)) return T(0);
    return y * (simd::isnormal(std::abs(z)) ? z / x : simd::pow(x, y - T(1)));
  }

  template <ComplexLanes T> CONSTGRAD_INLINE static T eval(T z, T x, T y) {
    const auto one = [](auto... entry) { return eval(entry...); };
    return simd::mended(y * (z / x), simd::is_moderate(z) && y != T(0), one, z, x, y);
  }

 private:
  template <class T> [[gnu::noinline]] static constexpr T direct(T x, T y) {
    return simd::select(y == T(0), T(0), T(y * simd::pow(x, T(y - 1))));
  }
};

/// dz/dy, from z and a logarithm that is 0 where the convention says so.
struct PowExponentSlope : AnalyticOp {
  static constexpr std::string_view name = "PowExponentSlope";
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T z, T log, T /*x*/, T /*y*/) {
    return MulEitherZero::eval(z, log);
  }
};

/// Operands: d2z/dx2, dz/dx, x and y. Whether the first has left the normal range, and the second has not.
struct PowCurvatureLost : ElementwiseOp {
  static constexpr std::string_view name = "PowCurvatureLost";
  static constexpr Role role = Role::pow_curvature_lost;
  static constexpr bool packed = true;

  template <Inexact T> CONSTGRAD_INLINE static constexpr auto eval(T curvature, T slope, T x, T /*y*/) {
    return x != T(0) && is_normal(slope) && !is_normal(curvature);
  }

 private:
  template <Real T> CONSTGRAD_INLINE static constexpr auto is_normal(T x) {
    return simd::abs(x) >= T(Limits<T>::min()) && simd::abs(x) <= T(Limits<T>::max());
  }
  template <Complex T> CONSTGRAD_DEVICE static bool is_normal(T x) { return is_normal(std::abs(x)); }
  template <ComplexLanes T> CONSTGRAD_INLINE static auto is_normal(T x) { return is_normal(simd::abs(x)); }
};

/// The base of a fractional power, ready for its roots: pow takes -0 for 0, and -inf for inf.
struct FractionalBase : ElementwiseOp {
  static constexpr std::string_view name = "FractionalBase";
  static constexpr bool packed = true;
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T x) {
    return simd::select(x < T(Limits<T>::lowest()), T(-x), T(x + T(0)));
  }
};

/// x^n for an n that is known to be whole, by squaring.
struct WholePower : ElementwiseOp {
  static constexpr std::string_view name = "WholePower";
  static constexpr bool packed = true;

  template <std::floating_point T> CONSTGRAD_INLINE static constexpr T eval(T x, T n) {
    return !CONSTGRAD_WHILE_COMPILING && is_small(n) ? by_squaring(x, static_cast<int>(n)) : simd::pow(x, n);
  }

  template <simd::Lane T, int W> CONSTGRAD_INLINE static simd::Pack<T, W> eval(simd::Pack<T, W> x, simd::Pack<T, W> n) {
    if (simd::all(n == n[0]) && is_small(n[0])) return by_squaring(x, static_cast<int>(n[0]));
    return lane_by_lane(x, n);
  }

 private:
  template <class T> CONSTGRAD_INLINE static constexpr auto is_small(T n) {
    return simd::abs(n) <= T(cost::largest_power_by_products);
  }

  template <class T> CONSTGRAD_INLINE static constexpr T by_squaring(T x, int n) {
    if (n < 0) x = T(1) / x;
    T result = n % 2 != 0 ? x : T(1);
    for (n /= 2; n != 0; n /= 2) {
      x = x * x;
      if (n % 2 != 0) result = result * x;
    }
    return result;
  }

  /// The same products, under masks.
  template <class P> [[gnu::noinline]] static P lane_by_lane(P x, P n) {
    using simd::select;
    P base = simd::any(n < 0) ? select(n < 0, 1 / x, x) : x, result = 1;
    for (P rest = select(is_small(n), simd::abs(n), P(0)); simd::any(rest > 0); base = base * base) {
      const P half = simd::floor(rest * 0.5);
      result = select(rest != half + half, result * base, result);
      rest = half;
    }
    return simd::all(is_small(n)) ? result : select(is_small(n), result, simd::pow(x, n));
  }
};

struct Power {
  template <class X, class Y> constexpr auto operator()(const X& x, const Y& y) const {
    using Base = ElementOf<X>;
    // Float would round an exponent above 2^24, and lose its parity.
    if constexpr (Handle<Y> && std::is_integral_v<ElementOf<Y>> && sizeof(ElementOf<Y>) > 2 &&
                  std::is_same_v<Computed<Base>, float>) {
      return CastTo<Base>{}(apply_elementwise<Call<op::Pow>>(CastTo<double>{}(x), y));
    } else {
      return apply_elementwise<Call<op::Pow>>(x, y);
    }
  }
};

template <Handle X> constexpr auto has_log(const X& x) {
  if constexpr (is_complex_v<ElementOf<X>>) {
    return x != 0;
  } else {
    return x > 0;
  }
}

constexpr auto log_or_zero(const Handle auto& x) { return constgrad::log(where(has_log(x), x, 1)); }

/// d2z/dxdy = x^(y - 1) (1 + y log x).
constexpr auto mixed_pow_slope(const Handle auto& x, const Handle auto& y) {
  return traced<op::Pow>(x, y - 1) * (1 + y * log_or_zero(x));
}

}  // namespace detail

inline constexpr detail::Function<detail::Power> pow;

template <> struct Gradient<op::Pow> {
  static constexpr auto partials(auto z, auto x, auto y) {
    return std::tuple{detail::traced<detail::PowBaseSlope>(z, x, y),
                      detail::traced<detail::PowExponentSlope>(z, detail::log_or_zero(x), x, y)};
  }
};

// Where the curvature is out of range, it goes in as the two factors (y - 1) / x and dz/dx.
template <> struct Gradient<detail::PowBaseSlope> {
  static constexpr auto partials(auto slope, auto /*z*/, auto x, auto y) {
    const auto curvature = mul_no_nan(detail::traced<detail::PowBaseSlope>(pow(x, y - 1), x, y - 1), y);
    const auto lost = detail::traced<detail::PowCurvatureLost>(curvature, slope, x, y);
    return std::tuple{zero, detail::two_factors(where(lost, (y - 1) / x, 1), where(lost, slope, curvature)),
                      detail::mixed_pow_slope(x, y)};
  }
};
template <> struct Gradient<detail::PowCurvatureLost> : NotDifferentiable {};

template <> struct Gradient<detail::PowExponentSlope> {
  static constexpr auto partials(auto slope, auto /*z*/, auto log_x, auto x, auto y) {
    return std::tuple{zero, zero, where(detail::has_log(x), detail::mixed_pow_slope(x, y), 0),
                      detail::traced<detail::MulEitherZero>(slope, log_x)};
  }
};

}  // namespace constgrad
