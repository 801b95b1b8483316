#include <Eigen/LU>

#include "support/check.hpp"

using Eigen::Matrix2cd, Eigen::Matrix2d, Eigen::Matrix3d, Eigen::MatrixXd, Eigen::Vector2cd, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
constexpr auto solved = [](auto a, auto b) { return cg::solve(a, b); };
}  // namespace

TEST_CASE("solve: derivatives in the matrix and the right-hand side") {
  const Matrix2cd a = randomised(Matrix2cd()) + 2 * Matrix2cd{{0, 1}, {1, 0}};
  const Vector2cd b = randomised(Vector2cd());
  test::check_derivatives(solved, Vector2cd(a.inverse() * b), a, b);
}

TEST_CASE("solve: blocked sizes, with the factors shared by the gradient") {
  static constexpr auto both = cg::value_and_vjp<0, 1>(solved);
  STATIC_REQUIRE(cg::op_count<cg::detail::LU, decltype(both), MatrixXd, MatrixXd, MatrixXd> == 1);
  for (const int n : {0, 1, 5, 17, 70}) {
    const MatrixXd a = randomised(MatrixXd(n, n)), x = randomised(MatrixXd(n, 6)), db = randomised(MatrixXd(n, 6));
    const MatrixXd b = a * x, g = a.transpose() * db, da = -db * x.transpose();
    CHECK(near(both(g, a, b), std::tuple(x, da, db), 1e-10));
  }
  CHECK(
      test::contains(test::thrown<cg::ShapeError>([] { both(MatrixXd(2, 1), MatrixXd(2, 3), MatrixXd(2, 1)); }), "LU"));
}

TEST_CASE("solve: a singular matrix gives NaN, even if rounding hides its zero pivot") {
  const Eigen::Vector3d b(1, 2, 3), nans = Eigen::Vector3d::Constant(test::nan);
  CHECK(near(cg::solve(Matrix3d{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, b), nans, test::equal_nan));
  CHECK(near(cg::solve(Matrix3d{{1, 0, 0}, {0, 1, 0}, {0, 0, 0}}, b), nans, test::equal_nan));
  CHECK(near(cg::solve(Matrix3d{{test::inf, 0, 0}, {0, 1, 0}, {0, 0, 1}}, b), nans, test::equal_nan));
  CHECK(test::near_relative(cg::solve(Matrix3d{{1e200, 0, 0}, {0, 1, 0}, {0, 0, 1e-200}}, b),
                            Eigen::Vector3d(1e-200, 2, 3e200)));
}

TEST_CASE("solve: batches broadcast, and a shared matrix sums its gradients") {
  cg::TensorX<double, 3> a(1, 2, 2), b(3, 2, 1);
  a.matrix(0) = Matrix2d{{0, 2}, {4, 0}};
  for (int k = 0; k < 3; ++k) b.matrix(k) = Eigen::Vector2d(2 * k, 4);
  const auto [value, gradient] =
      cg::value_and_grad<0, 1>([](auto m, auto r) { return cg::sum(cg::solve(m, r)); })(a, b);
  CHECK(value == 6);
  CHECK(near(gradient, std::array{-1.5, -1.5, -0.75, -0.75, 0.5, 0.25, 0.5, 0.25, 0.5, 0.25}));
}

TEST_CASE("inverse: derivatives, and the reciprocal of an array") {
  const Matrix2d a{{1, 3}, {2, -1}};
  test::check_derivatives([](auto m) { return m.inverse(); }, Matrix2d(a.inverse()), a);
  CHECK(near(cg::compile([](auto x) { return x.inverse(); })(Eigen::Array2d(2, 4)), Eigen::Array2d(0.5, 0.25)));
  CHECK(near(cg::inverse(Eigen::Matrix<double, 1, 1>(4)), 0.25));
}

TEST_CASE("solve: half is factored in float, and one value may fill both slots") {
  const Eigen::Matrix2<Eigen::half> a = Matrix2d{{1, 3}, {2, -1}}.cast<Eigen::half>();
  const auto result = cg::value_and_grad([](auto m) { return cg::sum(cg::solve(m, m)); })(a);
  CHECK(near(result, std::array{2, 0, 0, 0, 0}, 1e-6));
}
