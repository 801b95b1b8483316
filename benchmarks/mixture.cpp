// What the gradient of the Gaussian mixture costs, beside its value. python/peers.py compares it with JAX.
#include "compare.hpp"
#include "compiled/gradients.hpp"

using Eigen::VectorXd;

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  constexpr Eigen::Index n = 10'000;
  const VectorXd theta = VectorXd::Random(mixture::parameters), points = VectorXd::Random(mixture::dimensions * n);
  VectorXd gradient(theta.size());
  double value = 0, value_alone = 0;
  cg::Workspace workspace;

  const auto value_at = [&](const VectorXd& at) { return mixture_value(&workspace, n, at.data(), points.data()); };
  const auto same = [&] {
    const VectorXd step = 1e-6 * gradient.normalized();
    const double central_difference = (value_at(theta + step) - value_at(theta - step)) / 2;
    return bench::agree(value, value_alone) && std::abs(central_difference / gradient.dot(step) - 1) < 1e-6;
  };
  bench::compare(
      {"Gaussian mixture, d 10, k 25, n 10,000", "our value alone", 3},
      [&] { value = mixture_gradient(&workspace, n, theta.data(), points.data(), gradient.data()); },
      [&] { value_alone = value_at(theta); }, same);
}
