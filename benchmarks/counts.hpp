// A negative-binomial regression with one intercept for each group, as both sides of counts.cpp see it.
#pragma once

namespace counts {

inline constexpr int rows = 10'000, predictors = 10, groups = 100;

// The parameters are the slopes, the groups' intercepts in units of their scale, their mean, the logarithm of that
// scale, and the logarithm of the dispersion. Each has a standard normal prior.
inline constexpr int parameters = predictors + groups + 3;
inline constexpr int mean_at = parameters - 3, log_scale_at = parameters - 2, log_dispersion_at = parameters - 1;

// Stan Math changes Eigen's classes, so its side is a library of its own. `x` is column-major.
#pragma GCC visibility push(default)
void stan_set_data(const double* x, const int* group, const int* y);
// The log posterior, less the terms that are constant.
double stan_gradient(const double* theta, double* dtheta);
#pragma GCC visibility pop

}  // namespace counts
