// The regularised incomplete gamma and beta functions, with two derivatives in their shape parameters.
//
// Boost.Math gives the values. A shape's derivative is that of the smaller tail, whose series or continued fraction is
// run on dual numbers. Only its relative change is used, so its leading factor may be out of range.
#pragma once
#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <constgrad/dual/eigen.hpp>
#include <constgrad/ops/pow.hpp>
#include <constgrad/stats/continuous.hpp>

namespace constgrad {
namespace detail {
namespace incomplete {

using Wide = long double;

/// Past this, Boost's betainc loses a digit for each digit of its smaller shape, and a series of gammainc takes more
/// than a million terms.
inline constexpr Wide largest_shape = 1e10L;

/// A number with derivatives along Order directions.
template <Index Order> using Jet = std::conditional_t<Order == 1, Dual<Wide, 1>, Dual<Dual<Wide, 1>, 1>>;

/// The parameter `x`, which is differentiated along the directions from `first` up to `last`.
template <Index Order> Jet<Order> seeded(Wide x, Index first, Index last) {
  const auto along = [&](Index direction) { return Wide(first <= direction && direction < last ? 1 : 0); };
  Dual<Wide, 1> inner(x);
  inner.v[0] = along(0);
  Jet<Order> jet(inner);
  if constexpr (Order == 2) jet.v[0] = Dual<Wide, 1>(along(1));
  return jet;
}

inline Wide magnitude(Wide x) { return std::abs(x); }
template <class T> Wide magnitude(const Dual<T, 1>& x) { return magnitude(x.a) + magnitude(x.v[0]); }

inline Wide highest_derivative(Wide x) { return x; }
template <class T> Wide highest_derivative(const Dual<T, 1>& x) { return highest_derivative(x.v[0]); }

/// step(1, step(2, ... step(depth, 0))), at twice the depth until the derivatives have settled too. Else NaN.
template <class J, class Step> J nested(const Step& step) {
  constexpr int least_depth = 12, most_depth = 1 << 22;
  J shallow(Wide(0));
  for (int depth = least_depth; depth <= most_depth; depth *= 2) {
    J deep(Wide(0));
    for (int k = depth; k > 0; --k) deep = step(Wide(k), deep);
    if (depth > least_depth && !(magnitude(deep - shallow) > 1e-15L * magnitude(deep))) return deep;
    shallow = deep;
  }
  return shallow * std::numeric_limits<Wide>::quiet_NaN();
}

/// The highest derivative of exp(exponent) factor, over its value.
template <class J> Wide relative_change(const J& exponent, const J& factor) {
  const J product = constgrad::exp(exponent - duals::plain_value(exponent)) * factor;
  return highest_derivative(product) / duals::plain_value(factor);
}

template <bool Upper, class T> T gamma_tail(T a, T x) {
  if (!(a > 0 && x >= 0)) return std::numeric_limits<T>::quiet_NaN();
  if (std::isinf(a) || std::isinf(x)) return a == x ? std::numeric_limits<T>::quiet_NaN() : T((x < a) == Upper);
  if constexpr (Upper) return from_boost([](auto... all) { return boost::math::gamma_q(all...); }, a, x);
  return from_boost([](auto... all) { return boost::math::gamma_p(all...); }, a, x);
}

/// That derivative of gammainc in its shape, by DLMF 8.7.1 on the left and Legendre's continued fraction on the right.
template <Index Order> Wide gamma_slope(Wide shape, Wide x) {
  using J = Jet<Order>;
  const bool left = x < shape + 1;
  const Wide tail = left ? gamma_tail<false>(shape, x) : gamma_tail<true>(shape, x);
  if (!(tail > 0)) return tail;
  if (shape > largest_shape) return std::numeric_limits<Wide>::quiet_NaN();
  const J a = seeded<Order>(shape, 0, Order);
  const J exponent = a * std::log(x) - constgrad::lgamma(a + 1);
  if (left)
    return tail * relative_change(exponent,
                                  1 + nested<J>([&](Wide k, const J& rest) -> J { return x * (1 + rest) / (a + k); }));
  const J gap = x - a;
  const J fraction = nested<J>([&](Wide k, const J& rest) -> J { return k * (a - k) / (gap + (2 * k + 1) + rest); });
  return -tail * relative_change(exponent, a / (gap + 1 + fraction));
}

template <bool Upper, class T> T beta_tail(T a, T b, T x) {
  if (!(a > 0 && b > 0 && std::isfinite(a + b) && std::min(a, b) <= largest_shape))
    return std::numeric_limits<T>::quiet_NaN();
  if constexpr (Upper) return from_boost([](auto... all) { return boost::math::ibetac(all...); }, a, b, x);
  return from_boost([](auto... all) { return boost::math::ibeta(all...); }, a, b, x);
}

/// The relative change of betainc(a, b, x), left of its mean, by the continued fraction of DiDonato and Morris (1992).
/// y is 1 - x. The factors that vanish with a shape stay out of the exponent.
template <class J> Wide beta_change(const J& a, const J& b, Wide x, Wide y) {
  const J sum = a + b, offset = a * y - b * x + 1;
  const auto denominator = [&](Wide m) -> J {
    return m + m * x * (b - m) / (a + (2 * m - 1)) + (a + m) * (offset + m * (1 + y)) / (a + (2 * m + 1));
  };
  // Of the step m, over its factor a + m - 1.
  const auto numerator = [&](Wide m) -> J {
    const J span = a + (2 * m - 1);
    return (sum + (m - 1)) * (b - m) * (m * x * x) / (span * span);
  };
  const J fraction =
      nested<J>([&](Wide k, const J& rest) -> J { return (a + k) * numerator(k + 1) / (denominator(k + 1) + rest); });
  const J whole = offset / (a + 1) + numerator(1) / (denominator(1) + fraction);
  const Wide log_x = x < y ? std::log(x) : std::log1p(-y), log_y = x < y ? std::log1p(-x) : std::log(y);
  return relative_change<J>(a * log_x + b * log_y - betaln(a + 1, b + 1), b / (sum * (sum + 1) * whole));
}

/// The derivative of betainc, InA times in a and InB times in b.
template <Index InA, Index InB> Wide beta_slope(Wide first, Wide second, Wide x) {
  const bool left = x * (first + second + 2) < first + 1;
  const Wide tail = left ? beta_tail<false>(first, second, x) : beta_tail<true>(first, second, x);
  if (!(tail > 0)) return tail;
  const auto a = seeded<InA + InB>(first, 0, InA), b = seeded<InA + InB>(second, InA, InA + InB);
  return left ? tail * beta_change(a, b, x, 1 - x) : -tail * beta_change(b, a, 1 - x, x);
}

}  // namespace incomplete

struct HostOp : ElementwiseOp {
  static constexpr bool floating = true;
};

/// Attribute: the order of the derivative of gammainc(a, x) in a.
struct GammaIncShapeSlope : HostOp {
  static constexpr std::string_view name = "GammaIncShapeSlope";
  static constexpr bool attributed = true;
  template <Index Order, std::floating_point T> CONSTGRAD_DEVICE static T eval(Attributes<Order> /*order*/, T a, T x) {
    CONSTGRAD_ON_HOST(return static_cast<T>(incomplete::gamma_slope<Order>(a, x)));
  }
};

/// Attributes: the orders of the derivative of betainc(a, b, x) in a and in b.
struct BetaIncShapeSlope : HostOp {
  static constexpr std::string_view name = "BetaIncShapeSlope";
  static constexpr bool attributed = true;
  template <Index InA, Index InB, std::floating_point T>
  CONSTGRAD_DEVICE static T eval(Attributes<InA, InB> /*orders*/, T a, T b, T x) {
    CONSTGRAD_ON_HOST(return static_cast<T>(incomplete::beta_slope<InA, InB>(a, b, x)));
  }
};

// At an end of the support a log density is infinite, and has lost the slope. The density is a power there.
constexpr auto gamma_density(const auto& x, const auto& a) {
  const auto power = constgrad::pow(x, a - 1) * constgrad::exp(-x - constgrad::lgamma(a));
  return where(x == 0 && is_finite_positive(a), power, constgrad::exp(GammaLpdf{}(x, a, lift(1.0))));
}
constexpr auto beta_density(const auto& x, const auto& a, const auto& b) {
  const auto factor = constgrad::exp(-betaln(a, b));
  const auto power = constgrad::pow(x, a - 1) * constgrad::pow(1 - x, b - 1) * factor;
  return where((x == 0 || x == 1) && is_finite_positive(factor), power, constgrad::exp(BetaLpdf{}(x, a, b)));
}

}  // namespace detail

namespace op {

struct GammaInc : detail::HostOp {
  static constexpr std::string_view name = "GammaInc";
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T a, T x) {
    CONSTGRAD_ON_HOST(return detail::incomplete::gamma_tail<false>(a, x));
  }
};

struct GammaIncC : detail::HostOp {
  static constexpr std::string_view name = "GammaIncC";
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T a, T x) {
    CONSTGRAD_ON_HOST(return detail::incomplete::gamma_tail<true>(a, x));
  }
};

