#include "support/check.hpp"

using Eigen::ArrayXcd, Eigen::ArrayXd;
using test::Complex, test::inf, test::near, test::near_relative;

namespace {
constexpr auto analytic = [](auto x, auto y) {
  return std::tuple{x + y,  x - y,   x * y,  x / y,  -x,      x * x,     exp(x),
                    log(x), sqrt(x), sin(x), cos(x), tanh(x), abs(x - y)};
};
}  // namespace

TEST_CASE("basic ops: real and complex derivatives") {
  const ArrayXd x = test::randomised(ArrayXd(7), 0.5, 3), y = test::randomised(ArrayXd(7), -2, -0.5);
  const auto evaluated = [](const auto& all) {
    return std::apply([](const auto&... z) { return std::tuple{z.eval()...}; }, all);
  };
  test::check_derivatives(analytic, evaluated(analytic.operator()<const ArrayXd&, const ArrayXd&>(x, y)), x, y);
  test::check_derivatives(analytic, analytic(Complex(1.5, -0.7), Complex(-1, 2)), Complex(1.5, -0.7), Complex(-1, 2));
}

TEST_CASE("basic ops: those that are not holomorphic") {
  const ArrayXcd a = ArrayXcd::Random(3), b = ArrayXcd::Random(3);
  const auto f = [](auto u, auto v) {
    return std::tuple{cg::conj(u) * cg::real(v) + cg::imag(u), cg::dot(u, v), cg::norm(u)};
  };
  test::check_derivatives(
      f, std::tuple{ArrayXcd(a.conjugate() * b.real() + a.imag()), a.matrix().dot(b.matrix()), a.matrix().norm()}, a,
      b);
  CHECK(near(cg::grad([](auto z) { return cg::abs(z); })(std::complex<float>(-1.0568e-23F, 0)), -1.0));
}

TEST_CASE("basic ops: derivatives stay accurate at extreme sizes") {
  CHECK(
      near_relative(cg::grad<0, 1>([](auto x, auto y) { return x / y; })(1e200, 2e200), std::tuple(5e-201, -2.5e-201)));
  CHECK(near_relative(cg::grad([](auto x) { return cg::tanh(x); })(30.0), 4 * std::exp(-60.0)));
  constexpr auto length = cg::value_and_grad([](auto v) { return v.norm(); });
  for (const double scale : {1e200, 1e-200}) {
    CHECK(near_relative(length(Eigen::Vector2d(3 * scale, 4 * scale)), std::tuple(5 * scale, 0.6, 0.8)));
    CHECK(near_relative(length(Eigen::VectorXd{{3 * scale, 4 * scale}}), std::tuple(5 * scale, 0.6, 0.8)));
  }
}

TEST_CASE("basic ops: special values are the same in a lane and in the tail") {
  const auto f = cg::compile([](auto x) { return std::tuple{cg::exp(x), cg::log(x), cg::sqrt(x)}; });
  for (const double special : {-inf, inf, 0.0, 1e-310, -1.0, test::nan}) {
    const auto [exp, log, sqrt] = f(ArrayXd::Constant(9, special).eval());
    for (const int at : {0, 8})
      CHECK(near_relative(std::tuple(exp[at], log[at], sqrt[at]),
                          std::tuple(std::exp(special), std::log(special), std::sqrt(special)), test::equal_nan));
  }
}
