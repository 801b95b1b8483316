// Closes a robot's loop by Gauss-Newton on a factor graph, with nothing beyond Eigen. A pose is x, y and a heading.
#include <Eigen/SparseCholesky>
#include <constgrad/solvers/element_residuals.hpp>
#include <cstdio>
#include <numbers>

namespace cg = constgrad;

constexpr auto prior = [](auto pose) { return pose; };

// The move from a to b, as a sees it, less the measured one.
constexpr auto odometry = [](auto a, auto b, auto measured) {
  const auto d = b - a;
  const auto c = cg::cos(a[2]), s = cg::sin(a[2]), turn = d[2] - measured[2];
  return cg::vector(c * d[0] + s * d[1] - measured[0], c * d[1] - s * d[0] - measured[1], 2 * cg::sin(turn / 2));
};

int main() {
  // The robot drives round a polygon with sides of 1. Its odometry overstates each turn, so the loop does not close.
  constexpr int poses = 100;
  const Eigen::Vector3d measured(1, 0, 1.1 * 2 * std::numbers::pi / poses);
  std::vector<std::array<int, 2>> edges;
  Eigen::VectorXd x = Eigen::VectorXd::Zero(3 * poses);
  for (int k = 0; k < poses; ++k) edges.push_back({k, (k + 1) % poses});
  for (int at = 3; at < x.size(); at += 3)
    x.segment<3>(at) = x.segment<3>(at - 3) + Eigen::Vector3d(std::cos(x[at - 1]), std::sin(x[at - 1]), measured[2]);

  cg::ElementResiduals graph({.count = poses, .size = 3});
  graph.add<3>(prior, std::array{0});
  graph.add<3, 3>(odometry, edges, measured);

  Eigen::VectorXd r;
  Eigen::SparseMatrix<double> j;
  for (int step = 0; step < 6; ++step) {
    graph.value_and_jacobian(x, r, j);
    std::printf("step %d  squared error %.6f\n", step, r.squaredNorm());
    x -= Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(j.transpose() * j).solve(j.transpose() * r);
  }
  const double last_side = x.tail<3>().head<2>().norm();
  std::printf("the last pose is %.4f from the first\n", last_side);
  return std::abs(last_side - 1) < 1e-3 ? 0 : 1;
}
