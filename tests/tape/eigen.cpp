// Eigen's own algorithms, on matrices of scalar Vars.
#include <Eigen/Dense>
#include <Eigen/SparseCholesky>
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

namespace {

using Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXd, Eigen::Vector2d, Eigen::Vector3d, Eigen::VectorXd;
using Real = cg::Var<double>;
using test::near;

template <class T> Eigen::Vector3<T> turned(const Eigen::Vector3<T>& v) {
  const Eigen::Quaternion<T> q(Eigen::AngleAxis<T>(v.norm(), v.normalized()));
  const Eigen::Vector3<T> offset = Vector3d(1, 2, 3) * v[0];
  return (q.toRotationMatrix() * 2.0).inverse() * offset + Matrix3d::Ones() * v;
}

TEST_CASE("tape: code that is templated on its scalar runs unchanged") {
  const Vector3d at(0.3, -0.2, 0.5);
  cg::GradientTape tape;
  const Eigen::Vector3<Real> v = tape.watch(at).entries();
  const Matrix3d jacobian = tape.jacobian(turned(v), v);
  for (int k = 0; k < 3; ++k) {
    const Vector3d h = 1e-5 * Vector3d::Unit(k);
    CHECK(near(Vector3d(jacobian.col(k)), Vector3d((turned<double>(at + h) - turned<double>(at - h)) / 2e-5), 1e-8));
  }
}

TEST_CASE("tape: triangular solves keep the derivatives of entries that are zero") {
  const MatrixXd a = GENERATE(MatrixXd{{4, 0}, {0, 9}}, MatrixXd{{4, 1}, {1, 9}});
  const VectorXd right = GENERATE(VectorXd{{0, 5}}, VectorXd{{0, 0}});
  cg::GradientTape tape{cg::persistent};
  const auto b = tape.watch(right).entries();
  const Eigen::MatrixX<Real> m = a.cast<Real>();
  const auto solves = [&](const Eigen::VectorX<Real>& x) { return near(tape.jacobian(x, b), MatrixXd(a.inverse())); };
  CHECK(solves(m.llt().solve(b)));
  CHECK(solves(m.ldlt().solve(b)));
  CHECK(solves(m.partialPivLu().solve(b)));

  Eigen::RowVectorX<Real> row = b.transpose();
  m.triangularView<Eigen::Upper>().solveInPlace<Eigen::OnTheRight>(row);
  CHECK(near(tape.jacobian(Eigen::VectorX<Real>(row), b),
             MatrixXd(MatrixXd(a.triangularView<Eigen::Lower>()).inverse())));

  const Eigen::SparseMatrix<Real> sparse = Eigen::SparseMatrix<double>(a.sparseView()).cast<Real>();
  CHECK(solves(Eigen::SimplicialLLT<Eigen::SparseMatrix<Real>>(sparse).solve(b)));
}

TEST_CASE("tape: Householder QR keeps the derivatives of zeros below the diagonal") {
  const MatrixXd a = GENERATE(MatrixXd{{4, 0}, {0, 9}}, MatrixXd{{-4, 1}, {2, 9}});
  const VectorXd b{{1, 2}}, x = a.inverse() * b;
  cg::GradientTape tape;
  const auto m = tape.watch(a).entries();
  const Eigen::VectorX<Real> solution = m.householderQr().solve(b.cast<Real>());
  CHECK(near(tape.gradient(solution, m), MatrixXd(-a.inverse().colwise().sum().transpose() * x.transpose())));
}

TEST_CASE("tape: a matrix of Vars is a source, and an argument of a compiled function") {
  const Matrix2d a{{1, 2}, {3, 5}};
  cg::GradientTape tape{cg::persistent};
  const auto m = tape.watch(a).entries();
  const Matrix2d cofactors{{5, -3}, {-2, 1}};
  CHECK(tape.gradient(m.determinant(), m) == cofactors);
  CHECK(near(tape.gradient(cg::det(m), m), cofactors));
  const Eigen::VectorX<Real> image = MatrixXd(a) * Eigen::VectorX<Real>(m.col(0));
  CHECK(tape.gradient(image, m) == Matrix2d{{4, 0}, {7, 0}});
  CHECK(tape.gradient(m(0, 1) * 3, m) == Matrix2d{{0, 3}, {0, 0}});
  CHECK(tape.vjp(a, Eigen::Matrix2<Real>(m.transpose()), m) == a.transpose());
}

TEST_CASE("tape: matrices of Vars nest") {
  const auto gradient = cg::gradients_function([](const auto& x) {
    const auto v = x.entries();
    return v[0] * v.squaredNorm();
  });
  cg::GradientTape tape;
  const auto x = tape.watch(Vector2d(1, 2));
  CHECK(tape.jacobian(std::get<0>(gradient(x)), x) == Matrix2d{{6, 4}, {4, 2}});
}

}  // namespace
