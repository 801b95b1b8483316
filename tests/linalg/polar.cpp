#include <Eigen/Dense>
#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"

using Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXd, Eigen::Vector3d;
using test::near;

namespace {

Matrix3d rotation(double angle) { return Eigen::AngleAxisd(angle, Vector3d(2, -3, 6) / 7).toRotationMatrix(); }

constexpr auto rigid = [](auto f) {
  const auto deformation = cg::reshape<3, 3>(f).matrix();
  return (deformation - cg::nearest_rotation(deformation)).squaredNorm();
};

/// Of that energy at u diag(s) v^T: 2 I, less a term for each twist (Smith, de Goes and Kim, 2019).
Eigen::Matrix<double, 9, 9> rigid_hessian(const Matrix3d& u, const Vector3d& s, const Matrix3d& v) {
  Eigen::Matrix<double, 9, 9> hessian = 2 * Eigen::Matrix<double, 9, 9>::Identity();
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const Matrix3d twist = u.col(i) * v.col(j).transpose() - u.col(j) * v.col(i).transpose();
    const Eigen::Vector<double, 9> flat = twist.reshaped<Eigen::RowMajor>();
    hessian -= 2 / (s[i] + s[j]) * flat * flat.transpose();
  }
  return hessian;
}

template <class M> std::tuple<M, MatrixXd> polar_by_svd(const M& a) {
  const Eigen::JacobiSVD<MatrixXd> svd(a, Eigen::ComputeThinU | Eigen::ComputeThinV);
  return {svd.matrixU() * svd.matrixV().transpose(),
          svd.matrixV() * svd.singularValues().asDiagonal() * svd.matrixV().transpose()};
}

constexpr auto both_factors = [](auto a) { return cg::polar(a); };

}  // namespace

TEST_CASE("nearest_rotation: the rigid energy at and near rest, under uniaxial stretch, flattened and inverted") {
  for (const double angle : {0.0, 1e-9, 1.0, 3.14159}) {
    for (const Vector3d& s : {Vector3d(1, 1, 1), Vector3d(1 + 1e-9, 1, 1 - 1e-13), Vector3d(1.2, 1, 1),
                              Vector3d(1, 1, 0.3), Vector3d(1, 1, 0), Vector3d(1, 1, 1e-12), Vector3d(1, 1, -0.5),
                              Vector3d(3, 0.7, -0.6), Vector3d(1e4, 2, 1)}) {
      CAPTURE(angle, s);
      const Matrix3d u = rotation(angle), v = rotation(-0.4 * angle), f = u * s.asDiagonal() * v.transpose();
      const Eigen::Vector<double, 9> flat = f.reshaped<Eigen::RowMajor>();
      CHECK(near(cg::grad(rigid)(flat), Matrix3d(2 * (f - u * v.transpose())), 1e-11));
      CHECK(near(cg::hessian(rigid)(flat), rigid_hessian(u, s, v), 1e-11));
    }
  }
}

TEST_CASE("nearest_rotation: a tie between two rotations has no derivative") {
  constexpr auto entry = [](auto a) { return cg::nearest_rotation(a)(0, 1); };
  const Matrix3d mirror = rotation(1) * Vector3d(1, 1, -1).asDiagonal();
  CHECK(near(cg::nearest_rotation(mirror).determinant(), 1.0));
  CHECK(cg::grad(entry)(mirror).hasNaN());
  CHECK(cg::grad(entry)(MatrixXd(mirror)).hasNaN());
  CHECK(cg::grad(entry)(Matrix2d::Zero().eval()).hasNaN());
  CHECK(cg::nearest_rotation(Matrix3d::Constant(test::nan).eval()).array().isNaN().all());
}

TEST_CASE("nearest_rotation: two derivatives at other orders, and over a batch") {
  const Matrix2d turn = Eigen::Rotation2Dd(0.7).toRotationMatrix();
  test::check_derivatives(cg::nearest_rotation, turn, Matrix2d(turn * Eigen::Vector2d(2, -1).asDiagonal()));
  const MatrixXd same = MatrixXd::Identity(4, 4), flat = Eigen::Vector4d(1, 1, 1, 0).asDiagonal();
  test::check_derivatives(cg::nearest_rotation, same, flat);
  const std::vector<Matrix3d> batch{2 * rotation(1), rotation(2) * Vector3d(-1, 2, 3).asDiagonal()};
  CHECK(near(cg::nearest_rotation(batch), std::tuple(rotation(1), rotation(2))));
}

TEST_CASE("polar: square, tall and wide, where the singular values repeat and where they do not") {
  for (const MatrixXd& a : {MatrixXd(-rotation(1)), MatrixXd(rotation(1).leftCols(2)), MatrixXd(rotation(1).topRows(2)),
                            test::randomised(MatrixXd(4, 2)), test::randomised(MatrixXd(2, 4))})
    test::check_derivatives(both_factors, polar_by_svd(a), a);
  const Eigen::Matrix<double, 3, 2> membrane = rotation(2).leftCols<2>();
  test::check_derivatives(both_factors, std::tuple(membrane, Matrix2d::Identity().eval()), membrane);
}

TEST_CASE("polar: a complex matrix") {
  const Eigen::Matrix2cd u = test::randomised(Eigen::Matrix2cd()).householderQr().householderQ();
  test::check_derivatives(both_factors, std::tuple(u, Eigen::Matrix2cd(2 * Eigen::Matrix2cd::Identity())),
                          Eigen::Matrix2cd(2 * u));
}
