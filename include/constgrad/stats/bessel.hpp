// The modified Bessel functions of a real order, from Boost.Math. The order has no derivative.
#pragma once
#include <boost/math/special_functions/bessel.hpp>
#include <constgrad/stats/boost_math.hpp>
#include <constgrad/stats/entrywise.hpp>

namespace constgrad {
namespace detail {

/// Boost recurs from the order 0, one order at a time, and starts from exp(-x) in long double. Up to this order that
/// takes a millisecond, and where exp(-x) is out of range the result is too, in double.
inline constexpr double highest_bessel_order = 12000;

/// That function of Boost's, or NaN where it is not accurate. `limit` is its value as x grows.
template <class T> T bessel_from_boost(const auto& function, T order, T x, T limit) {
  constexpr T no_number = std::numeric_limits<T>::quiet_NaN();
  if (std::abs(order) > T(highest_bessel_order)) return no_number;
  constexpr T reach = T(0.67) * std::numeric_limits<long double>::max_exponent;
  if (x > reach)
    return std::numeric_limits<T>::max_exponent < std::numeric_limits<long double>::max_exponent ? limit : no_number;
  return from_boost(function, order, x);
}

}  // namespace detail

namespace op {

struct BesselI : ElementwiseOp {
  static constexpr std::string_view name = "BesselI";
  static constexpr bool floating = true;

  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T order, T x) {
    CONSTGRAD_ON_HOST(return value(order, x));
  }

 private:
  template <std::floating_point T> static T value(T order, T x) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const bool whole = order == std::floor(order);
    if (!std::isfinite(order) || (x < 0 && !whole)) return std::numeric_limits<T>::quiet_NaN();
    if (whole) order = std::abs(order);
    if (x < 0) return std::fmod(order, T(2)) == 0 ? value(order, -x) : -value(order, -x);
    if (x == infinity) return infinity;
    // The leading term is (x / 2)^order / gamma(order + 1). Boost gives 0 for it at x = 0 even if the order is
    // negative.
    if (x == 0 && order < 0) return std::fmod(std::ceil(order), T(2)) == 0 ? infinity : -infinity;
    if (order > T(detail::highest_bessel_order) && x < order / 4) return 0;  // it is below exp(-order)
    return detail::bessel_from_boost([](auto... all) { return boost::math::cyl_bessel_i(all...); }, order, x, infinity);
  }
};

struct BesselK : ElementwiseOp {
  static constexpr std::string_view name = "BesselK";
  static constexpr bool floating = true;

  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T order, T x) {
    CONSTGRAD_ON_HOST(return value(order, x));
  }

 private:
  template <std::floating_point T> static T value(T order, T x) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    if (!std::isfinite(order)) return std::numeric_limits<T>::quiet_NaN();
    if (x == 0 || x == infinity) return 1 / std::abs(x);
    // Boost's recurrence gives NaN far beyond overflow, so a lower bound is tested first.
    order = std::abs(order);
    const T log_bound = Lgamma::eval(order) + (order - 1) * std::numbers::ln2_v<T> - order * std::log(x) - x;
    if (order >= 1 && log_bound > std::log(std::numeric_limits<T>::max())) return infinity;
    return detail::bessel_from_boost([](auto... all) { return boost::math::cyl_bessel_k(all...); }, order, x, T(0));
  }
};

}  // namespace op

/// (order, x): the modified Bessel functions of the first and of the second kind.
inline constexpr Op<op::BesselI> bessel_i;
inline constexpr Op<op::BesselK> bessel_k;

template <> struct Gradient<op::BesselI> {
  static constexpr auto partials(auto /*z*/, auto order, auto x) {
    return std::tuple{unregistered, 0.5 * bessel_i(order - 1, x) + 0.5 * bessel_i(order + 1, x)};
  }
};

template <> struct Gradient<op::BesselK> {
  static constexpr auto partials(auto /*z*/, auto order, auto x) {
    return std::tuple{unregistered, -0.5 * bessel_k(order - 1, x) - 0.5 * bessel_k(order + 1, x)};
  }
};

}  // namespace constgrad
