// Fits a Gaussian process to noisy samples, by maximising its marginal likelihood through the Cholesky factor.
// The number of samples is known only at run time: pass it as an argument.
#include <Eigen/Core>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <cstdlib>
#include <random>

namespace cg = constgrad;

// The parameters are the logarithms of the amplitude, the length scale and the noise.
constexpr auto covariance = [](auto parameters, auto x, auto y) {
  const auto distance = (cg::expand_dims<1>(x) - cg::expand_dims<0>(y)) * cg::exp(-parameters[1]);
  return cg::exp(2 * parameters[0] - 0.5 * cg::square(distance)).matrix();
};

constexpr auto factor = [](auto parameters, auto x) {
  return cg::cholesky(covariance(parameters, x, x) + cg::exp(2 * parameters[2]) * cg::eye(x.size()));
};

// The negative log likelihood of a sample, less its constant: (y^T K^-1 y + log det K) / 2n, with K = L L^T.
constexpr auto loss = [](auto parameters, auto x, auto y) {
  const auto l = factor(parameters, x);
  return (0.5 * cg::triangular_solve<cg::lower>(l, y).squaredNorm() + cg::sum(cg::log(cg::diag(l)))) / x.size();
};

constexpr auto predict = [](auto parameters, auto x, auto y, auto at) {
  return covariance(parameters, at, x) * cg::cholesky_solve(factor(parameters, x), y);
};

int main(int argc, char** argv) {
  const Eigen::Index count = argc > 1 ? std::max(2L, std::strtol(argv[1], nullptr, 10)) : 80;
  constexpr double noise = 0.1;
  std::mt19937 engine(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): every run gets the same samples
  std::normal_distribution<double> error(0, noise);
  const Eigen::VectorXd x = Eigen::VectorXd::LinSpaced(count, 0, 10);
  const Eigen::VectorXd y = x.unaryExpr([&](double at) { return std::sin(at) + error(engine); });

  // Gradient descent. A covariance that cannot be factored gives a NaN loss, and the step is halved like any bad one.
  const auto objective = cg::bind(cg::value_and_grad(loss), x, y);
  Eigen::Vector3d parameters = Eigen::Vector3d::Zero();
  auto [value, gradient] = objective(parameters);
  double rate = 1;
  for (int step = 0; step < 300 && gradient.norm() > 1e-3; ++step) {
    const Eigen::Vector3d trial = parameters - rate * gradient;
    if (const auto [lower, slope] = objective(trial); lower < value - 0.1 * rate * gradient.squaredNorm()) {
      parameters = trial, value = lower, gradient = slope, rate *= 1.5;
    } else {
      rate /= 2;
    }
  }

  const Eigen::VectorXd at = Eigen::VectorXd::LinSpaced(33, 0.5, 9.5);
  const Eigen::VectorXd mean = cg::compile(predict)(parameters, x, y, at);
  const double miss = std::sqrt((mean.array() - at.array().sin()).square().mean());
  const Eigen::Array3d fitted = parameters.array().exp();
  std::printf("amplitude %.3f  length scale %.3f  noise %.3f (true %.1f)\n", fitted[0], fitted[1], fitted[2], noise);
  std::printf("loss %.4f  RMS error of the prediction %.4f\n", value, miss);
  return gradient.norm() <= 1e-3 && std::abs(fitted[2] - noise) < noise / 2 && miss < noise ? 0 : 1;
}
