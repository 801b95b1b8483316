// The log posterior of a hierarchical negative-binomial regression, and its gradient, against Stan Math.
#include "counts.hpp"

#include <constgrad/stats.hpp>
#include <numbers>
#include <random>

#include "compare.hpp"

using Eigen::ArrayXi, Eigen::MatrixXd, Eigen::VectorXd;

constexpr auto log_posterior = [](auto theta, auto x, auto group, auto y) {
  using namespace counts;
  const auto intercepts = theta[mean_at] + exp(theta[log_scale_at]) * theta.segment(predictors, groups);
  const auto log_mean = x * theta.head(predictors) + cg::gather(intercepts, group);
  return cg::stats::neg_binomial_2_log_lpmf(y, log_mean, exp(theta[log_dispersion_at])).sum() +
         cg::stats::normal_lpdf(theta, 0, 1).sum();
};

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  using namespace counts;
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run gets the same data
  const MatrixXd x = MatrixXd::Random(rows, predictors);
  VectorXd theta = 0.5 * VectorXd::Random(parameters);
  theta.tail<3>() << 1.5, 0, std::log(3);
  ArrayXi group(rows), y(rows);
  for (int i = 0; i < rows; ++i) {
    group[i] = std::uniform_int_distribution<int>(0, groups - 1)(engine);
    const double mean = std::exp(x.row(i).dot(theta.head(predictors)) + theta[mean_at] + theta[predictors + group[i]]);
    y[i] = std::negative_binomial_distribution<int>(3, 3 / (3 + mean))(engine);
  }

  std::tuple<double, VectorXd> ours;
  cg::Workspace workspace;
  const auto our_gradient = [&] { cg::value_and_grad(log_posterior).into(workspace, ours, theta, x, group, y); };
#ifdef CONSTGRAD_HAS_STAN
  stan_set_data(x.data(), group.data(), y.data());
  const double dropped = -y.unaryExpr([](int n) { return std::lgamma(n + 1.0); }).sum() -
                         0.5 * parameters * std::log(2 * std::numbers::pi);
  double value = 0;
  VectorXd gradient(parameters);
  bench::compare(
      {"negative-binomial regression, 10,000 rows", "Stan Math", 0.5}, our_gradient,
      [&] { value = stan_gradient(theta.data(), gradient.data()); },
      [&] { return bench::agree(std::get<0>(ours), value + dropped) && bench::agree(std::get<1>(ours), gradient); });
#else
  our_gradient();
  bench::skip("Stan Math");
#endif
}
