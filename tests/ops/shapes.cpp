#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::MatrixXd, Eigen::VectorXd;
using test::near, test::randomised;

TEST_CASE("reverse, tile and pad, with fixed and traced parameters") {
  const MatrixXd m = randomised(MatrixXd(2, 5)), s = m.cwiseAbs2();
  MatrixXd padded = MatrixXd::Zero(3, 8);
  padded.block(1, 2, 2, 5) = s;
  test::check_derivatives(
      [](auto a) {
        const auto b = cg::square(a);
        return std::tuple{cg::reverse<1>(b), cg::tile<2, 3>(b), cg::tile(b, a.rows()), cg::pad<1, 0, 2, 1>(b),
                          cg::pad(b, 1, 0, a.rows(), 1)};
      },
      std::tuple(MatrixXd(s.rowwise().reverse()), MatrixXd(s.replicate(2, 3)), MatrixXd(s.replicate(1, 2)), padded,
                 padded),
      m);
}

TEST_CASE("reshape, transpose, broadcast, slice and join") {
  const MatrixXd m = randomised(MatrixXd(2, 3)), s = m.cwiseAbs2();
  test::check_derivatives(
      [](auto a) {
        const auto b = cg::square(a);
        return std::tuple{cg::reshape<-1>(b),
                          cg::squeeze<1>(cg::transpose<2, 0, 1>(cg::expand_dims<0>(b))).matrix(),
                          cg::broadcast_to<2, 2>(b.col(1)).matrix(),
                          cg::slice<1, 2>(b, 1, 1),
                          cg::concat<1>(b, b),
                          cg::stack<1>(b.col(0), b.col(2))};
      },
      std::tuple(VectorXd(s.reshaped<Eigen::RowMajor>()), MatrixXd(s.transpose()),
                 MatrixXd(s.col(1).transpose().replicate(2, 1)), MatrixXd(s.block(1, 1, 1, 2)),
                 MatrixXd(s.replicate(1, 2)), MatrixXd(s(Eigen::seqN(0, 2), {0, 2}))),
      m);
}

TEST_CASE("empty axes and zero repeats") {
  static constexpr auto f = [](auto x, auto n) { return cg::sum(cg::pad(cg::tile(cg::reverse(x), n), 1, n)); };
  const auto at = [](const VectorXd& x, int n) { return cg::value_and_grad(f)(x, n); };
  CHECK(near(at(VectorXd(), 2), 0));
  CHECK(near(at(VectorXd::Ones(2), 0), std::array{0, 0, 0}));
  CHECK(near(at(VectorXd::Ones(1), 3), std::array{3, 3}));
  CHECK_THROWS_AS(at(VectorXd::Ones(2), -1), cg::ShapeError);
}

TEST_CASE("unpack: a plain vector and a Var have entries too") {
  const Eigen::Vector2d v(3, 4);
  CHECK(cg::unpack(v) == std::array{3.0, 4.0});
  cg::GradientTape tape;
  const auto x = tape.watch(v);
  const auto [a, b] = cg::unpack(x);
  CHECK(tape.gradient(a * b, x) == Eigen::Vector2d(4, 3));
}
