#include <Eigen/Dense>
#include <constgrad/debug/check_gradient.hpp>
#include <constgrad/sparse.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near;

namespace {

// Its pattern is not symmetric, and its symmetric part is positive definite.
const MatrixXd dense{{5, 1, 0, 0, -2}, {0.5, 4, 0, 1, 0}, {0, 0, 3, 0, 0}, {0, 0, -1, 6, 1}, {1, 0, 0, 2, 5}};

/// With gaps in its arrays.
template <class Sparse> Sparse uncompressed() {
  Sparse pattern = dense.sparseView();
  pattern.reserve(Eigen::VectorXi::Constant(5, 2));
  return pattern;
}

template <class Sparse> VectorXd stored_values() { return Sparse(dense.sparseView()).coeffs(); }

/// A weighted sum of all that can be done with a matrix, and the same through the dense ops.
constexpr auto by_sparse = [](auto values, auto b, auto pattern) {
  const auto a = cg::with_values(pattern, values);
  const auto factors = cg::sparse_cholesky(a);
  return (a * b).squaredNorm() + factors.solve(b).squaredNorm() + factors.logdet() +
         cg::sparse_lu(a).solve(b.col(1)).dot(b.col(0));
};
constexpr auto by_dense = [](auto values, auto b, auto places) {
  const auto a = cg::reshape<5, 5>(cg::scatter_add(cg::zeros<double, 25>(), places, values)).matrix();
  const auto symmetric = 0.5 * (a + a.transpose());
  return (a * b).squaredNorm() + cg::solve(symmetric, b).squaredNorm() + cg::logdet(symmetric) +
         cg::solve(a, b.col(1)).dot(b.col(0));
};

template <class Sparse> Eigen::VectorXi places_of(const Sparse& pattern) {
  Eigen::VectorXi places(pattern.nonZeros());
  for (cg::Index line = 0, k = 0; line < pattern.outerSize(); ++line)
    for (typename Sparse::InnerIterator entry(pattern, line); entry; ++entry)
      places[k++] = static_cast<int>(5 * entry.row() + entry.col());
  return places;
}

}  // namespace

TEMPLATE_TEST_CASE(
    "products, solves and the log determinant agree with the dense ops, in both modes and to second order", "",
    Eigen::SparseMatrix<double>, (Eigen::SparseMatrix<double, Eigen::RowMajor, long>)) {
  const VectorXd values = stored_values<TestType>(), direction = test::randomised(values);
  const MatrixXd b = test::randomised(MatrixXd(5, 2));
  for (const TestType& pattern : {TestType(dense.sparseView()), uncompressed<TestType>()}) {
    const auto places = places_of(pattern);
    CHECK(near(cg::value_and_grad<0, 1>(by_sparse)(values, b, pattern),
               cg::value_and_grad<0, 1>(by_dense)(values, b, places)));
    CHECK(near(cg::jvp(by_sparse)(direction, values, b, pattern), cg::jvp(by_dense)(direction, values, b, places)));
    CHECK(near(cg::hessian(by_sparse)(values, b, pattern), cg::hessian(by_dense)(values, b, places)));
  }
}

TEST_CASE("the values of a complex product have a gradient") {
  using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;
  const auto pattern = uncompressed<Sparse>();
  const Eigen::VectorXcd values = test::randomised(Eigen::VectorXcd(pattern.nonZeros())),
                         x = test::randomised(Eigen::VectorXcd(5));
  constexpr auto f = [](auto v, auto at, auto where) {
    const auto a = cg::with_values(where, v);
    return (a * at + a.adjoint() * at).squaredNorm();
  };
  CHECK(cg::check_gradient<0, 1>(f, values, x, pattern));
}
