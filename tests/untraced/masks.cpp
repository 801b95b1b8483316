// A mask passes into untraced code and out of it, and a zero that arithmetic made does not become one on the way.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::Array2d, Eigen::ArrayXd, Eigen::Vector2d;
using test::near;

namespace {

constexpr auto first_logarithm = cg::untraced([](const auto& x) { return log(x[0]); });
constexpr auto first_power = cg::untraced([](const auto& x) { return exp(x[0]); });
constexpr auto larger = cg::untraced([](const auto& x) { return fmax(x[0], x[1]); });

/// Duals carry the gradient at a fixed size, and a tape at a run-time one.
void check_gradient(const auto& f, const Array2d& at, const Vector2d& slopes) {
  CHECK(near(cg::grad(f)(at), slopes, test::equal_nan));
  CHECK(near(cg::grad(f)(ArrayXd(at)), slopes, test::equal_nan));
}

}  // namespace

TEST_CASE("untraced masks: a limit stays a limit, going in and coming out") {
  check_gradient([](auto x) { return cg::exp(first_logarithm(x)); }, {0, 0}, {test::nan, 0});
  check_gradient([](auto x) { return first_power(cg::log(x)); }, {0, 0}, {test::nan, 0});

  constexpr auto root = cg::untraced([](auto x) { return cbrt(x); });
  constexpr auto cube = cg::untraced([](auto x) { return x * x * x; });
  CHECK(std::isnan(cg::jvp([=](auto x) { return root(x * x * x); })(1.0, 0.0)));
  CHECK(std::isnan(cg::jvp([=](auto x) { return cg::cbrt(cube(x)); })(1.0, 0.0)));
}

TEST_CASE("untraced masks: a mask stays a mask, going in and coming out") {
  check_gradient([](auto x) { return cg::where(x[1] > 0, x[1], first_logarithm(x)); }, {0, 1}, {0, 1});
  check_gradient([](auto x) { return larger(cg::sqrt(x)); }, {0, 4}, {0, 0.25});

  const auto root_of_larger = [](auto x) { return cg::sqrt(larger(x)); };
  CHECK(cg::jvp(root_of_larger)(Array2d(1, 0), Array2d(-1, 0)) == 0);
}

TEST_CASE("untraced masks: in a stored Jacobian") {
  const double offset = 0;
  const auto each = cg::vmap(cg::untraced([&offset](auto x) { return exp(x + offset); }));
  const auto floored = cg::vmap(cg::untraced([&offset](auto x) { return fmax(x, offset); }));

  cg::GradientTape tape(cg::persistent);
  const auto x = tape.watch(ArrayXd{{0, 2}});
  CHECK(near(tape.gradient(cg::sum(floored(cg::log(x))), x), Vector2d(0, 0.5)));
  CHECK(near(tape.gradient(each(cg::log(x))[1], x), Vector2d(0, 1)));
  CHECK(std::isnan(tape.gradient(cg::sum(each(cg::log(x))), x)[0]));
}

TEST_CASE("untraced masks: the square of a norm has no false Hessian at the origin") {
  constexpr auto spring = cg::untraced([](const auto& x) { return 0.5 * x.norm() * x.norm(); });
  const double curvature = cg::hessian(spring)(Eigen::VectorXd{{0, 0}})(0, 0);
  CHECK((curvature == 1 || std::isnan(curvature)));
}
