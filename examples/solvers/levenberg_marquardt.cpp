// Fits a damped oscillation with Eigen's own Levenberg-Marquardt solver. It needs no other library.
#include <constgrad/solvers/levenberg_marquardt.hpp>
#include <cstdio>
#include <unsupported/Eigen/NonLinearOptimization>

namespace cg = constgrad;

constexpr auto residuals = [](auto p, auto t, auto y) { return p[0] * cg::exp(-p[1] * t) * cg::cos(p[2] * t) - y; };

int main() {
  const Eigen::ArrayXd t = Eigen::ArrayXd::LinSpaced(200, 0, 5);
  const Eigen::ArrayXd y = 2 * (-0.5 * t).exp() * (3 * t).cos() + 0.02 * Eigen::ArrayXd::Random(t.size());

  auto functor = cg::levenberg_marquardt_functor<3>(residuals, t, y);
  Eigen::LevenbergMarquardt solver(functor);
  Eigen::VectorXd p{{1, 1, 2.5}};
  solver.minimize(p);

  std::printf("%.3f exp(-%.3f t) cos(%.3f t), after %td Jacobians\n", p[0], p[1], p[2], solver.njev);
  return (p - Eigen::Vector3d(2, 0.5, 3)).norm() < 0.02 ? 0 : 1;
}