struct BetaInc : detail::HostOp {
  static constexpr std::string_view name = "BetaInc";
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T a, T b, T x) {
    CONSTGRAD_ON_HOST(return detail::incomplete::beta_tail<false>(a, b, x));
  }
};

}  // namespace op

/// (a, x): the probability that a gamma variate with the shape a and the rate 1 is below x, and that it is above.
inline constexpr Op<op::GammaInc> gammainc;
inline constexpr Op<op::GammaIncC> gammaincc;
/// (a, b, x): the probability that a beta variate is below x.
inline constexpr Op<op::BetaInc> betainc;

template <> struct Gradient<op::GammaInc> {
  static constexpr auto partials(auto /*z*/, auto a, auto x) {
    using namespace detail;
    return std::tuple{traced<GammaIncShapeSlope, 1>(a, x), nan_unless(x >= 0, gamma_density(x, a))};
  }
};

template <> struct Gradient<op::GammaIncC> {
  static constexpr auto partials(auto z, auto a, auto x) {
    const auto [in_a, in_x] = Gradient<op::GammaInc>::partials(z, a, x);
    return std::tuple{-in_a, -in_x};
  }
};

// Its slope in x is that of the density in a. The second derivative in a has no rule.
template <> struct Gradient<detail::GammaIncShapeSlope> {
  static constexpr auto partials(Attributes<1> /*order*/, auto /*z*/, auto a, auto x) {
    using namespace detail;
    return std::tuple{traced<GammaIncShapeSlope, 2>(a, x), mul_no_nan(log(x) - digamma(a), gamma_density(x, a))};
  }
};

template <> struct Gradient<op::BetaInc> {
  static constexpr auto partials(auto /*z*/, auto a, auto b, auto x) {
    using namespace detail;
    return std::tuple{traced<BetaIncShapeSlope, 1, 0>(a, b, x), traced<BetaIncShapeSlope, 0, 1>(a, b, x),
                      nan_unless(is_probability(x), beta_density(x, a, b))};
  }
};

template <> struct Gradient<detail::BetaIncShapeSlope> {
  template <Index InA, Index InB>
    requires(InA + InB == 1)
  static constexpr auto partials(Attributes<InA, InB> /*orders*/, auto /*z*/, auto a, auto b, auto x) {
    using namespace detail;
    const auto score = InA == 1 ? log(x) + traced<PolygammaRise, 0>(a, b) : log1p(-x) + traced<PolygammaRise, 0>(b, a);
    return std::tuple{traced<BetaIncShapeSlope, InA + 1, InB>(a, b, x),
                      traced<BetaIncShapeSlope, InA, InB + 1>(a, b, x), mul_no_nan(score, beta_density(x, a, b))};
  }
};

}  // namespace constgrad
