#include <numbers>

#include "support/check.hpp"

using Eigen::ArrayXd;
using test::near, test::randomised;

namespace {
/// `f` of each entry, or of each pair of entries.
ArrayXd each(const ArrayXd& x, double (*f)(double)) { return x.unaryExpr(f); }
ArrayXd each(const ArrayXd& x, const ArrayXd& y, double (*f)(double, double)) { return x.binaryExpr(y, f); }
}  // namespace

TEST_CASE("roots, exponentials and logarithms") {
  const ArrayXd x = randomised(ArrayXd(5), 0.5, 3);
  test::check_derivatives(
      [](auto a) {
        return std::tuple{exp(a),   log(a),   sqrt(a),  exp2(a),      expm1(a),         log2(a),
                          log10(a), log1p(a), cbrt(-a), cg::rsqrt(a), cg::reciprocal(a)};
      },
      std::tuple(each(x, std::exp), each(x, std::log), each(x, std::sqrt), each(x, std::exp2), each(x, std::expm1),
                 each(x, std::log2), each(x, std::log10), each(x, std::log1p), each(-x, std::cbrt), ArrayXd(x.rsqrt()),
                 ArrayXd(1 / x)),
      x);
}

TEST_CASE("circular and hyperbolic functions, and their inverses") {
  const ArrayXd x = randomised(ArrayXd(5), -0.8, 0.8);
  test::check_derivatives(
      [](auto a) {
        return std::tuple{sin(a),  cos(a),  tan(a),  asin(a),  acos(a),      atan(a),
                          sinh(a), cosh(a), tanh(a), asinh(a), acosh(a + 2), atanh(a)};
      },
      std::tuple(each(x, std::sin), each(x, std::cos), each(x, std::tan), each(x, std::asin), each(x, std::acos),
                 each(x, std::atan), each(x, std::sinh), each(x, std::cosh), each(x, std::tanh), each(x, std::asinh),
                 each(x + 2, std::acosh), each(x, std::atanh)),
      x);
}

TEST_CASE("special functions and activations") {
  const ArrayXd x{{-2.4, -0.5, 0.7, 3.6, 14.2}};
  test::check_derivatives(
      [](auto a) {
        return std::tuple{erf(a),         erfc(a),         lgamma(a),   tgamma(a / 2 + 2), cg::sinc(a),
                          cg::sigmoid(a), cg::softplus(a), cg::relu(a), cg::clip(a, -1, 3)};
      },
      std::tuple(each(x, std::erf), each(x, std::erfc), each(x, std::lgamma), each(x / 2 + 2, std::tgamma),
                 ArrayXd(x.sin() / x), ArrayXd(1 / (1 + (-x).exp())), ArrayXd(x.exp().log1p()), ArrayXd(x.max(0)),
                 ArrayXd(x.max(-1).min(3))),
      x);
}

TEST_CASE("functions of two operands") {
  const ArrayXd x = randomised(ArrayXd(5), -4, 4), y = randomised(ArrayXd(5), 0.5, 2);
  test::check_derivatives(
      [](auto a, auto b) {
        return std::tuple{atan2(b, a),          hypot(a, b),         hypot(a, b, a),  fmod(a, b),
                          copysign(b, a),       fmin(a, b),          cg::xlogy(a, b), cg::logaddexp(a, b),
                          cg::mul_no_nan(a, b), cg::div_no_nan(a, b)};
      },
      std::tuple(each(y, x, std::atan2), each(x, y, std::hypot), ArrayXd((2 * x * x + y * y).sqrt()),
                 each(x, y, std::fmod), each(y, x, std::copysign), ArrayXd(x.min(y)), ArrayXd(x * y.log()),
                 ArrayXd((x.exp() + y.exp()).log()), ArrayXd(x * y), ArrayXd(x / y)),
      x, y);
}

TEST_CASE("polygamma at points with closed forms") {
  using std::numbers::pi, std::numbers::egamma, std::numbers::ln2;
  constexpr double zeta3 = 1.2020569031595942854;
  CHECK(
      test::near_relative(std::tuple(cg::digamma(1.0), cg::digamma(-0.5), cg::polygamma<1>(0.5), cg::polygamma<2>(1.0)),
                          std::tuple(-egamma, 2 - egamma - 2 * ln2, pi * pi / 2, -2 * zeta3)));
  CHECK(test::near_relative(cg::polygamma(Eigen::Array3i(3, 5, -1), Eigen::Array3d(-0.5, 1, 1)),
                            std::tuple(std::pow(pi, 4) + 96, 8 * std::pow(pi, 6) / 63, test::nan), test::equal_nan));
  CHECK(near(std::tuple(cg::digamma(0.0), cg::digamma(-2.0), cg::polygamma<1>(-2.0), cg::digamma(test::inf),
                        cg::polygamma<1>(test::inf)),
             std::tuple(-test::inf, test::nan, test::inf, test::inf, 0), test::equal_nan));
}

TEST_CASE("steps and predicates have the derivative 0, and let a cast to an integer through") {
  const ArrayXd x{{-2.5, 0.5, 1.7, -test::inf, test::nan}};
  CHECK(near(cg::compile([](auto a) { return std::tuple{floor(a), ceil(a), round(a), trunc(a)}; })(x),
             std::tuple(each(x, std::floor), each(x, std::ceil), each(x, std::round), each(x, std::trunc)),
             test::equal_nan));
  CHECK(near(cg::compile([](auto a) { return std::tuple{isnan(a), isinf(a), isfinite(a)}; })(x),
             std::array{0, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 1, 0, 0}));
  CHECK(cg::grad([](auto a) { return a * cg::cast<int>(floor(a)) + round(a) + cg::sign(a); })(2.5) == 2);
}
