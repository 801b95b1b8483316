#include <constgrad/ops/linalg/all.hpp>

#include "support/check.hpp"

using Eigen::MatrixXcd, Eigen::MatrixXd;
using test::Complex, test::near;

namespace {
constexpr auto factors = [](auto a) { return cg::qr(a); };
}  // namespace

TEST_CASE("qr: derivatives for tall and wide matrices, with a real diagonal in R") {
  const Complex i(0, 1);
  const MatrixXcd tall = MatrixXcd{{2, -3. * i}, {3, 6. * i}, {6, -2. * i}} / 7, square{{0.8, 0.6 * i}, {0.6 * i, 0.8}};
  const MatrixXcd r{{2, 1. - i}, {0, 3}}, wide{{2, -1, 4. + i}, {0, 3, -2}};
  test::check_derivatives(factors, std::tuple(tall, r), MatrixXcd(tall.lazyProduct(r)));
  test::check_derivatives(factors, std::tuple(square, wide), MatrixXcd(square.lazyProduct(wide)));
}

TEST_CASE("qr: a zero column still gives an orthonormal Q, and a column is n x 1") {
  const MatrixXd a{{0, 3}, {0, 4}, {0, 12}};
  const auto [q, r] = cg::qr(a);
  CHECK(near(q.lazyProduct(r), a));
  CHECK(near(q.transpose().lazyProduct(q), MatrixXd::Identity(2, 2)));
  CHECK(near(cg::qr(Eigen::Vector2<long double>(3, -4)), std::array{0.6, -0.8, 5.0}));
}
