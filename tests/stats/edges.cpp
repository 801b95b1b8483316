#include <constgrad/stats.hpp>
#include <numbers>

#include "support/check.hpp"

namespace stats = cg::stats;
using Eigen::ArrayXd, Eigen::ArrayXi;
using test::equal_nan, test::inf, test::near, test::near_relative;

namespace {
constexpr double no_number = test::nan;
}  // namespace

TEST_CASE("special functions at the ends of their domains") {
  const ArrayXd ends{{-inf, 0, inf, no_number}};
  CHECK(near(cg::erfcx(ends), std::array{inf, 1.0, 0.0, no_number}, equal_nan));
  CHECK(near(cg::ndtr(ends), std::array{0.0, 0.5, 1.0, no_number}, equal_nan));
  CHECK(near(cg::log_ndtr(ends), std::array{-inf, -std::numbers::ln2, 0.0, no_number}, equal_nan));
  CHECK(near(cg::log1mexp(ends), std::array{0.0, -inf, no_number, no_number}, equal_nan));
  CHECK(near(cg::ndtri(ArrayXd{{0, 0.5, 1, 1.5, no_number}}), std::array{-inf, 0.0, inf, no_number, no_number},
             equal_nan));
  CHECK(near(cg::erfinv(ArrayXd{{-1, 0, 1, 2}}), std::array{-inf, 0.0, inf, no_number}, equal_nan));
  CHECK(near(cg::betaln(ArrayXd{{0, 1, inf, -1, no_number}}, 1), std::array{inf, 0.0, -inf, no_number, no_number},
             equal_nan));
  CHECK(near(cg::gammainc(2, ends), std::array{no_number, 0.0, 1.0, no_number}, equal_nan));
  CHECK(near(cg::gammaincc(ends, 2), std::array{no_number, no_number, 1.0, no_number}, equal_nan));
  CHECK(near(cg::betainc(2, 3, ArrayXd{{-1, 0, 1, 2}}), std::array{no_number, 0.0, 1.0, no_number}, equal_nan));
  CHECK(near(cg::bessel_i(1, ends), std::array{-inf, 0.0, inf, no_number}, equal_nan));
  CHECK(near(cg::bessel_k(1, ends), std::array{no_number, inf, 0.0, no_number}, equal_nan));
  CHECK(near(std::tuple(cg::bessel_i(0, 1e5), cg::bessel_k(0, 1e5), cg::bessel_k(300, 1e-300)),
             std::array{inf, 0.0, inf}));
}

TEST_CASE("slopes of special functions at the ends of their domains") {
  CHECK(near(cg::grad(cg::log_ndtr)(inf), 0.0));
  CHECK(near_relative(cg::grad(cg::grad(cg::log_ndtr))(-1e100), -1.0));
  CHECK(cg::grad(cg::log1mexp)(0.0) == -inf);
  CHECK(near(cg::grad<0, 1>(cg::gammainc)(1.0, 0.0), std::array{0, 1}));
  CHECK(near(cg::grad<0, 1>(cg::gammainc)(3.0, inf), std::array{0, 0}));
  CHECK(near(cg::grad<0, 1, 2>(cg::betainc)(3.0, 1.0, 1.0), std::array{0, 0, 3}));
  CHECK(near(cg::grad<0, 1>(cg::gammainc)(1.0, -1.0), std::array{no_number, no_number}, equal_nan));
  CHECK(
      near(std::tuple(cg::grad<1>(cg::bessel_i)(1.0, 0.0), cg::grad<1>(cg::bessel_i)(0.5, 0.0)), std::array{0.5, inf}));
  // The fourth derivative of erfcx is 12 at 0, and 24 / (sqrt(pi) x^5) far out.
  constexpr auto fourth = cg::grad(cg::grad(cg::grad(cg::grad(cg::erfcx))));
  CHECK(near_relative(std::tuple(fourth(0.0), fourth(1e10)), std::array{12.0, 24e-50 * std::numbers::inv_sqrtpi}));
}

