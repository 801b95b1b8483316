// Eigen's eigensolvers for general matrices, on Vars at zeros and ties.
#include <constgrad/constgrad.hpp>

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

/// The same sum, as the trace of a power series.
MatrixXd trace_of_exponential(const MatrixXd& a) {
  MatrixXd term = MatrixXd::Identity(a.rows(), a.cols());
  double sum = 0;
  for (int k = 1; k < 30; ++k) {
    sum += term.trace();
    term = (term.lazyProduct(a) / (4 * k)).eval();
  }
  return single(sum);
}

const std::vector<MatrixXd> simple_spectra{diagonal({2, -1, 0}),
                                           MatrixXd{{2, 1, -1}, {0, 3, 1}, {0, 0, 1}},
                                           MatrixXd{{0, 1, 0}, {0, 0, 1}, {1, 0, 0}},
                                           MatrixXd{{2, 0, 0}, {0, 0, -1}, {0, 1, 0}},
                                           MatrixXd{{2, 1, 0}, {1, 2, 1}, {0, 1, 2}},
                                           generic(4, 4)};

TEST_CASE("eigen: a real Schur form is right at simple eigenvalues, and loud at repeated ones") {
  const auto rebuilt = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const Eigen::RealSchur<MatrixX<T>> schur(a);
    const MatrixX<T> half = schur.matrixU().lazyProduct(schur.matrixT());
    return half.lazyProduct(schur.matrixU().transpose());
  };
  for (const MatrixXd& a : simple_spectra) CHECK(both_orders(rebuilt, a) == "right");
  CHECK(first_order(rebuilt, diagonal({1, 2, 1})) == "loud");
  CHECK(first_order(rebuilt, diagonal({0, 0})) == "loud");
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
}

TEST_CASE("eigen: a defective eigenvalue is loud, however rounding splits it") {
  const auto sum = []<class T>(const MatrixX<T>& a) {
    return single(spectral_sum(Eigen::EigenSolver<MatrixX<T>>(a).eigenvalues()));
  };
  const MatrixXd jordan{{1, 1, 0}, {0, 1, 1}, {0, 0, 1}}, basis = regular_matrices().front();
  CHECK(first_order(sum, jordan) == "loud");
  CHECK(first_order(sum, basis * jordan * MatrixXd(basis.inverse())) == "loud");
}

TEST_CASE("eigen: a simple eigenvalue beside repeated ones is right") {
  const auto largest = []<class T>(const MatrixX<T>& a) {
    return single<T>(Eigen::EigenSolver<MatrixX<T>>(a).eigenvalues().real().maxCoeff());
  };
  CHECK(first_order(largest, MatrixXd{{1, 1, 2}, {0, 1, 1}, {0, 0, 3}}) == "right");
}

TEST_CASE("eigen: generalised eigenvalues are right at diagonal and triangular pairs") {
  const auto plain = [](const MatrixXd& both) {
    return trace_of_exponential(MatrixXd(both.rightCols(both.rows())).inverse() * MatrixXd(both.leftCols(both.rows())));
  };
  const auto taped = [](const MatrixX<Once>& both) {
    const Eigen::Index n = both.rows();
    const Eigen::GeneralizedEigenSolver<MatrixX<Once>> solver(both.leftCols(n), both.rightCols(n), false);
    return single(spectral_sum(solver.eigenvalues().eval()));
  };
  for (const MatrixXd& a : simple_spectra) {
    MatrixXd both(a.rows(), 2 * a.rows());
    both << a, MatrixXd(Eigen::VectorXd::LinSpaced(a.rows(), 1, 2.6).asDiagonal());
    CAPTURE(both);
    CHECK(gradient_verdict(plain, taped, both) == "right");
  }
  CHECK(gradient_verdict(plain, taped, MatrixXd{{1, 0, 1, 0}, {0, 2, 0, 2}}) == "loud");
}

}  // namespace
