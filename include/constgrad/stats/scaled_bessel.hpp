// The modified Bessel functions with their exponential growth and decay taken out: I(x) exp(-x) and K(x) exp(x).
//
// Their derivatives are small differences of neighbouring orders, and would lose the digits of x or of x^2. So the
// first two have kernels of their own: near the origin in long double, and far from it by differentiating the
// expansion.
#pragma once
#include <constgrad/dual/operators.hpp>
#include <constgrad/stats/bessel.hpp>

namespace constgrad {
namespace detail {

/// Debye's uniform expansion (DLMF 10.41), in s = hypot(order, x), so that it also holds for a small order.
class DebyeExpansion {
 public:
  /// From this s on, the terms that are left out are below 1e-18.
  static constexpr long double start = 200;

  /// Of the second kind if Sign is -1. X is a number or a dual.
  template <int Sign, class X> static X value(long double order, const X& x, int decays = 0) {
    using std::asinh, std::exp, std::hypot, std::sqrt;
    constexpr long double pi = std::numbers::pi_v<long double>;
    const X s = hypot(x, order), p = order / s;
    X sum = 0;
    for (std::size_t k = terms; k-- > 0;) {
      X term = 0;
      for (std::size_t j = k + 1; j-- > 0;) term = term * (p * p) + coefficients[k][j];
      sum = term + Sign * sum / s;
    }
    const X growth = order * (order / (s + x) - asinh(order / x));
    return exp(Sign * growth - decays * x) * sum * sqrt((Sign > 0 ? 1 / (2 * pi) : pi / 2) / s);
  }

 private:
  static constexpr std::size_t terms = 9;

  /// Entry (k, j) is the coefficient of p^(k + 2 j) in Debye's polynomial u_k, by its recurrence.
  static constexpr auto coefficients = [] {
    std::array<std::array<long double, terms>, terms> u{{{1}}};
    for (std::size_t k = 0; k + 1 < terms; ++k) {
      for (std::size_t j = 0; j <= k; ++j) {
        const auto power = static_cast<long double>(k + 2 * j);
        u[k + 1][j] += u[k][j] * (power / 2 + 1 / (8 * (power + 1)));
        u[k + 1][j + 1] -= u[k][j] * (power / 2 + 5 / (8 * (power + 3)));
      }
    }
    return u;
  }();
};

/// Attribute: how many times it is differentiated in x, up to 2. It is of the second kind if Sign is -1.
template <int Sign> struct ScaledBessel : ElementwiseOp {
  static constexpr bool floating = true, attributed = true;

  template <Index Times, std::floating_point T>
  CONSTGRAD_DEVICE static T eval(Attributes<Times> /*times*/, T order, T x) {
    CONSTGRAD_ON_HOST(return static_cast<T>(derivative<Times>(order, x)));
  }

  /// From f at the order, and at the orders on either side.
  static constexpr auto by_neighbours(const auto& below, const auto& own, const auto& above) {
    return Sign * (0.5 * below + 0.5 * above - own);
  }

 private:
  template <Index Times> static long double derivative(long double order, long double x) {
    if (!std::isfinite(order)) return std::numeric_limits<long double>::quiet_NaN();
    if (x == std::numeric_limits<long double>::infinity()) return 0;
    if (x > 0 && std::hypot(order, x) >= DebyeExpansion::start) return distant<Times>(order, x);
    return nearby<Times>(order, x);
  }

  template <Index Times> static long double nearby(long double order, long double x) {
    if constexpr (Times == 0) {
      return std::conditional_t<(Sign > 0), op::BesselI, op::BesselK>::eval(order, x) * std::exp(-Sign * x);
    } else {
      return by_neighbours(nearby<Times - 1>(order - 1, x), nearby<Times - 1>(order, x),
                           nearby<Times - 1>(order + 1, x));
    }
  }

  template <Index Times> static long double distant(long double order, long double x) {
    using Once = Dual<long double, 1>;
    if constexpr (Times == 0) {
      return expanded(order, x);
    } else if constexpr (Times == 1) {
      return expanded(order, Once(x, 0)).v[0];
    } else {
      return expanded(order, Dual<Once, 1>(Once(x, 0), 0)).v[0].v[0];
    }
  }

  /// I of a negative order that is not whole has a part of K.
  template <class X> static X expanded(long double order, const X& x) {
    constexpr long double pi = std::numbers::pi_v<long double>;
    const X own = DebyeExpansion::value<Sign>(std::abs(order), x);
    if (Sign < 0 || order >= 0 || order == std::floor(order)) return own;
    return own + 2 / pi * std::sin(pi * std::fmod(-order, 2.0L)) * DebyeExpansion::value<-1>(-order, x, 2);
  }
};

template <class O> struct ScaledBesselGradient {
  template <Index Times> static constexpr auto partials(Attributes<Times> /*times*/, auto z, auto order, auto x) {
    if constexpr (Times < 2) {
      return std::tuple{unregistered, traced<O, Times + 1>(order, x)};
    } else {
      return std::tuple{unregistered,
                        O::by_neighbours(traced<O, Times>(order - 1, x), z, traced<O, Times>(order + 1, x))};
    }
  }
};

}  // namespace detail

namespace op {

struct BesselIe : detail::ScaledBessel<1> {
  static constexpr std::string_view name = "BesselIe";
};
struct BesselKe : detail::ScaledBessel<-1> {
  static constexpr std::string_view name = "BesselKe";
};

}  // namespace op

/// (order, x): `bessel_i` times exp(-x), and `bessel_k` times exp(x).
inline constexpr Op<op::BesselIe, 0> bessel_ie;
inline constexpr Op<op::BesselKe, 0> bessel_ke;

template <> struct Gradient<op::BesselIe> : detail::ScaledBesselGradient<op::BesselIe> {};
template <> struct Gradient<op::BesselKe> : detail::ScaledBesselGradient<op::BesselKe> {};

}  // namespace constgrad