TEST_CASE("a value outside the support has the density 0") {
  const ArrayXd outside{{-1, inf}};
  const ArrayXd never = ArrayXd::Constant(2, -inf);
  CHECK(near(stats::lognormal_lpdf(ArrayXd{{0, -1}}, 0, 1), never));
  CHECK(near(stats::gamma_lpdf(outside, 3, 1), never));
  CHECK(near(stats::beta_lpdf(outside, 3, 1), never));
  CHECK(near(stats::exponential_lpdf(outside, 3), never));
  CHECK(near(stats::student_t_lpdf(ArrayXd{{-inf, inf}}, 3, 0, 1), never));
  CHECK(near(stats::bernoulli_lpmf(ArrayXi{{-1, 2}}, 0.5), never));
  CHECK(near(stats::binomial_logit_lpmf(ArrayXi{{-1, 4}}, 3, 0.5), never));
  CHECK(near(stats::poisson_lpmf(ArrayXd{{-1, 0.5}}, 2), never));
  CHECK(near(stats::neg_binomial_2_lpmf(outside, 2, 3), never));
  CHECK(cg::grad<1>(stats::gamma_lpdf)(-1.0, 3.0, 1.0) == 0);
}

TEST_CASE("an invalid parameter gives NaN, and so does its derivative") {
  const auto is_nan = [](const auto& x) { return near(x, std::array{no_number, no_number}, equal_nan); };
  CHECK(is_nan(cg::value_and_grad<1>(stats::normal_lpdf)(1.0, 0.0, -1.0)));
  CHECK(is_nan(cg::value_and_grad<1>(stats::student_t_lpdf)(1.0, 0.0, 0.0, 1.0)));
  CHECK(is_nan(cg::value_and_grad<1>(stats::gamma_lpdf)(-1.0, -0.5, 1.0)));
  CHECK(is_nan(cg::value_and_grad<1>(stats::bernoulli_lpmf)(1, 1.5)));
  CHECK(is_nan(cg::value_and_grad<2>(stats::binomial_lpmf)(0, -1, 0.5)));
  CHECK(is_nan(cg::value_and_grad<1>(stats::poisson_lpmf)(0, -1.0)));
  CHECK(is_nan(cg::value_and_grad<1>(stats::neg_binomial_2_log_lpmf)(0, 1.0, 0.0)));
  CHECK(is_nan(std::tuple(stats::poisson_lpmf(no_number, 1.0), stats::beta_lpdf(no_number, 1.0, 1.0))));
}

TEST_CASE("densities and their slopes on the border of the support") {
  CHECK(near(cg::value_and_grad<0, 2>(stats::gamma_lpdf)(0.0, 1.0, 2.0), std::array{std::numbers::ln2, -2.0, 0.5}));
  CHECK(near(stats::gamma_lpdf(0, ArrayXd{{0.5, 1.5, 5}}, 1), std::array{inf, -inf, -inf}));
  CHECK(near(stats::beta_lpdf(ArrayXd{{0, 1}}, 1, 2), std::array{std::numbers::ln2, -inf}));
  CHECK(near(cg::value_and_grad<1>(stats::poisson_lpmf)(0, 0.0), std::array{0, -1}));
  CHECK(near(cg::value_and_grad<2>(stats::binomial_lpmf)(0, 5, 0.0), std::array{0, -5}));
  CHECK(near(cg::value_and_grad<2>(stats::binomial_lpmf)(5, 5, 1.0), std::array{0, 5}));
  CHECK(near(cg::value_and_grad<2>(stats::binomial_lpmf)(0, 0, 0.3), std::array{0, 0}));
  CHECK(near(cg::value_and_grad<1>(stats::neg_binomial_2_lpmf)(0, 0.0, 2.0), std::array{0, -1}));
  CHECK(near(cg::value_and_grad<2>(stats::normal_lcdf)(inf, 1.0, 2.0), std::array{0, 0}));
  CHECK(
      near(std::tuple(stats::poisson_lpmf(2, 0.0), stats::poisson_log_lpmf(2, 800.0), stats::binomial_lpmf(2, 3, 1.0)),
           std::array{-inf, -inf, -inf}));
  CHECK(near(stats::normal_lccdf(41, 1, 1), -804.60844201375379));
}

