#include "support/check.hpp"

using Eigen::Matrix2cd, Eigen::Matrix2d, Eigen::MatrixXd, Eigen::Vector2d;
using test::Complex, test::near, test::randomised;

TEST_CASE("cholesky: derivatives, of the Hermitian part") {
  const Matrix2cd l{{2, 0}, {Complex(1, -1), 3}}, skew{{Complex(0, 1), 1}, {-1, 0}};
  test::check_derivatives([](auto a) { return cg::cholesky(a); }, l, Matrix2cd(l * l.adjoint() + skew));
}

TEST_CASE("cholesky: blocked sizes, and NaN unless positive definite") {
  for (const int n : {0, 3, 17, 300}) {
    MatrixXd l = randomised(MatrixXd(n, n)).triangularView<Eigen::Lower>();
    l.diagonal().setConstant(20);
    MatrixXd a = l * l.transpose();
    CHECK(near(cg::cholesky(a), l));
    if (n > 0) a(n - 1, n - 1) = -1;
    CHECK(cg::cholesky(a).array().isNaN().all());
  }
  CHECK(cg::cholesky(Matrix2d{{2, 2}, {2, 2}}).array().isNaN().all());
}

TEST_CASE("triangular_solve: derivatives, and the other triangle is not read") {
  const Matrix2cd u{{Complex(2, 1), Complex(1, -1)}, {0, 3}}, x = randomised(Matrix2cd());
  const Matrix2cd a = u + Matrix2cd{{0, 0}, {test::nan, 0}};
  test::check_derivatives([](auto m, auto b) { return cg::triangular_solve<cg::upper>(m, b); }, x, a, Matrix2cd(u * x));
  CHECK(cg::triangular_solve<cg::lower>(Matrix2d{{1, 0}, {1, 0}}, Vector2d(1, 1)).array().isNaN().all());
}

TEST_CASE("cholesky_solve: derivatives") {
  const Matrix2d l{{2, 0}, {1, 3}};
  const Vector2d x(1, -2), b = l * l.transpose() * x;
  test::check_derivatives([](auto m, auto r) { return cg::cholesky_solve(m, r); }, x, l, b);
}

TEST_CASE("llt: a zero entry of the right-hand side keeps its derivative") {
  static constexpr auto f = [](auto b, auto a) { return a.llt().solve(b); };
  const Eigen::VectorXd b = Vector2d(0, 5);
  CHECK(near(cg::jacobian(f)(b, MatrixXd{{4, 0}, {0, 9}}), Matrix2d{{0.25, 0}, {0, 1.0 / 9}}));
}

TEST_CASE("llt: as in Eigen, only the lower triangle is read") {
  static constexpr auto f = [](auto a, auto b) {
    const auto llt = a.llt();
    return std::tuple{llt.matrixL(), llt.matrixU().solve(b), llt.matrixL() * b};
  };
  const Matrix2d a{{4, test::nan}, {2, 10}};
  CHECK(near(cg::compile(f)(a, Vector2d(3, 3)), std::tuple(Matrix2d{{2, 0}, {1, 3}}, 1, 1, 6, 12)));
  STATIC_REQUIRE(cg::op_count<cg::op::Cholesky, decltype(cg::compile(f)), Eigen::MatrixXd, Eigen::VectorXd> == 1);
}

TEST_CASE("ldlt and lu: they solve as Eigen's do, and ldlt reads only the lower triangle") {
  const auto f = [](auto a, auto b) { return std::tuple{a.ldlt().solve(b), a.lu().solve(b), a.lu().determinant()}; };
  const Eigen::Matrix2d a{{2, 7}, {1, -3}};
  const Eigen::Vector2d b(1, 4);
  CHECK(near(cg::compile(f)(a, b), std::tuple{a.ldlt().solve(b).eval(), a.lu().solve(b).eval(), a.determinant()}));
}
