#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

TEST_CASE("diag, tril and triu agree with Eigen, to second order") {
  const MatrixXd m = randomised(MatrixXd(3, 5));
  const VectorXd v = randomised(VectorXd(4));
  const MatrixXd squares = m.cwiseAbs2();
  test::check_derivatives(
      [](auto a, auto b) {
        const auto s = cg::square(a);
        return std::tuple{cg::diag(s), cg::diag(cg::square(b)), cg::tril(s), cg::triu<1>(s)};
      },
      std::tuple(VectorXd(squares.diagonal()), MatrixXd(v.cwiseAbs2().asDiagonal()),
                 MatrixXd(squares.triangularView<Eigen::Lower>()),
                 MatrixXd(squares.triangularView<Eigen::StrictlyUpper>())),
      m, v);
}

TEST_CASE("diagonal and diag_embed work on a batch") {
  const auto t = randomised(cg::TensorX<double, 3>(2, 3, 2));
  CHECK(near(cg::diagonal(t), std::array{t(0, 0, 0), t(0, 1, 1), t(1, 0, 0), t(1, 1, 1)}));
  CHECK(near(cg::diag_embed(cg::diagonal(t)),
             std::array{t(0, 0, 0), 0.0, 0.0, t(0, 1, 1), t(1, 0, 0), 0.0, 0.0, t(1, 1, 1)}));
}

TEST_CASE("tril: a NaN in the other triangle reaches neither the value nor the gradient") {
  const Eigen::Matrix2d m{{4, test::nan}, {1, 16}};
  const auto [value, slope] = cg::value_and_grad([](auto a) { return cg::sum(cg::tril(cg::sqrt(a))); })(m);
  CHECK(value == 7);
  CHECK(slope == Eigen::Matrix2d{{0.25, 0}, {0.5, 0.125}});
}

TEST_CASE("eye and arange take fixed and traced sizes, and the precision that they meet") {
  const auto [fixed, sized, scaled, four] = cg::compile([](auto a, auto v) {
    return std::tuple{a + 2 * cg::eye<2>(), cg::eye(v.size()) * v, v.array() * cg::arange(cg::extent<0>(v)),
                      cg::arange<4>()};
  })(Eigen::Matrix2f::Ones().eval(), VectorXd::Constant(3, 2).eval());
  STATIC_REQUIRE(std::is_same_v<decltype(fixed), const Eigen::Matrix2f>);
  CHECK(near(std::tuple(fixed, sized, scaled, four), std::array{3, 1, 1, 3, 2, 2, 2, 0, 2, 4, 0, 1, 2, 3}));
  CHECK(cg::extent<-1>(MatrixXd(2, 5)) == 5);
  CHECK_THROWS_AS(cg::compile([](auto n) { return cg::arange(n); })(-1), cg::ShapeError);
}

TEST_CASE("zeros_like carries no derivative, even against an infinite partial") {
  static constexpr auto f = [](auto x) { return cg::log(cg::zeros_like(x[0]) + x[1]) * cg::ones_like(x)[0]; };
  CHECK(cg::jvp(f)(Eigen::Vector2d(1, 0), Eigen::Vector2d(1, 0)) == 0);
  CHECK(cg::jvp(f)(Eigen::Vector2d(0, 1), Eigen::Vector2d(1, 0)) == test::inf);
}
