// Each expected number is from the function's series or limit at the point.
#include <numbers>

#include "support/check.hpp"

using Eigen::ArrayXd;
using test::Complex, test::inf, test::near, test::near_relative;

namespace {
const double not_a_number = test::nan;

/// The value and two derivatives.
template <class F> struct Jet {
  constexpr auto operator()(auto x) const { return std::tuple{F{}(x), cg::grad(F{})(x), cg::grad(cg::grad(F{}))(x)}; }
};
template <class F, class X> auto jet(F /*f*/, X x) { return cg::compile(Jet<F>{})(x); }

/// The gradient, and then the Hessian row by row.
template <class F> struct Jet2 {
  static constexpr auto first = cg::grad<0>(F{});
  static constexpr auto second = cg::grad<1>(F{});
  constexpr auto operator()(auto x, auto y) const {
    return std::tuple{first(x, y), second(x, y), cg::grad<0, 1>(first)(x, y), cg::grad<0, 1>(second)(x, y)};
  }
};
template <class F> auto jet(F /*f*/, double x, double y) { return cg::compile(Jet2<F>{})(x, y); }

/// The expected numbers are written out, so a NaN among them is meant.
test::Comparison is(const auto& got, const std::vector<double>& right) {
  return near_relative(got, right, test::equal_nan, 1e-13);
}
}  // namespace

TEST_CASE("sigmoid and softplus are smooth at 0, and accurate in both tails") {
  const double tail = std::exp(-50.0);
  CHECK(is(jet(cg::softplus, 0.0), {std::log(2), 0.5, 0.25}));
  CHECK(is(jet(cg::softplus, 50.0), {50, 1, tail}));
  CHECK(is(jet(cg::softplus, 800.0), {800, 1, 0}));
  CHECK(is(jet(cg::softplus, -inf), {0, 0, 0}));
  CHECK(is(jet(cg::softplus, inf), {inf, 1, 0}));
  CHECK(is(jet(cg::sigmoid, 1e-20), {0.5, 0.25, -1.25e-21}));
  CHECK(is(jet(cg::sigmoid, 50.0), {1, tail, -tail}));
  CHECK(is(jet(cg::sigmoid, -50.0), {tail, tail, tail}));
  CHECK(is(jet(cg::sigmoid, -800.0), {0, 0, 0}));
  CHECK(is(jet(cg::sigmoid, inf), {1, 0, 0}));
}

TEST_CASE("logaddexp is smooth at a tie, and takes infinities") {
  CHECK(is(jet(cg::logaddexp, 3, 3), {0.5, 0.5, 0.25, -0.25, -0.25, 0.25}));
  CHECK(is(jet(cg::logaddexp, -inf, 3), {0, 1, 0, 0, 0, 0}));
  CHECK(is(std::tuple(cg::logaddexp(-inf, -inf), cg::logaddexp(inf, inf)), {-inf, inf}));
}

TEST_CASE("sinc has all its derivatives at and near 0") {
  CHECK(is(jet(cg::sinc, 0.0), {1, 0, -1.0 / 3}));
  CHECK(is(jet(cg::sinc, 1e-9), {1, -1e-9 / 3, -1.0 / 3}));
  CHECK(is(jet(cg::sinc, inf), {0, 0, 0}));
  CHECK(is(jet(cg::grad(cg::grad(cg::grad(cg::sinc))), 1e-9), {1e-9 / 5, 0.2, -1e-9 / 7}));
}

TEST_CASE("slopes neither cancel near 0 nor turn NaN at infinity") {
  CHECK(is(jet(cg::asin, 1e-20), {1e-20, 1, 1e-20}));
  CHECK(is(jet(cg::atanh, 1e-20), {1e-20, 1, 2e-20}));
  CHECK(is(jet(cg::asin, 1.0), {std::asin(1), inf, inf}));
  CHECK(is(jet(cg::atan, inf), {std::asin(1), 0, 0}));
  CHECK(is(jet(cg::asinh, 1e200), {std::asinh(1e200), 1e-200, 0}));
  CHECK(is(jet(cg::asinh, -inf), {-inf, 0, 0}));
  CHECK(is(jet(cg::acosh, inf), {inf, 0, 0}));
  CHECK(is(jet(cg::erf, inf), {1, 0, 0}));
  CHECK(is(jet(cg::rsqrt, inf), {0, 0, 0}));
  CHECK(is(jet(cg::lgamma, inf), {inf, inf, 0}));
}

