// The standard normal's distribution function, its logarithm and its inverse, and the inverse of erf.
// The tails come from erfcx, so nothing underflows before the result does.
#pragma once
#include <boost/math/special_functions/erf.hpp>
#include <constgrad/stats/boost_math.hpp>
#include <constgrad/stats/erfcx.hpp>

namespace constgrad {
namespace detail {

template <Real T> inline constexpr Entry<T> root_half = std::numbers::sqrt2_v<Entry<T>> / 2;

/// The mass beyond |x|, times exp(x^2 / 2).
template <Real T> CONSTGRAD_INLINE T scaled_tail(T x) {
  return Entry<T>(0.5) * erfcx_right<0>(T(simd::abs(x) * root_half<T>));
}
template <Real T> CONSTGRAD_INLINE T gaussian(T x) { return exp_of_square(x, Entry<T>(-0.5)); }
template <Real T> inline constexpr Entry<T> normal_peak = std::numbers::inv_sqrtpi_v<Entry<T>> * root_half<T>;

struct NormalDensity : RealOp {
  static constexpr std::string_view name = "NormalDensity";
  template <Real T> CONSTGRAD_INLINE static T eval(T x) { return normal_peak<T> * gaussian(x); }
};

/// The density over the distribution function: the inverse Mills ratio at -x.
struct LogNdtrSlope : RealOp {
  static constexpr std::string_view name = "LogNdtrSlope";
  template <Real T> CONSTGRAD_INLINE static T eval(T x) {
    const T tail = scaled_tail(x), height = gaussian(x);
    return normal_peak<T> * simd::select(x < T(0), T(1), height) / simd::select(x < T(0), tail, T(1 - tail * height));
  }
};

}  // namespace detail

namespace op {

struct Ndtr : detail::RealOp {
  static constexpr std::string_view name = "Ndtr";
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x) {
    const T tail = detail::scaled_tail(x) * detail::gaussian(x);
    return detail::simd::select(x < T(0), tail, detail::simd::select(x == T(0), T(0.5), T(1 - tail)));
  }
};

struct LogNdtr : detail::RealOp {
  static constexpr std::string_view name = "LogNdtr";
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x) {
    namespace simd = detail::simd;
    const T tail = detail::scaled_tail(x);
    const T left = simd::log(tail) - T(0.5) * x * x;
    return simd::select(x < T(0), left, simd::log1p(T(-tail * detail::gaussian(x))));
  }
};

struct ErfInv : ElementwiseOp {
  static constexpr std::string_view name = "ErfInv";
  static constexpr bool floating = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T x) {
    CONSTGRAD_ON_HOST(return detail::from_boost<false>([](auto... all) { return boost::math::erf_inv(all...); }, x));
  }
};

struct Ndtri : ElementwiseOp {
  static constexpr std::string_view name = "Ndtri";
  static constexpr bool floating = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T p) { CONSTGRAD_ON_HOST(return quantile(p)); }

 private:
  template <std::floating_point T> static T quantile(T p) {
    const T root = detail::from_boost<false>([](auto... all) { return boost::math::erfc_inv(all...); }, 2 * p);
    return 0 - std::numbers::sqrt2_v<T> * root;
  }
};

}  // namespace op

/// The probability that a standard normal is below x.
inline constexpr Op<op::Ndtr> ndtr;
inline constexpr Op<op::LogNdtr> log_ndtr;
/// The inverses of `ndtr` and of `erf`.
inline constexpr Op<op::Ndtri> ndtri;
inline constexpr Op<op::ErfInv> erfinv;

CONSTGRAD_DERIVATIVE(op::Ndtr, detail::traced<detail::NormalDensity>(x));
CONSTGRAD_DERIVATIVE(detail::NormalDensity, -mul_no_nan(x, z));
CONSTGRAD_DERIVATIVE(op::LogNdtr, detail::traced<detail::LogNdtrSlope>(x));
CONSTGRAD_DERIVATIVE(op::Ndtri, 1 / detail::traced<detail::NormalDensity>(z));
CONSTGRAD_DERIVATIVE(op::ErfInv, 1 / detail::traced<detail::ErfSlope>(z));

// -z (x + z). On the left z nears -x, and their sum is sqrt(2) E_1 / E_0 at -x / sqrt(2).
template <> struct Gradient<detail::LogNdtrSlope> {
  static constexpr auto partials(auto z, auto x) {
    const auto u = where(x < 0, x, 0) / -std::numbers::sqrt2;
    const auto left = std::numbers::sqrt2 * detail::traced<op::Erfcx, 1>(u) / erfcx(u);
    return -mul_no_nan(where(x < 0, left, x + z), z);
  }
};

}  // namespace constgrad
