#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::Vector2d;
using test::near;

TEST_CASE("masks: a branch that was not taken cannot poison any order, in either mode") {
  static constexpr auto f = [](auto x) { return cg::sum(cg::where(x > 0, cg::exp(cg::log(cg::sqrt(x)) * 3), 0)); };
  const auto all = [](auto x, auto ones) {
    const auto slope = [](auto v) { return cg::sum(cg::grad(f)(v)); };
    return std::tuple{cg::grad(f)(x), cg::jvp(f)(ones, x), cg::grad(slope)(x), cg::hvp(f)(ones, x),
                      cg::grad<1>(cg::jvp(f))(ones, x)};
  };
  const ArrayXd x{{4, 0, -1, 0, 4, -1}}, first{{3, 0, 0, 0, 3, 0}}, second{{0.375, 0, 0, 0, 0.375, 0}};
  CHECK(near(cg::compile(all)(x, ArrayXd::Ones(6)), std::tuple(first, 6.0, second, second, second)));
}

TEST_CASE("masks: they hold through reductions, norms and indexing") {
  const auto f = [](auto x) { return cg::where(x[0] > 0, cg::norm(cg::log(x)), 0) + cg::sqrt(x)[1]; };
  CHECK(near(cg::grad(f)(ArrayXd{{0, 4}}), Vector2d(0, 0.25)));
}

TEST_CASE("masks: an entry that a gather or a diagonal leaves out has gradient 0") {
  const auto f = [](auto m, auto at) {
    return cg::sum(cg::diagonal(cg::sqrt(m))) + cg::sum(cg::gather(cg::log(m).col(0), at));
  };
  CHECK(near(cg::grad(f)(Eigen::MatrixXd{{4, 0}, {0, 1}}, std::vector{0}), Eigen::Matrix2d{{0.5, 0}, {0, 0.5}}));
}

TEST_CASE("masks: a pole in the other branch does not matter") {
  const auto f = [](auto x) { return cg::sum(cg::where(x < 0, 1 / (1 - x), cg::log(x + 1))); };
  CHECK(near(cg::grad(f)(Eigen::Array2d(1, -1)), Vector2d(0.5, 0.25)));
}

TEST_CASE("masks: a zero seed beats an infinite partial") {
  CHECK(near(cg::jacfwd([](auto x) { return cg::log(cg::zeros_like(x[0]) + x[1]); })(Vector2d(1, 0)),
             Vector2d(0, test::inf)));
  CHECK(cg::jvp<0, 1>([](auto x, auto y) { return x + cg::sqrt(y); })(1.0, 0.0, 1.0, 0.0) == 1);
}

TEST_CASE("masks: ties share the cotangent, and NaN stays NaN") {
  constexpr auto both = cg::grad<0, 1>([](auto a, auto b) { return cg::max(a, b) + 10 * cg::min(a, b); });
  CHECK(near(std::tuple(both(1.0, 1.0), both(2.0, 1.0), both(test::nan, 1.0)),
             std::tuple(5.5, 5.5, 1.0, 10.0, test::nan, test::nan), test::equal_nan));
  CHECK(cg::grad([](auto x) { return cg::max(x, x); })(1.0) == 1);
}

TEST_CASE("norm: at 0 its gradient is 0, its Hessian is NaN, and its square is smooth") {
  const auto [value, gradient, hessian] = cg::value_grad_hessian([](auto v) { return v.norm(); })(Vector2d(0, 0));
  CHECK((value == 0 && gradient.isZero(0) && hessian.array().isNaN().all()));
  const auto squares = [](auto v) { return cg::pow(cg::norm(v), 2) + v.norm() * v.norm() + cg::square(cg::abs(v[0])); };
  CHECK(cg::hessian(squares)(Vector2d(0, 0)) == Eigen::Matrix2d{{6, 0}, {0, 4}});
}

TEST_CASE("masks: a masked quotient has the higher derivatives of a plain one") {
  static constexpr auto log =
      cg::custom_gradient([](auto x) { return cg::log(x); }, [](auto g, auto /*z*/, auto x) { return g / x; });
  const auto f = [](auto x) { return cg::where(x > 0, log(x), 0); };
  const auto higher = cg::value_and_grad(cg::grad(cg::grad(f)));
  CHECK(higher(2.0) == std::tuple{-0.25, 0.25});
  CHECK(higher(0.0) == std::tuple{0.0, 0.0});
}
