// Eigen's eigensolvers for general matrices, on Vars at zeros and ties.
#include "eigen/differences.hpp"

namespace {

using namespace test;

/// The sum of exp(z / 4) over the eigenvalues, which does not depend on their order.
template <class Values> auto spectral_sum(const Values& values) {
  using std::cos, std::exp;
  using T = typename Values::Scalar::value_type;
  T sum(0);
  for (Eigen::Index k = 0; k < values.size(); ++k) sum += exp(values(k).real() / T(4)) * cos(values(k).imag() / T(4));
  return sum;
}

const std::vector<MatrixXd> simple_spectra{diagonal({2, -1, 0}),
                                           MatrixXd{{2, 1, -1}, {0, 3, 1}, {0, 0, 1}},
                                           MatrixXd{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}},
                                           MatrixXd{{2, 0, 0}, {0, 0, -1}, {0, 1, 0}},
                                           MatrixXd{{2, 1, 0}, {1, 2, 1}, {0, 1, 2}},
                                           generic(4, 4)};

TEST_CASE("eigen: a real Schur form is right at simple eigenvalues, and loud at repeated ones") {
  const auto square = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::RealSchur<MatrixX<T>> schur(a);
    const MatrixX<T> half = schur.matrixU().lazyProduct(schur.matrixT());
    return half.lazyProduct(schur.matrixU().transpose());
  };
  for (const MatrixXd& a : simple_spectra) CHECK(first_order(square, a) == "right");
  CHECK(first_order(square, diagonal({1, 2, 1})) == "loud");
  CHECK(first_order(square, diagonal({0, 0})) == "loud");
}

TEST_CASE("eigen: simple eigenvalues and eigenvectors of a general matrix are right") {
  const auto pairs = []<class T>(const MatrixX<T>& a) {
    const Eigen::EigenSolver<MatrixX<T>> solver(a);
    const MatrixX<std::complex<T>> vectors = solver.eigenvectors();
    MatrixX<T> sum = MatrixX<T>::Constant(a.rows(), 1, spectral_sum(solver.eigenvalues()));
    for (Eigen::Index k = 0; k < a.cols(); ++k) sum += vectors.col(k).cwiseAbs2() * solver.eigenvalues()(k).real();
    return sum;
  };
  for (const MatrixXd& a : simple_spectra) {
    CAPTURE(a);
    CHECK(first_order(pairs, a) == "right");
  }
  CHECK(first_order(pairs, MatrixXd{{1, 1}, {0, 1}}) == "loud");
}

TEST_CASE("eigen: a simple eigenvalue beside repeated ones is right") {
  const auto largest = []<class T>(const MatrixX<T>& a) {
    return single<T>(Eigen::EigenSolver<MatrixX<T>>(a).eigenvalues().real().maxCoeff());
  };
  CHECK(first_order(largest, MatrixXd{{1, 1, 2}, {0, 1, 1}, {0, 0, 3}}) == "right");
}

TEST_CASE("eigen: generalised eigenvalues are right at diagonal and triangular pairs") {
  const auto values = []<class T>(const MatrixX<T>& both) {
    const Eigen::Index n = both.rows();
    const Eigen::GeneralizedEigenSolver<MatrixX<T>> solver(both.leftCols(n), both.rightCols(n), false);
    return single(spectral_sum(solver.eigenvalues().eval()));
  };
  for (const MatrixXd& a : simple_spectra) {
    MatrixXd both(a.rows(), 2 * a.rows());
    both << a, MatrixXd(Eigen::VectorXd::LinSpaced(a.rows(), 1, 2).asDiagonal());
    CAPTURE(both);
    CHECK(first_order(values, both) == "right");
  }
  CHECK(first_order(values, MatrixXd{{1, 0, 1, 0}, {0, 2, 0, 2}}) == "loud");
}

}  // namespace
