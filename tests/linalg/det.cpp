#include <Eigen/LU>

#include "support/check.hpp"

using Eigen::Matrix2cd, Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXd;
using test::near, test::near_relative, test::randomised;

namespace {
constexpr auto det = [](auto a) { return a.determinant(); };
constexpr auto logdet = [](auto a) { return cg::logdet(a); };
}  // namespace

TEST_CASE("det: two derivatives at every rank") {
  test::check_derivatives(det, -3.0, MatrixXd{{1, 2, 3}, {4, 5, 6}, {7, 8, 10}});
  test::check_derivatives(det, 0.0, MatrixXd{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}});
  test::check_derivatives(det, 0.0, MatrixXd{{0, 0, 0}, {0, 1, -2}, {0, 3, -6}});
  test::check_derivatives(det, 0.0, MatrixXd(MatrixXd::Zero(2, 2)));
  test::check_derivatives(det, 1.0, MatrixXd(0, 0));
  const Matrix2cd c = randomised(Matrix2cd());
  test::check_derivatives(det, c(0, 0) * c(1, 1) - c(0, 1) * c(1, 0), c);
}

TEST_CASE("det: the gradient at a singular matrix is its cofactors") {
  CHECK(near(cg::grad(det)(Matrix2d{{1, 2}, {2, 4}}), Matrix2d{{4, -2}, {-2, 1}}));
}

TEST_CASE("det: the third derivative along E is 6 det(E), for a 3 x 3 matrix") {
  static constexpr auto line = [](auto t, auto a, auto e) { return cg::det(a + t * e); };
  const Matrix3d a{{1, 2, 3}, {2, 4, 6}, {3, 6, 9}}, e{{1, 2, 3}, {4, 5, 6}, {7, 8, 10}};
  CHECK(near(cg::grad(cg::grad(cg::grad(line)))(0.0, a, e), -18.0));
}

TEST_CASE("det: no overflow in between") {
  const Matrix3d a = Eigen::Vector3d(1e200, 1e200, 1e-300).asDiagonal();
  CHECK(near_relative(cg::det(a), 1e100));
  CHECK(near_relative(cg::grad(det)(Matrix2d{{0, 1e-200}, {1e-200, 0}}), Matrix2d{{0, -1e-200}, {-1e-200, 0}}));
}

TEST_CASE("logdet: derivatives, range and sign") {
  test::check_derivatives(logdet, std::log(7.0), Matrix2d{{1, -3}, {2, 1}});
  CHECK(near(cg::logdet(Matrix2d{{1e200, 0}, {0, 1e200}}), 400 * std::log(10.0)));
  CHECK(cg::logdet(Matrix2d{{1, 2}, {2, 4}}) == -test::inf);
  CHECK(std::isnan(cg::logdet(Matrix2d{{0, 1}, {1, 0}})));
  STATIC_REQUIRE(cg::op_count<cg::detail::LU, decltype(cg::value_and_grad(logdet)), Eigen::MatrixXd> == 1);
}

TEST_CASE("logdet: the gradient of a complex one is conjugated") {
  const Eigen::Matrix2cd a = test::randomised(Eigen::Matrix2cd()) + 3 * Eigen::Matrix2cd::Identity();
  CHECK(test::near(cg::grad([](auto m) { return cg::real(cg::logdet(m)); })(a), a.inverse().adjoint()));
}
