#include "support/check.hpp"

using Eigen::ArrayXd;
using test::Complex, test::inf, test::near, test::near_relative;

namespace {
constexpr auto power = [](auto x, auto y) { return cg::pow(x, y); };
constexpr auto total = [](auto x, auto y) { return cg::sum(cg::pow(x, y)); };
}  // namespace

TEST_CASE("pow: both derivatives, in both modes and to second order") {
  const ArrayXd x = test::randomised(ArrayXd(11), 0.5, 3), y = test::randomised(ArrayXd(11), -2, 2);
  test::check_derivatives(power, ArrayXd(x.binaryExpr(y, [](double a, double b) { return std::pow(a, b); })), x, y);
  test::check_derivatives(power, std::pow(Complex(-1, 2), Complex(0.5, -1)), Complex(-1, 2), Complex(0.5, -1));
}

TEST_CASE("pow: singular points follow the conventions, in every lane and in the tail") {
  struct Point {
    double x, y, dx, dy;
  };
  const Point points[] = {{0, 2, 0, 0},           {0, 0, 0, 0},           {0, 1, 1, 0},    {0, 0.5, inf, 0},
                          {0, -1, -inf, 0},       {-2, 3, 12, 0},         {-1, 2, -2, 0},  {3, 0, 0, std::log(3)},
                          {1e-200, 2, 2e-200, 0}, {1e200, 2, 2e200, inf}, {inf, -1, 0, 0}, {-2, 0.5, test::nan, 0}};
  for (const Point& p : points) {
    CAPTURE(p.x, p.y);
    CHECK(near_relative(cg::grad<0, 1>(power)(p.x, p.y), std::tuple(p.dx, p.dy), test::equal_nan));
    for (int at = 0; at < 11; ++at) {
      ArrayXd x = ArrayXd::Constant(11, 2), y = ArrayXd::Constant(11, 3);
      x[at] = p.x, y[at] = p.y;
      const auto [dx, dy] = cg::grad<0, 1>(total)(x, y);
      CHECK(
          near_relative(std::tuple(dx[at], dy[at], dx[(at + 1) % 11]), std::tuple(p.dx, p.dy, 12.0), test::equal_nan));
    }
  }
}

TEST_CASE("pow: a zero cotangent beats an infinite partial") {
  CHECK(cg::vjp<0, 1>(power)(0.0, 0.0, 0.5) == std::tuple(0.0, 0.0));
}

TEST_CASE("pow: the side that is not asked for is absent") {
  STATIC_REQUIRE(cg::op_count<cg::op::Log, decltype(cg::grad<0>(power)), double, double> == 0);
  STATIC_REQUIRE(cg::op_count<cg::detail::PowBaseSlope, decltype(cg::grad<1>(power)), double, double> == 0);
  STATIC_REQUIRE(cg::op_count<cg::op::Pow, decltype(cg::value_and_grad<0, 1>(power)), double, double> == 1);
}

TEST_CASE("pow: constant exponents are folded") {
  static constexpr auto f = [](auto x) { return cg::pow(x, 3) + cg::pow(x, -2) + cg::pow(x, 0) + cg::pow(x, 1.0); };
  STATIC_REQUIRE(cg::op_count<cg::op::Pow, decltype(cg::grad(cg::grad(f))), double> == 0);
  STATIC_REQUIRE(cg::value_and_grad(f)(2.0) == std::tuple(11.25, 12.75));
  CHECK(cg::grad([](auto x) { return cg::pow(x, 1.875); })(0.0) == 0);
}

TEST_CASE("pow: an integer exponent is data, and keeps its parity in float") {
  CHECK(near(cg::grad(total)(Eigen::Array3d(2, -2, 3), Eigen::Array3i(3, 2, -1)), Eigen::Array3d(12, -4, -1.0 / 9)));
  CHECK(cg::compile(power)(-1.0F, 16777217) == -1);
}

TEMPLATE_TEST_CASE("pow: every trainable real dtype", "", Eigen::half, Eigen::bfloat16, float, long double) {
  const auto [dx, dy] = cg::grad<0, 1>(power)(TestType(2), TestType(3));
  const double epsilon = std::ldexp(1.0, 1 - std::numeric_limits<TestType>::digits);
  CHECK(near_relative(std::tuple(dx, dy), std::tuple(12.0, 8 * std::log(2.0)), std::max(2 * epsilon, 3e-16)));
}

TEST_CASE("pow: at a negative base the slope in the exponent is 0, and so does not change with the base") {
  CHECK(cg::value_and_grad<0>(cg::grad<1>(power))(-2.0, 3.0) == std::tuple{0.0, 0.0});
}
