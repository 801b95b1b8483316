#include "support/check.hpp"

using Eigen::MatrixXd;
using test::Complex, test::near;

namespace {
constexpr auto factors = [](auto a) { return cg::qr(a); };
}  // namespace

TEST_CASE("qr: derivatives for tall and wide matrices") {
  const MatrixXd tall = MatrixXd{{2, -3}, {3, 6}, {6, -2}} / 7, square{{0.8, 0.6}, {0.6, -0.8}};
  const MatrixXd r{{2, -1}, {0, 3}}, wide{{2, -1, 4}, {0, 3, -2}};
  test::check_derivatives(factors, std::tuple(tall, r), MatrixXd(tall * r));
  test::check_derivatives(factors, std::tuple(square, wide), MatrixXd(square * wide));
}

TEST_CASE("qr: complex derivatives, with a real diagonal") {
  const Eigen::Matrix2cd q{{0.8, Complex(0, 0.6)}, {Complex(0, 0.6), 0.8}}, r{{2, Complex(1, -1)}, {0, 3}};
  test::check_derivatives(factors, std::tuple(q, r), Eigen::Matrix2cd(q * r));
}

TEST_CASE("qr: a zero column still gives an orthonormal Q, and a column is n x 1") {
  const MatrixXd a{{0, 3}, {0, 4}, {0, 12}};
  const auto [q, r] = cg::qr(a);
  CHECK(near(q * r, a));
  CHECK(near(q.transpose() * q, MatrixXd::Identity(2, 2)));
  CHECK(near(cg::qr(Eigen::Vector2<long double>(3, -4)), std::array{0.6, -0.8, 5.0}));
}
