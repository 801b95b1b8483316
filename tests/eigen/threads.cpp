// Products of Vars that are large enough for Eigen to share out among threads. CMake builds this file with OpenMP.
#undef EIGEN_DONT_PARALLELIZE
#include <Eigen/SparseCore>
#include <constgrad/constgrad.hpp>

#include "support/catch.hpp"

namespace cg = constgrad;
using Real = cg::Var<double>;

TEST_CASE("eigen: a large dense product is recorded in the tape's thread") {
  Eigen::setNbThreads(2);
  cg::GradientTape tape;
  const auto x = tape.watch(Eigen::MatrixXd::Ones(64, 64).eval()).entries();
  const Eigen::MatrixX<Real> y = x * x;
  CHECK(tape.gradient(y.sum(), x) == Eigen::MatrixXd::Constant(64, 64, 128));
}

TEST_CASE("eigen: so is a large product with a sparse matrix that is stored by rows") {
  using ByRows = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::setNbThreads(2);
  cg::GradientTape tape;
  const auto x = tape.watch(Eigen::MatrixXd::Ones(150, 2).eval()).entries();
  const Eigen::SparseMatrix<Real, Eigen::RowMajor> a = Eigen::MatrixX<Real>::Constant(160, 150, 2).sparseView();
  const Eigen::MatrixX<Real> by_columns = a * x;
  const ByRows by_rows = a * ByRows(x);
  CHECK(tape.gradient(by_columns.sum() + by_rows.sum(), x) == Eigen::MatrixXd::Constant(150, 2, 640));
}