TEST_CASE("a negative binomial with a huge dispersion is a Poisson, and its slope keeps its digits") {
  constexpr auto term = [](auto log_phi) { return stats::neg_binomial_2_lpmf(5, 3.0, exp(log_phi)); };
  const auto [value, slope] = cg::value_and_grad(term)(35.0);
  CHECK(near(value, 5 * std::log(3.0) - 3 - std::log(120.0), 1e-14));
  CHECK(near_relative(slope, (5 - 2.0 * 2.0) / 2 * std::exp(-35.0), 1e-12));  // (n - (n - mu)^2) / (2 phi)
}

TEST_CASE("what has no rule is not differentiable") {
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype([](auto n) { return stats::poisson_lpmf(n, 2.0); }), double>);
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype([](auto order) { return cg::bessel_k(order, 2.0); }), double>);
  constexpr auto in_shape = [](auto a) { return cg::gammainc(a, 2.0); };
  STATIC_REQUIRE(cg::Differentiable<decltype(cg::grad(in_shape)), double>);
  STATIC_REQUIRE_FALSE(cg::Differentiable<decltype(cg::grad(cg::grad(in_shape))), double>);
}

TEST_CASE("a special function is NaN beyond the range where it is accurate") {
  for (const double result : {cg::betainc(1e19, 1e19, 0.5), cg::betainc(1e13, 3e13, 0.25), cg::bessel_i(3e9, 3e9),
                              cg::bessel_k(3e9, 3e9), cg::bessel_i(2e4, 13254.0), cg::bessel_k(-2e4, 13254.0)})
    CHECK(std::isnan(result));
  CHECK(std::isnan(std::get<0>(cg::grad<0, 1>(cg::gammainc)(1e15, 1e15))));
  CHECK(near(cg::betainc(1e9, 1e9, 0.5), 0.5, 1e-9));
  CHECK(near(
      std::tuple(cg::bessel_i(3e9, 1.0), cg::bessel_k(3e9, 1.0), cg::bessel_i(2.5, 1e300), cg::bessel_k(2.5, 1e300)),
      std::array{0.0, inf, inf, 0.0}));
}

TEST_CASE("the incomplete functions have their curvature at the ends") {
  constexpr auto of_gamma = cg::hessian<1>(cg::gammainc);
  CHECK(near(
      std::tuple(of_gamma(1.0, 0.0), of_gamma(1.5, 0.0), of_gamma(2.0, 0.0), of_gamma(3.0, 0.0), of_gamma(500.0, 0.0)),
      std::array{-1.0, inf, 1.0, 0.0, 0.0}));
  // betainc(2, 3, x) is 6 x^2 - 8 x^3 + 3 x^4.
  constexpr auto of_beta = cg::hessian<2>(cg::betainc);
  CHECK(
      near(std::tuple(of_beta(2.0, 3.0, 0.0), of_beta(2.0, 3.0, 1.0), of_beta(3.0, 2.0, 1.0)), std::array{12, 0, -12}));
}

TEST_CASE("edges: a zero that arithmetic made does not hide a slope") {
  // The slopes are 1 and 0.9994, and the chain rule meets 0 times infinity.
  const auto probability = [](auto rate, auto n) { return cg::exp(stats::poisson_lpmf(n, rate)); };
  CHECK(std::isnan(cg::grad(probability)(0.0, 1)));

  cg::GradientTape tape;
  const auto k = tape.watch(900.0);
  CHECK(std::isnan(tape.gradient(cg::log(cg::bessel_i(0.0, k)), k)));
}
