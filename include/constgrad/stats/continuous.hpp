// Log densities of real values, elementwise, with Stan's names and order of arguments.
#pragma once
#include <constgrad/stats/betaln.hpp>
#include <constgrad/stats/normal_cdf.hpp>

namespace constgrad {
namespace detail {

constexpr auto is_location_and_scale(const auto& location, const auto& scale) {
  return is_finite_number(location) && is_finite_positive(scale);
}

/// The reciprocal of a shared scale is taken once, outside the loop over the values.
template <class S> constexpr auto standardised(const auto& y, const auto& location, const S& scale) {
  if constexpr (rank_of<S> == 0)
    return (y - location) * (1 / scale);
  else
    return (y - location) / scale;
}

constexpr auto log_normal_density(const auto& y, const auto& mean, const auto& scale) {
  return -0.5 * square(standardised(y, mean, scale)) - (constgrad::log(scale) + simd::half_log_two_pi);
}

struct NormalLpdf {
  constexpr auto operator()(const auto& y, const auto& mean, const auto& scale) const {
    return nan_unless(is_location_and_scale(mean, scale), log_normal_density(y, mean, scale));
  }
};

/// Side is 1 for the mass below y, and -1 for that above.
template <int Side> struct NormalLcdf {
  constexpr auto operator()(const auto& y, const auto& mean, const auto& scale) const {
    // An infinite bound stays where it is whatever the parameters do, and must not pass 0 * inf on to them.
    const auto z = where(isinf(y), y, standardised(where(isinf(y), 0, y), mean, scale));
    return nan_unless(is_location_and_scale(mean, scale), log_ndtr(Side * z));
  }
};

struct LognormalLpdf {
  constexpr auto operator()(const auto& y, const auto& mean, const auto& scale) const {
    const auto log_y = constgrad::log(y);
    return log_density(is_location_and_scale(mean, scale), y <= 0 || y == plus_infinity,
                       log_normal_density(log_y, mean, scale) - log_y);
  }
};

// With h = nu / 2, both lgamma(h + 1/2) - lgamma(h) and h log1p(z^2 / nu) are split into their limit and the rest.
struct StudentTLpdf {
  constexpr auto operator()(const auto& y, const auto& nu, const auto& location, const auto& scale) const {
    const auto h = 0.5 * nu;
    const auto excess = stirling_error(h + 0.5) - stirling_error(h) - deviance(h, h + 0.5, constgrad::log1p(1 / nu));
    const auto constant = excess - constgrad::log(scale) - simd::half_log_two_pi;

    constexpr double swamps_one = 1e9;
    const auto z = standardised(y, location, scale);
    const auto u = z * rsqrt(nu);
    const auto spread =
        where(constgrad::abs(u) < swamps_one, constgrad::log1p(square(u)), 2 * constgrad::log(constgrad::abs(u)));
    const auto close = spread < ExpRemainder::reach;
    const auto decay = where(close, 0.5 * square(z) - h * traced<ExpRemainder>(where(close, spread, 0)), h * spread);
    return nan_unless(is_finite_positive(nu) && is_location_and_scale(location, scale),
                      constant - decay - 0.5 * spread);
  }
};

/// Above this shape the gamma and beta densities take their saddle-point forms, which are singular at a shape of 1.
inline constexpr int least_saddle_shape = 2;

/// For y >= 0.
constexpr auto log_gamma_density(const auto& y, const auto& shape, const auto& rate) {
  const auto k = shape - 1;
  const auto log_rate = constgrad::log(rate);
  const auto saddle = log_rate + poisson_peak(k) - deviance(k, rate * y, constgrad::log(rate * y / k));
  const auto plain = shape * log_rate - constgrad::lgamma(shape) + mul_no_nan(constgrad::log(y), k) - rate * y;
  return where(shape > least_saddle_shape, saddle, plain);
}

/// For x from 0 to 1.
constexpr auto log_beta_density(const auto& x, const auto& a, const auto& b) {
  const auto odds = odds_of_probability(x);
  const auto saddle = constgrad::log(a + b - 1) + log_binomial(a - 1, b - 1, odds);
  const auto plain = mul_no_nan(odds.log_p, a - 1) + mul_no_nan(odds.log_q, b - 1) - betaln(a, b);
  return where(a > least_saddle_shape && b > least_saddle_shape, saddle, plain);
}

struct GammaLpdf {
  constexpr auto operator()(const auto& y, const auto& shape, const auto& rate) const {
    return log_density(is_finite_positive(shape) && is_finite_positive(rate), y < 0 || y == plus_infinity,
                       log_gamma_density(y, shape, rate));
  }
};

struct BetaLpdf {
  constexpr auto operator()(const auto& y, const auto& a, const auto& b) const {
    return log_density(is_finite_positive(a) && is_finite_positive(b) && is_number(y), y < 0 || y > 1,
                       log_beta_density(y, a, b));
  }
};

struct ExponentialLpdf {
  constexpr auto operator()(const auto& y, const auto& rate) const {
    return log_density(is_finite_positive(rate), y < 0, constgrad::log(rate) - rate * y);
  }
};

}  // namespace detail

namespace stats {

/// (y, mean, scale).
inline constexpr detail::EntrywiseFunction<detail::NormalLpdf, 3> normal_lpdf;
/// (y, mean, scale): the log probability of a value below y, and of one above it.
inline constexpr detail::EntrywiseFunction<detail::NormalLcdf<1>, 3> normal_lcdf;
inline constexpr detail::EntrywiseFunction<detail::NormalLcdf<-1>, 3> normal_lccdf;
/// (y, the mean of log y, the scale of log y).
inline constexpr detail::EntrywiseFunction<detail::LognormalLpdf, 3> lognormal_lpdf;
/// (y, degrees of freedom, location, scale).
inline constexpr detail::EntrywiseFunction<detail::StudentTLpdf, 4> student_t_lpdf;
/// (y, shape, rate).
inline constexpr detail::EntrywiseFunction<detail::GammaLpdf, 3> gamma_lpdf;
/// (y, a, b).
inline constexpr detail::EntrywiseFunction<detail::BetaLpdf, 3> beta_lpdf;
/// (y, rate).
inline constexpr detail::EntrywiseFunction<detail::ExponentialLpdf, 2> exponential_lpdf;

}  // namespace stats
}  // namespace constgrad
