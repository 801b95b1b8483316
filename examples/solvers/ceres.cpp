// Fits a circle to points with Ceres. Each point is a residual block, and the centre and radius are parameter blocks.
#include <ceres/problem.h>
#include <ceres/solver.h>

#include <constgrad/solvers/ceres.hpp>
#include <cstdio>

namespace cg = constgrad;

constexpr auto miss = [](auto centre, auto radius, auto point) { return (point - centre).norm() - radius[0]; };

int main() {
  double centre[] = {0, 0}, radius = 1;
  ceres::Problem problem;
  for (int k = 0; k < 50; ++k) {
    const Eigen::Vector2d point =
        Eigen::Vector2d(4 + 3 * std::cos(k), -2 + 3 * std::sin(k)) + 0.02 * Eigen::Vector2d::Random();
    problem.AddResidualBlock(cg::ceres_cost<2, 1>(miss, point).release(), nullptr, centre, &radius);
  }

  ceres::Solver::Summary summary;
  ceres::Solve({}, &problem, &summary);
  std::printf("%s\ncentre (%.3f, %.3f), radius %.3f\n", summary.BriefReport().c_str(), centre[0], centre[1], radius);
  return std::hypot(centre[0] - 4, centre[1] + 2, radius - 3) < 0.02 ? 0 : 1;
}
