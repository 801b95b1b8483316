#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"

using Eigen::MatrixXcd, Eigen::MatrixXd, Eigen::Vector2d, Eigen::VectorXd;
using test::near, test::randomised;

namespace {
constexpr auto factors = [](auto a) { return cg::svd(a); };
constexpr auto squares = [](auto a) { return std::get<1>(cg::svd(a)).squaredNorm(); };
constexpr auto first_entry = [](auto a) { return cg::real(std::get<0>(cg::svd(a))(0, 0)); };
}  // namespace

TEST_CASE("svd: derivatives for tall, wide and singular square matrices") {
  const MatrixXd u = MatrixXd{{2, -3}, {3, 6}, {6, -2}} / 7, v{{0.8, -0.6}, {0.6, 0.8}};
  const VectorXd s = Vector2d(3, 1);
  const MatrixXd a = u * s.asDiagonal() * v.transpose();
  test::check_derivatives(factors, std::tuple(u, s, v), a);
  test::check_derivatives(factors, std::tuple(v, s, u), MatrixXd(a.transpose()));
  // The leading left vector of {{2, 0}, {t, 0}} is (2, t) / |(2, t)|.
  static constexpr auto tilt = [](auto m) { return std::get<0>(cg::svd(m))(1, 0); };
  CHECK(near(cg::grad(tilt)(MatrixXd{{2, 0}, {0, 0}}), MatrixXd{{0, 0}, {0.5, 0}}));
}

TEST_CASE("svd: complex matrices of any shape, rank and scale") {
  for (const auto& [m, n, rank] : {std::array{0, 3, 0}, {4, 4, 0}, {4, 4, 1}, {3, 8, 3}, {30, 20, 11}}) {
    for (const double scale : {1.0, 1e200, 1e-200}) {
      const MatrixXcd a = randomised(MatrixXcd(m, rank)).lazyProduct(randomised(MatrixXcd(rank, n)));
      const auto [u, s, v] = cg::svd(MatrixXcd(scale * a));
      const MatrixXcd identity = MatrixXcd::Identity(s.size(), s.size()), left = u * (s / scale).asDiagonal();
      CHECK(std::is_sorted(s.begin(), s.end(), std::greater()));
      CHECK(near(left.lazyProduct(v.adjoint()), a));
      CHECK(near(u.adjoint().lazyProduct(u), identity));
      CHECK(near(v.adjoint().lazyProduct(v), identity));
    }
  }
}

TEST_CASE("svd: at repeated values, the values have a gradient and the vectors give NaN") {
  const Eigen::Matrix2cd c{{test::Complex(0, 2), 0}, {0, -2}};
  CHECK(near(cg::grad(squares)(c), 2 * c));
  CHECK(cg::grad(first_entry)(Eigen::Matrix2d{{0.8, -0.6}, {0.6, 0.8}}).array().isNaN().all());
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype(first_entry), Eigen::Matrix2cd>);
}

TEST_CASE("svd: the values may meet a fixed length while the matrix has a run-time one") {
  const auto f = [](auto a, auto weights) { return std::get<1>(cg::svd(a)).dot(weights); };
  Eigen::MatrixX2d a = Eigen::MatrixX2d::Zero(40, 2);
  a(39, 0) = 3, a(20, 1) = 4;
  const auto [value, slope] = cg::value_and_grad(f)(a, Vector2d(10, 1));
  CHECK(near(value, 43.0));
  CHECK(near(slope, a * Vector2d(1.0 / 3, 10.0 / 4).asDiagonal()));
}

TEST_CASE("svd: a simple pair of vectors has its derivative beside repeated and zero values") {
  // At a = 5 e_0 e_0^T, du_i = da_i0 / 5 and dv_j = da_0j / 5.
  const auto f = [](auto a) {
    const auto [u, s, v] = cg::svd(a);
    return u(3, 0) + 2 * v(1, 0);
  };
  Eigen::MatrixXd a = Eigen::MatrixXd::Zero(4, 3), right = a;
  a(0, 0) = 5;
  right(3, 0) = 0.2;
  right(0, 1) = 0.4;
  CHECK(near(cg::grad(f)(a), right));
}
