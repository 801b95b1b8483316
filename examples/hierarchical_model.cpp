// Finds the mode of a hierarchical negative-binomial regression by Newton's method, with standard errors from the
// Hessian there. The counts are simulated, so the fit can be checked against the truth.
#include <Eigen/Cholesky>
#include <constgrad/stats.hpp>
#include <cstdio>
#include <random>

namespace cg = constgrad;
using Eigen::ArrayXd, Eigen::ArrayXi, Eigen::MatrixXd, Eigen::VectorXd;

constexpr int groups = 20, rows = 4000;

// Of a slope, the logarithm of the dispersion, the groups' mean and the logarithm of their spread, and then one
// intercept for each group.
constexpr auto minus_log_posterior = [](auto theta, auto x, auto group, auto counts) {
  const auto intercepts = cg::tail<groups>(theta).array();
  const auto [spread, log_jacobian] = cg::stats::positive_constrain(theta[3]);
  const auto prior = cg::stats::exponential_lpdf(spread, 1) + log_jacobian +
                     cg::stats::normal_lpdf(cg::head<3>(theta), 0, 5).sum() +
                     cg::stats::normal_lpdf(intercepts, theta[2], spread).sum();
  const auto log_mean = theta[0] * x + cg::gather(intercepts, group);
  return -(prior + cg::stats::neg_binomial_2_log_lpmf(counts, log_mean, exp(theta[1])).sum());
};

int main() {
  constexpr int dispersion = 4;
  const Eigen::Vector4d truth(0.7, std::log(dispersion), 1.5, std::log(0.5));
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run gets the same counts
  std::normal_distribution<double> normal;
  const ArrayXd intercepts = ArrayXd::NullaryExpr(groups, [&] { return truth[2] + exp(truth[3]) * normal(engine); });
  const ArrayXd x = ArrayXd::NullaryExpr(rows, [&] { return normal(engine); });
  ArrayXi group(rows), counts(rows);
  VectorXd theta = VectorXd::Zero(4 + groups);
  for (int i = 0; i < rows; ++i) {
    group[i] = i % groups;
    const double mean = std::exp(truth[0] * x[i] + intercepts[group[i]]);
    counts[i] = std::negative_binomial_distribution<int>(dispersion, dispersion / (dispersion + mean))(engine);
  }

  // Far from the mode the Hessian may be indefinite, so it is damped until a step goes downhill.
  const auto objective = cg::bind(cg::value_grad_hessian(minus_log_posterior), x, group, counts);
  const MatrixXd identity = MatrixXd::Identity(theta.size(), theta.size());
  auto [value, gradient, hessian] = objective(theta);
  double damping = 100;
  for (int iteration = 0; iteration < 100 && gradient.norm() > 1e-4; ++iteration) {
    const VectorXd trial = theta - (hessian + damping * identity).ldlt().solve(gradient);
    if (const auto there = objective(trial); std::get<0>(there) <= value) {
      theta = trial;
      std::tie(value, gradient, hessian) = there;
      damping /= 4;
    } else {
      damping *= 8;
    }
  }

  const Eigen::Array4d errors = hessian.llt().solve(identity).diagonal().head<4>().cwiseSqrt();
  const char* const names[] = {"slope", "log dispersion", "mean", "log spread"};
  for (int k = 0; k < 4; ++k)
    std::printf("%-14s %6.3f +- %.3f  (true %6.3f)\n", names[k], theta[k], errors[k], truth[k]);
  return gradient.norm() <= 1e-4 && ((theta.head<4>() - truth).array().abs() < 4 * errors).all() ? 0 : 1;
}
