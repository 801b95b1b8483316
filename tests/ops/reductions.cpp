#include "support/check.hpp"

using Eigen::ArrayXXd, Eigen::ArrayXd;
using test::inf, test::near, test::randomised;

TEST_CASE("sums, extremes and norms over each axis") {
  const ArrayXXd m = randomised(ArrayXXd(3, 5));
  test::check_derivatives(
      [](auto a) {
        return std::tuple{cg::mean<1>(a * a), cg::reduce_min<1>(a * a), cg::reduce_max(a * a), cg::norm<0>(a)};
      },
      std::tuple(ArrayXd(m.square().rowwise().mean()), ArrayXd(m.square().rowwise().minCoeff()), m.square().maxCoeff(),
                 ArrayXd(m.colwise().norm())),
      m);
}

TEST_CASE("logsumexp, softmax and log_softmax") {
  ArrayXXd m = randomised(ArrayXXd(3, 5));
  m.row(1).setConstant(0.5);  // a tie is no kink
  const ArrayXd totals = m.exp().rowwise().sum().log();
  test::check_derivatives(
      [](auto a) { return std::tuple{cg::logsumexp<1>(a), cg::softmax(a), cg::log_softmax<-1>(a)}; },
      std::tuple(totals, ArrayXXd(m.exp() / m.exp().sum()), ArrayXXd(m.colwise() - totals)), m);
}

TEST_CASE("logsumexp and softmax with infinite, dominant and no entries") {
  static constexpr auto f = [](auto x) { return cg::logsumexp(x); };
  const auto at = [](std::vector<double> x) { return cg::value_and_grad(f)(x); };
  CHECK(near(at({800, -inf, 800}), std::array{800 + std::log(2), 0.5, 0.0, 0.5}));
  CHECK(near(at({-inf, -inf}), std::array{-inf, 0.5, 0.5}));
  CHECK(near(at({1, inf}), std::array{inf, 0.0, 1.0}));
  CHECK(near(at({}), -inf));
  CHECK(near(at({test::nan, 1}), std::array{test::nan, test::nan, test::nan}, test::equal_nan));
  CHECK(test::near_relative(at({0, -50}), std::array{std::exp(-50), 1.0, std::exp(-50)}));
  CHECK(near(cg::softmax<0>(ArrayXXd{{-inf, 1}, {-inf, inf}}), std::array{test::nan, 0.0, test::nan, 1.0},
             test::equal_nan));
}

TEST_CASE("reduce_max: ties share the cotangent, the others are masked, and NaN spreads") {
  static constexpr auto f = [](auto x) { return cg::sum(cg::reduce_max<0>(cg::sqrt(x))); };
  CHECK(near(cg::grad(f)(ArrayXXd::Ones(4, 3)), ArrayXXd::Constant(4, 3, 0.125).eval()));
  CHECK(near(cg::grad(f)(ArrayXXd{{0, test::nan}, {4, 1}}), std::array{0.0, test::nan, 0.25, test::nan},
             test::equal_nan));
  CHECK(cg::reduce_max(ArrayXd()) == -inf);
}

TEST_CASE("argmin and argmax give the first extreme, or the first NaN") {
  const ArrayXXd m{{1, 7, 7}, {9, -2, test::nan}};
  CHECK(near(cg::compile([](auto a) { return std::tuple{cg::argmax<1>(a), cg::argmin<0>(a), cg::argmin(a)}; })(m),
             std::array{1, 2, 0, 1, 1, 5}));
  static constexpr auto largest = [](auto x) { return x[cg::argmax(x)]; };
  CHECK(near(cg::grad(largest)(std::vector{1.0, 3.0, 2.0}), std::array{0, 1, 0}));
  CHECK(test::contains(test::thrown<cg::IndexError>([] { cg::argmax(ArrayXd()); }), "argmax"));
}

TEST_CASE("counts are not kept in half") {
  const Eigen::ArrayX<Eigen::half> x = Eigen::ArrayX<Eigen::half>::Ones(70000);
  const auto [ties, total, mean, running] = cg::compile([](auto a) {
    return std::tuple{cg::sum(cg::grad([](auto b) { return b.maxCoeff(); })(a)), cg::logsumexp(a), a.mean(),
                      cg::cumsum(a)[59999]};
  })(x);
  CHECK(
      test::near_relative(std::tuple(ties, total, mean, running), std::tuple(1, 1 + std::log(70000), 1, 60000), 1e-3));
}

TEST_CASE("the norms of many columns are right where one is zero or out of range, in a pack and in the tail") {
  constexpr auto lengths = cg::compile([](auto a) { return cg::norm<0>(a); });
  for (const double scale : {1.0, 0.0, 1e-200, 1e200}) {
    for (const cg::Index at : {2, 18}) {
      Eigen::Matrix3Xd points = test::randomised(Eigen::Matrix3Xd(3, 19));
      points.col(at) *= scale;
      CHECK(test::near_relative(lengths(points), points.colwise().stableNorm()));
    }
  }
}

TEST_CASE("the square of a norm is smooth at 0") {
  static constexpr auto f = [](auto x) { return cg::pow(cg::norm(x), 2); };
  CHECK(cg::grad(f)(Eigen::Vector2d(0, 0)) == Eigen::Vector2d(0, 0));
  CHECK(cg::hvp(f)(Eigen::Vector2d(1, 3), Eigen::Vector2d(0, 0)) == Eigen::Vector2d(2, 6));
}
