// A zero that arithmetic made is a limit. It must not beat an infinite slope, although a mask is near, and a mask still
// must. Each way to run a function carries its masks differently.
#include <constgrad/constgrad.hpp>

#include "support/check.hpp"

using Eigen::ArrayXd, Eigen::Vector2d;
using test::near;

namespace {

/// At theta = 0 the slope is e^2 - 1, and the chain rule finds 0 times infinity.
constexpr auto mixture = [](auto log_theta, auto n) { return cg::where(n == 0, cg::logaddexp(log_theta, -2.0), n); };
constexpr auto side = [](auto x) { return cg::cbrt(x * x * x); };

}  // namespace

TEST_CASE("arithmetic zeros: in a straight line, in both modes") {
  const auto f = [](auto theta, auto n) { return mixture(cg::log(theta), n); };
  CHECK(std::isnan(cg::grad(f)(0.0, 0.0)));
  CHECK(cg::grad(f)(0.0, 1.0) == 0);
  CHECK(std::isnan(cg::jvp(side)(1.0, 0.0)));
  CHECK(std::isnan(cg::jvp([](auto x) { return cg::pow(x * x * x, 1.0 / 3); })(1.0, 0.0)));
  CHECK(cg::jvp(side)(0.0, 0.0) == 0);
  CHECK(near(cg::jacfwd(side)(Eigen::Array2d(0, 2)), Eigen::Matrix2d{{test::nan, 0}, {0, 1}}, test::equal_nan));
}

TEST_CASE("arithmetic zeros: through the ops that move entries") {
  const auto f = [](auto theta, auto at, auto n) {
    const auto logs = cg::log(theta).eval();
    return cg::sum(mixture(cg::gather(logs, at), n)) + mixture(logs[3], n[0]) +
           cg::sum(cg::cumsum(logs.tail(2)).head(1));
  };
  const ArrayXd theta{{0, 0, 0, 0, 2, 0}}, n{{0, 1}};
  CHECK(near(cg::grad(f)(theta, std::vector{0, 1}, n), ArrayXd{{test::nan, 0, 0, test::nan, 0.5, 0}}, test::equal_nan));
}

TEST_CASE("arithmetic zeros: through batches, loops and branches") {
  const auto batch = [](auto theta, auto n) {
    return cg::sum(cg::vmap<cg::shared, 0>([](auto logs, auto k) { return mixture(logs[0], k); })(cg::log(theta), n));
  };
  const auto loop = [](auto theta, auto n) {
    const auto step = [](auto total, auto k, auto logs) { return std::tuple{total + mixture(logs[0], k), k}; };
    return std::get<0>(cg::scan(step, 0 * n[0], n, cg::log(theta)));
  };
  const auto branch = [](auto theta, auto n) {
    return cg::cond(
        n[1] == 0, [](auto logs) { return cg::logaddexp(logs[0], -2.0); },
        [](auto logs) { return cg::zeros_like(logs[0]); }, cg::log(theta));
  };
  const auto check = [](auto f) {
    const ArrayXd theta = ArrayXd::Zero(2);
    CHECK(near(cg::grad(f)(theta, ArrayXd{{1, 0, 2}}), Vector2d(test::nan, 0), test::equal_nan));
    CHECK(near(cg::grad(f)(theta, ArrayXd{{1, 3, 2}}), Vector2d(0, 0)));
  };
  check(batch);
  check(loop);
  check(branch);
}

TEST_CASE("arithmetic zeros: from one step of a loop to the next") {
  const auto f = [](auto x, auto n) {
    return cg::repeat(n, [](auto v) { return cg::cbrt(v) * cg::cbrt(v) * cg::cbrt(v); }, x)[0];
  };
  const auto cubes = [](auto x, auto n) { return cg::cbrt(cg::repeat(n, [](auto v) { return v * v * v; }, x)); };
  CHECK(near(cg::grad(f)(ArrayXd{{8, 0}}, 2), Vector2d(1, 0)));
  CHECK(near(cg::jvp(cubes)(ArrayXd{{1, 0}}, ArrayXd{{0, 0}}, 1), Vector2d(test::nan, 0), test::equal_nan));
}

TEST_CASE("arithmetic zeros: on a tape") {
  const auto scalars = cg::gradients_function([](auto theta, auto n) { return mixture(cg::log(theta), n); });
  CHECK(std::isnan(std::get<0>(scalars(0.0, 0.0))));
  CHECK(std::get<0>(scalars(0.0, 1.0)) == 0);

  cg::GradientTape tape;
  const auto theta = tape.watch(ArrayXd{{0, 0, 0, 0, 2}});
  const auto logs = cg::log(theta);
  const auto total = cg::sum(mixture(logs.head(2), ArrayXd{{0, 1}})) + mixture(logs.entries()[2], 0.0) + logs[4];
  const ArrayXd slopes = tape.gradient(total, theta);
  CHECK(near(slopes, ArrayXd{{test::nan, 0, test::nan, 0, 0.5}}, test::equal_nan));
  CHECK_FALSE(std::signbit(slopes[3]));
}
