// Work on Vars that would be shared out among threads. CMake builds this file with OpenMP.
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

#ifdef _OPENMP
TEST_CASE("untraced: an OpenMP loop runs in the tape's thread, and later ones in as many as they ask for") {
  const auto squares = cg::untraced([]<class T>(const std::vector<T>& x) {
    std::vector<T> y(x.size());
#pragma omp parallel for num_threads(2)
    for (std::size_t i = 0; i < x.size(); ++i) y[i] = x[i] * x[i];
    return std::accumulate(y.begin(), y.end(), T(0));
  });
  const int levels = omp_get_max_active_levels();
  CHECK(cg::grad(squares)(std::vector<double>(100, 1.0)) == std::vector<double>(100, 2.0));
  CHECK(omp_get_max_active_levels() == levels);
}
#endif
