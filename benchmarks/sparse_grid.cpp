// The gradient of a sparse solve and a log determinant, for a Gaussian field on a 300 x 300 grid, against the value
// alone through Eigen's solver. Both sides keep their ordering from call to call, and factor new values each time.
#include <Eigen/SparseCholesky>
#include <constgrad/sparse.hpp>
#include <vector>

#include "compare.hpp"

using Eigen::VectorXd;
using Sparse = Eigen::SparseMatrix<double>;

constexpr auto evidence = [](auto values, auto pattern, auto b) {
  const auto factors = cg::sparse_cholesky(cg::with_values(pattern, values));
  return b.dot(factors.solve(b)) + factors.logdet();
};

Sparse screened_laplacian(int side) {
  std::vector<Eigen::Triplet<double>> entries;
  for (int node = 0; node < side * side; ++node) {
    entries.emplace_back(node, node, 4.1);
    for (const int step : {node % side + 1 < side ? 1 : 0, node / side + 1 < side ? side : 0}) {
      if (step == 0) continue;
      entries.emplace_back(node, node + step, -1);
      entries.emplace_back(node + step, node, -1);
    }
  }
  Sparse matrix(Eigen::Index{side} * side, Eigen::Index{side} * side);
  matrix.setFromTriplets(entries.begin(), entries.end());
  return matrix;
}

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  const Sparse pattern = screened_laplacian(300);
  const VectorXd b = VectorXd::Random(pattern.rows());
  constexpr double drift = 1.001;

  VectorXd values = pattern.coeffs();
  std::tuple<double, VectorXd> ours;
  cg::Workspace workspace;
  const auto our_gradient = [&] {
    values *= drift;
    cg::value_and_grad(evidence).into(workspace, ours, values, pattern, b);
  };

  Sparse matrix = pattern;
  Eigen::SimplicialLDLT<Sparse> solver;
  solver.analyzePattern(matrix);
  double quadratic = 0, logdet = 0;
  const auto plain_value = [&] {
    matrix *= drift;
    solver.factorize(matrix);
    quadratic = b.dot(solver.solve(b));
    logdet = solver.vectorD().array().log().sum();
  };

  // Scaling the matrix by t gives quadratic / t + logdet + n log t, whose slope at 1 checks the gradient.
  bench::compare({"sparse solve and log determinant, 300 x 300 grid", "Eigen's factor and solve", 4}, our_gradient,
                 plain_value, [&] {
                   const auto& [value, gradient] = ours;
                   return bench::agree(value, quadratic + logdet) &&
                          bench::agree(gradient.dot(values), static_cast<double>(b.size()) - quadratic);
                 });
}