TEST_CASE("hypot and atan2 at extreme sizes and at the origin") {
  CHECK(is(jet(cg::hypot, 3e200, 4e200), {0.6, 0.8, 0.128e-200, -0.096e-200, -0.096e-200, 0.072e-200}));
  CHECK(is(jet(cg::hypot, 1, 1e-10), {1, 1e-10, 1e-20, -1e-10, -1e-10, 1}));
  CHECK(is(jet(cg::hypot, -inf, 1), {-1, 0, 0, 0, 0, 0}));
  CHECK(is(jet(cg::hypot, 0, 0), {0, 0, not_a_number, not_a_number, not_a_number, not_a_number}));
  CHECK(is(jet([](auto x, auto y) { return cg::square(hypot(x, y)); }, 0, 0), {0, 0, 2, 0, 0, 2}));
  CHECK(is(jet(cg::atan2, 3e200, 4e200), {0.16e-200, -0.12e-200, 0, 0, 0, 0}));
  CHECK(is(jet(cg::atan2, 1, inf), {0, 0, 0, 0, 0, 0}));
}

TEST_CASE("a guard keeps the second derivatives that exist") {
  CHECK(is(jet(cg::xlogy, 0, 2), {std::log(2), 0, 0, 0.5, 0.5, 0}));
  CHECK(is(jet(cg::mul_no_nan, 3, 0), {0, 3, 0, 1, 1, 0}));
  CHECK(is(jet(cg::div_no_nan, 0, 2), {0.5, 0, 0, -0.25, -0.25, 0}));
  CHECK(is(jet(cg::div_no_nan, 3, 0), {0, 0, 0, 0, 0, 0}));
}

TEST_CASE("one value in two operand slots") {
  static constexpr auto f = [](auto x) {
    return cg::logaddexp(x, x) + hypot(x, x) + atan2(x, x) + cg::xlogy(x, x) + cg::clip(x, x, x) + fmod(x, x);
  };
  CHECK(near(jet(f, 1.0), std::tuple(2 + std::log(2) + std::sqrt(2) + std::atan(1), 3 + std::sqrt(2), 1)));
}

TEST_CASE("relu and clip mask what they cut off, in every lane and in the tail") {
  static constexpr auto f = [](auto x) { return cg::sum(cg::relu(log(x)) + cg::clip(1 / x, -3, 3)); };
  for (int at = 0; at < 11; ++at) {
    ArrayXd x = ArrayXd::Constant(11, 2), right = ArrayXd::Constant(11, 0.25);
    x[at] = right[at] = 0;
    CHECK(near(cg::grad(f)(x), right));
  }
  CHECK(is(jet(cg::relu, 0.0), {0, 0, 0}));
  CHECK(is(cg::value_and_grad(cg::relu)(not_a_number), {not_a_number, not_a_number}));
}

TEST_CASE("where: a pole in the branch that is not taken does no harm") {
  static constexpr auto f = [](auto x) { return cg::sum(cg::where(x < 0, 1 / (1 - x), log(x + 1))); };
  CHECK(is(cg::grad(f)(Eigen::Array2d(1, -1)), {0.5, 0.25}));
}

TEST_CASE("abs of a tiny complex number has a gradient of length 1") {
  const Eigen::Array2cf z(0, -1.0568e-23F);
  CHECK(is(cg::grad([](auto x) { return cg::sum(abs(x)); })(z), {0, -1}));
}

TEST_CASE("operands widen before anything is computed") {
  CHECK(near(cg::xlogy(Complex(0, 1), -1.0), -std::acos(-1.0)));
  CHECK(near(cg::grad<1>([](auto z, auto y) { return real(cg::xlogy(z, y)); })(Complex(3, 1), -2.0), -1.5));
  CHECK(is(std::tuple(cg::reciprocal(4), cg::div_no_nan(1, 2)), {0.25, 0.5}));
}

TEMPLATE_TEST_CASE("elementwise ops serve every real dtype", "", Eigen::half, float, long double) {
  static constexpr auto f = [](auto x) { return cg::softplus(x) + lgamma(x) + erf(x) + log2(x) + cg::sinc(x); };
  const long double right = 1 / (1 + std::exp(-1.0L)) - std::numbers::egamma_v<long double> +
                            2 / std::exp(1.0L) / std::sqrt(std::acos(-1.0L)) + 1 / std::log(2.0L) + std::cos(1.0L) -
                            std::sin(1.0L);
  const long double epsilon = std::ldexp(1.0L, 1 - std::numeric_limits<TestType>::digits);
  CHECK(std::abs(static_cast<long double>(cg::grad(f)(TestType(1))) - right) < 8 * epsilon);
}
