#include <Eigen/Geometry>
#include <Eigen/SparseCore>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::Vector2cd, Eigen::Vector3cd, Eigen::Vector3d, Eigen::VectorXd;
using test::near, test::randomised;

TEST_CASE("outer: neither side is conjugated") {
  const Vector2cd a = randomised(Vector2cd());
  const Vector3cd b = randomised(Vector3cd());
  test::check_derivatives([](auto x, auto y) { return cg::outer(x, y); }, (a * b.transpose()).eval(), a, b);

  static constexpr auto f = [](auto x, auto y) { return cg::sum(cg::outer(x, y)); };
  STATIC_REQUIRE(cg::op_count<cg::op::Outer, decltype(cg::grad(f)), Eigen::Vector2d, Vector3d> == 0);
}

TEST_CASE("cross: the member conjugates as Eigen's does, and batches broadcast") {
  const Vector3cd a = randomised(Vector3cd()), b = randomised(Vector3cd());
  test::check_derivatives([](auto x, auto y) { return x.cross(y); }, Vector3cd(a.cross(b)), a, b);

  const std::vector<Vector3d> axes{Vector3d::UnitX(), Vector3d::UnitY()};
  static constexpr auto f = [](auto x, auto all) { return cg::sum(cg::cross(x, all)); };
  CHECK(near(cg::grad(f)(Vector3d(1, 2, 3), axes), Vector3d(1, -1, 0)));
  CHECK_THROWS_AS(cg::cross(VectorXd::Ones(4).eval(), VectorXd::Ones(4).eval()), cg::ShapeError);
}

TEST_CASE("trace: its gradient is the identity") {
  const auto result = cg::value_and_grad([](auto a) { return a.trace(); })(MatrixXd{{1, 2, 3}, {4, 5, 6}});
  CHECK(near(result, std::tuple(6, MatrixXd{{1, 0, 0}, {0, 1, 0}})));
}

TEMPLATE_TEST_CASE("sparse: products in either storage order, compressed or not", "", Eigen::SparseMatrix<double>,
                   (Eigen::SparseMatrix<double, Eigen::RowMajor, long>)) {
  const MatrixXd dense{{0, 2, 0}, {-1, 0, 3}};
  TestType s(2, 3);
  s.reserve(Eigen::VectorXi::Constant(s.outerSize(), 4));
  s.insert(0, 1) = 2, s.insert(1, 0) = -1, s.insert(1, 2) = 3;

  static constexpr auto f = [](auto x, auto m) { return (m * x).squaredNorm() / 2; };
  static constexpr auto all = [](auto x, auto m) {
    return std::tuple{cg::grad(f)(x, m), cg::jvp(cg::grad(f))(x, x, m), x.transpose() * m.transpose(),
                      cg::matmul(m, x)};
  };
  const VectorXd x = Vector3d(1, 2, 3), y = dense * x, gradient = dense.transpose() * y;
  CHECK(near(cg::compile(all)(x, s), std::tuple(gradient, gradient, y, y)));
  s.makeCompressed();
  CHECK(near(cg::compile(all)(x, s), std::tuple(gradient, gradient, y, y)));
  CHECK_THROWS_AS(cg::compile(all)(y, s), cg::ShapeError);
  CHECK(near(cg::compile(all)(x, TestType(0, 3)), std::array<double, 6>{}));
}
