// Code and modules of Eigen that come before constgrad. The definition keeps the precompiled header away.
#define CONSTGRAD_TEST_COMES_LAST
#include <Eigen/SparseCore>
#include <complex>

namespace {
template <class T> T real_root(const T& x) { return std::sqrt(std::complex<T>(x, T(2))).real(); }
template <class T> T real_power(const T& x) { return std::pow(std::complex<T>(x), std::complex<T>(T(1))).real(); }
template <class X> auto length(const Eigen::MatrixBase<X>& x) { return x.norm(); }
template <class X> auto direction(const Eigen::MatrixBase<X>& x) { return x.normalized(); }
}  // namespace

#include <constgrad/dual/eigen.hpp>

#include "support/catch.hpp"

using D = constgrad::Dual<double, 1>;

TEST_CASE("eigen: a qualified call in an earlier header is right on an axis") {
  CHECK_THAT(real_root(D(0.0, 0)).v[0], WithinAbs(0.25, 1e-15));
  CHECK(real_power(D(0.0, 0)).v[0] == 1);
}

TEST_CASE("eigen: a norm and a direction through a MatrixBase need no plugin") {
  const Eigen::Vector3<D> origin(D(0.0, 0), 0, 0);
  CHECK(length(origin).v[0] == 0);
  CHECK(std::isnan(direction(origin)[0].v[0]));
}

TEST_CASE("eigen: a threshold of zero drops no derivative") {
  const Eigen::Matrix2<D> dense{{2, D(0.0, 0)}, {D(0.0, 0), 0}};
  Eigen::SparseMatrix<D> sparse = dense.sparseView(1, 0);
  sparse.prune(D(1), 0);
  CHECK((sparse.nonZeros() == 3 && sparse.sum().v[0] == 2));
}
