// Recovers the conductivities of the four quarters of a heated plate from a few thermometers, by Gauss-Newton steps
// through a sparse solve.
#include <Eigen/QR>
#include <constgrad/sparse.hpp>
#include <cstdio>
#include <vector>

namespace cg = constgrad;
using Eigen::Vector4d, Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;

constexpr int side = 40, nodes = side * side;

// Column k of `shares` holds the matrix's stored values for a conductivity of 1 in the quarter k, and 0 in the others.
constexpr auto readings = [](auto log_conductivity, auto pattern, auto shares, auto heat, auto thermometers) {
  const auto conduction = cg::with_values(pattern, shares * cg::exp(log_conductivity));
  return cg::gather(cg::sparse_cholesky(conduction).solve(heat), thermometers);
};

// Each node conducts to its four neighbours. The rim around the plate is held at 0.
Sparse conduction_matrix(const Vector4d& conductivity) {
  std::vector<Eigen::Triplet<double>> entries;
  const auto number = [](int i, int j) { return std::min(i, j) < 0 || std::max(i, j) >= side ? -1 : i * side + j; };
  const auto join = [&](int a, int b, double k) {
    for (const auto& [row, col] : {std::pair(a, a), {b, b}, {a, b}, {b, a}})
      if (row >= 0 && col >= 0) entries.emplace_back(row, col, row == col ? k : -k);
  };
  for (int i = 0; i <= side; ++i) {
    for (int j = 0; j <= side; ++j) {
      const double k = conductivity[(2 * i > side ? 2 : 0) + (2 * j > side ? 1 : 0)];
      join(number(i, j), number(i - 1, j), k);
      join(number(i, j), number(i, j - 1), k);
    }
  }
  Sparse matrix(nodes, nodes);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

int main() {
  const Sparse pattern = conduction_matrix(Vector4d::Ones());
  Eigen::MatrixX4d shares(pattern.nonZeros(), 4);
  for (int k = 0; k < 4; ++k) shares.col(k) = conduction_matrix(Vector4d::Unit(k)).coeffs();
  const VectorXd heat = VectorXd::Ones(nodes);
  const Eigen::VectorXi thermometers{{410, 420, 430, 810, 830, 1210, 1220, 1230}};

  const Vector4d truth(0.5, 1.5, 4, 2);
  const VectorXd measured = Eigen::SimplicialLDLT<Sparse>(conduction_matrix(truth)).solve(heat).eval()(thermometers);

  Vector4d guess = Vector4d::Zero();
  for (int iteration = 0; iteration < 8; ++iteration) {
    const auto [predicted, jacobian] = cg::value_and_jacobian(readings)(guess, pattern, shares, heat, thermometers);
    std::printf("iteration %d  misfit %.1e\n", iteration, (predicted - measured).norm());
    guess -= jacobian.householderQr().solve(predicted - measured);
  }
  const Vector4d found = guess.array().exp();
  std::printf("conductivities %.6f %.6f %.6f %.6f\n", found[0], found[1], found[2], found[3]);
  return found.isApprox(truth, 1e-9) ? 0 : 1;
}
