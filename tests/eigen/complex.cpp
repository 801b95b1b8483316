// std::complex of Vars and duals, on the axes and at zeros. The reference is differences of std::complex<double>.
#include <constgrad/constgrad.hpp>

#include <Eigen/SparseCore>

#include "eigen/differences.hpp"

namespace {

using namespace test;

/// The left half of a has the real parts, and the right half the imaginary ones.
template <class T> MatrixX<std::complex<T>> joined(const MatrixX<T>& a) {
  const Eigen::Index n = a.cols() / 2;
  return a.leftCols(n).binaryExpr(a.rightCols(n), [](const T& x, const T& y) { return std::complex<T>(x, y); });
}
template <class T> MatrixX<T> parted(const MatrixX<std::complex<T>>& z) {
  MatrixX<T> a(z.rows(), 2 * z.cols());
  a << z.real(), z.imag();
  return a;
}

TEST_CASE("eigen: the functions of <complex> are right on the axes") {
  const auto all = []<class T>(const MatrixX<T>& a) -> MatrixX<T> {
    const std::complex<T> z(a(0), a(1)), turned(-a(1), a(0));
    VectorX<std::complex<T>> w(13);
    w << std::asin(z), std::acos(z), std::atan(z), std::asinh(z), std::atanh(z), std::acosh(z + T(2)), std::abs(z),
        std::sqrt(z), std::log10(z), std::pow(z, a(0)), std::pow(z, turned), std::pow(T(2), z), std::pow(z, 2.5);
    return parted<T>(w);
  };
  for (const MatrixXd& a : {MatrixXd{{0.5, 0}}, MatrixXd{{0, -0.5}}, MatrixXd{{-1, 1}}}) {
    CHECK(first_order(all, a) == "right");
    CHECK(on_nested_duals(all, a) == "right");
  }
}

TEST_CASE("eigen: at a complex zero a whole power is right, and what has no derivative is loud") {
  const std::complex<Forward> z(Forward(0.0, 0), Forward(0.0, 1)), one(1);
  CHECK(std::pow(z, one).real().v[0] == 1);
  CHECK(std::isnan(std::pow(z, Forward(0.5)).real().v[0]));
  CHECK(std::isnan(std::asin(z + one).real().v[0]));

  const ForwardTwice s(Forward(0.0, 0), 0), modulus = std::abs(std::complex(s, 2 * s));
  CHECK(std::isnan((modulus * modulus).v[0].v[0]));
}

TEST_CASE("eigen: solvers of complex matrices are right at exact zeros") {
  const auto solved = []<class T>(const MatrixX<T>& parts) -> MatrixX<T> {
    using C = std::complex<T>;
    const MatrixX<C> a = joined(parts);
    const VectorX<C> b = VectorX<C>::Unit(2, 1);
    const Eigen::SelfAdjointEigenSolver<MatrixX<C>> spectrum(a);
    const Eigen::SparseMatrix<C> sparse = a.sparseView();
    Eigen::JacobiRotation<C> givens, jacobi;
    givens.makeGivens(a(0, 0), a(1, 0));
    jacobi.makeJacobi(a, 0, 1);
    MatrixX<C> x(2, 7);
    x << a.householderQr().solve(b), a.partialPivLu().solve(b), a.ldlt().solve(b),
        spectrum.eigenvectors() * spectrum.eigenvalues().cwiseAbs2().asDiagonal() * spectrum.eigenvectors().adjoint() *
            b,
        sparse.template triangularView<Eigen::Lower>().solve(b), Eigen::Vector2<C>(givens.s(), jacobi.s()),
        a.col(0).stableNormalized();
    return parted(x);
  };
  CHECK(on_duals(solved, MatrixXd{{2, 1, 0, 1}, {0, 3, 0, 1}}) == "right");
  CHECK(on_duals(solved, MatrixXd{{2, 1, -1, 1}, {0.5, 3, 1, 1}}) == "right");
}

}  // namespace
