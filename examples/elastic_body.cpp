// Relaxes an elastic bar whose ends are turned and pulled apart, by Newton's method from rest.
// At rest every singular value is 1, where a rotation that is taken from `cg::svd` has no derivative.
#include <Eigen/Geometry>
#include <Eigen/SparseCholesky>
#include <algorithm>
#include <array>
#include <constgrad/constgrad.hpp>
#include <constgrad/solvers/element_sum.hpp>
#include <cstdio>
#include <vector>

namespace cg = constgrad;
using Eigen::Matrix3d, Eigen::Vector3d, Eigen::VectorXd;

// The as-rigid-as-possible energy of a tetrahedron. `rest` is the inverse of its edges at rest.
constexpr auto strain = [](auto a, auto b, auto c, auto d, auto rest) {
  const auto deformation = cg::stack<1>(b - a, c - a, d - a) * rest;
  return (deformation - cg::nearest_rotation(deformation)).squaredNorm();
};
constexpr auto clamp = [](auto point, auto target) { return 1e8 * (point - target).squaredNorm(); };

int main() {
  // A row of unit cubes. The bits of a vertex's number are its z, its y, and then its x.
  constexpr int cubes = 6, vertices = 4 * (cubes + 1);
  Eigen::Matrix3Xd rest(3, vertices);
  for (int v = 0; v < vertices; ++v) rest.col(v) = Eigen::Vector3i(v >> 2, (v >> 1) & 1, v & 1).cast<double>();

  // Each order of the three axes is a path across a cube, and so one of its six tetrahedra.
  std::vector<std::array<int, 4>> tetrahedra;
  std::vector<Matrix3d> inverses;
  for (int first = 0; first < 4 * cubes; first += 4) {
    std::array steps{1, 2, 4};
    do {
      const std::array corners{first, first + steps[0], first + steps[0] + steps[1], first + 7};
      tetrahedra.push_back(corners);
      inverses.emplace_back((rest(Eigen::indexing::all, corners).rightCols<3>().colwise() - rest.col(first)).inverse());
    } while (std::ranges::next_permutation(steps).found);
  }

  // This material does not narrow when it is stretched, so the whole bar should follow its ends.
  const Matrix3d motion = Eigen::AngleAxisd(0.8, Vector3d::UnitZ()).matrix() * Eigen::Scaling(1.5, 1.0, 1.0);
  const Eigen::Matrix3Xd expected = motion * rest;
  const std::vector ends{0, 1, 2, 3, vertices - 4, vertices - 3, vertices - 2, vertices - 1};
  cg::ElementSum energy({.count = vertices, .size = 3});
  energy.add<3, 3, 3, 3>(strain, tetrahedra, cg::per_element(inverses));
  energy.add<3>(clamp, ends, cg::per_element(Eigen::MatrixX3d(expected(Eigen::indexing::all, ends).transpose())));

  VectorXd x = rest.reshaped(), gradient;
  Eigen::SparseMatrix<double> hessian;
  for (int iteration = 0; iteration < 50; ++iteration) {
    const double value = energy.value_grad_hessian(x, gradient, hessian, cg::PositiveDefinite{});
    std::printf("iteration %d  energy %.6f\n", iteration, value);
    VectorXd step = Eigen::SimplicialLDLT<Eigen::SparseMatrix<double>>(hessian).solve(gradient);
    while (energy.value(x - step) > value && step.norm() > 1e-12) step /= 2;
    x -= step;
    if (step.norm() < 1e-6) break;
  }

  const double miss = (x - expected.reshaped()).cwiseAbs().maxCoeff();
  std::printf("largest distance from the exact shape %.1e\n", miss);
  return miss < 1e-6 ? 0 : 1;
}
