// Qualified calls into std, on handles, duals and Vars. The plain function and paper are the references.
#include <constgrad/constgrad.hpp>
#include <constgrad/std_overloads.hpp>

#include "support/check.hpp"

using test::near;

namespace {

void check_each_way(const auto& f, double x, double slope) {
  CHECK(near(cg::value_and_grad(f)(x), std::tuple(f(x), slope)));
  CHECK(near(cg::value_and_grad(cg::untraced(f))(x), std::tuple(f(x), slope)));
  CHECK(near(std::get<0>(cg::gradients_function(f)(x)), slope));
}

}  // namespace

TEST_CASE("std overloads: the functions of <cmath>") {
  check_each_way([](auto x) { return std::exp(x) + std::pow(x, 3) + std::pow(2.0, x) + std::fabs(-x); }, 1.0,
                 std::exp(1.0) + 3 + 2 * std::log(2.0) + 1);
  check_each_way([](auto x) { return std::atan2(x, 1.0) + std::fma(x, x, 1.0) + std::lerp(1.0, 5.0, x); }, 1.0, 6.5);
  check_each_way([](auto x) { return std::abs(x) * std::sqrt(x) * std::isfinite(x) + std::isnan(x); }, 4.0, 3.0);
}

TEST_CASE("std overloads: min, max and clamp") {
  check_each_way([](auto x) { return std::max(x, 0.0) + std::min(5.0, 2 * x) + std::max(x, x * x); }, 2.0, 7.0);
  check_each_way([](auto x) { return std::clamp(x, 0.0, 1.0) + std::clamp(x * x, -x, x) + std::max({x, -x, x / 2}); },
                 0.5, 3.0);
}

TEST_CASE("std overloads: a using-declaration stays unambiguous, and plain numbers keep std's own") {
  constexpr auto f = [](auto x) {
    using std::exp, std::max, std::pow;
    return max(exp(x), pow(x, 2)) + max(x, 0.0);
  };
  check_each_way(f, 1.0, std::exp(1.0) + 1);
  STATIC_REQUIRE(std::is_same_v<decltype(std::max(1.0, 2.0)), const double&>);
  using Dual = cg::Dual<double, 1>;
  STATIC_REQUIRE(std::is_same_v<decltype(std::max(Dual(), Dual())), const Dual&>);
}
