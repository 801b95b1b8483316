// Fits y = a * x^b to noisy samples by gradient descent. The compiler derives the gradient.
#include <Eigen/Core>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <cstdio>

namespace cg = constgrad;

constexpr auto loss = [](auto a, auto b, auto x, auto y) { return cg::mean(cg::square(a * cg::pow(x, b) - y)); };

int main() {
  constexpr double true_a = 2.5, true_b = 1.7;
  const Eigen::ArrayXd x = Eigen::ArrayXd::LinSpaced(200, 0.05, 2);
  const Eigen::ArrayXd y = true_a * x.pow(true_b) + 0.05 * Eigen::ArrayXd::Random(x.size());

  constexpr double rate = 0.05;
  double a = 1, b = 1;
  for (int step = 0; step <= 400; ++step) {
    const auto [value, gradient] = cg::value_and_grad<0, 1>(loss)(a, b, x, y);
    if (step % 50 == 0) std::printf("step %3d  loss %.6f  a %.4f  b %.4f\n", step, value, a, b);
    const auto [da, db] = gradient;
    a -= rate * da;
    b -= rate * db;
  }

  std::printf("fitted %.3f * x^%.3f to samples of %.1f * x^%.1f\n", a, b, true_a, true_b);
  return std::abs(a - true_a) < 0.05 && std::abs(b - true_b) < 0.05 ? 0 : 1;
}
