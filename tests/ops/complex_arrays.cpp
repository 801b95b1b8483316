// Complex arrays run on packs, and complex scalars on the standard library, so each is the other's reference.
#include "support/check.hpp"
#include "support/plan.hpp"

using Eigen::ArrayXcd;
using test::Complex;

namespace {

/// Checks the value of f and the gradient of a real loss of it, entry by entry.
template <class F> void check_like_scalars(F /*f*/, const ArrayXcd& x, const ArrayXcd& y) {
  static constexpr auto loss = [](auto a, auto b) { return cg::sum(cg::real(F{}(a, b) * (a + 2))); };
  const ArrayXcd value = cg::compile(F{})(x, y);
  const auto [dx, dy] = cg::grad<0, 1>(loss)(x, y);
  for (cg::Index i = 0; i < x.size(); ++i) {
    CAPTURE(x[i], y[i]);
    CHECK(test::near(value[i], cg::compile(F{})(x[i], y[i]), test::equal_nan));
    CHECK(test::near(std::tuple(dx[i], dy[i]), cg::grad<0, 1>(loss)(x[i], y[i]), test::equal_nan));
  }
}

}  // namespace

TEST_CASE("complex arrays: each elementwise op has the values and slopes of scalars") {
  const ArrayXcd x = test::randomised(ArrayXcd(19), -2, 2), y = test::randomised(ArrayXcd(19), -1.5, 1.5);
  check_like_scalars([](auto a, auto b) { return -a * b / (a - b) + cg::square(b) * cg::conj(a) + cg::imag(a); }, x, y);
  check_like_scalars(
      [](auto a, auto b) { return exp(a) * log(b) + sqrt(a) + sin(b) * cos(b) + pow(a, b) + pow(b, -3) + pow(a, 1.5); },
      x, y);
  check_like_scalars(
      [](auto a, auto b) {
        return b * abs(a) + cg::abs2(b) + arg(a) + cg::sign(b) + cg::complex(cg::real(b), cg::real(a));
      },
      x, y);
  check_like_scalars(
      [](auto a, auto b) {
        return tan(a) + tanh(b) + sinh(a) + cosh(b) + asin(a) + acos(b) + atan(a) + asinh(b) + acosh(a) + atanh(b);
      },
      x, y);
  check_like_scalars(
      [](auto a, auto b) {
        return exp2(a) + expm1(b) + log2(a) + log10(b) + log1p(a) + cg::rsqrt(b) + cg::sinc(a) + cg::xlogy(a, b);
      },
      x, y);
  check_like_scalars(
      [](auto a, auto b) {
        return cg::where(cg::isfinite(a) && !cg::isnan(b) && !cg::isinf(b) && a != b, cg::mul_no_nan(a, b), b);
      },
      x, y);
}

TEST_CASE("complex arrays: a zero, and a branch that is not taken, are as in scalars") {
  ArrayXcd x = test::randomised(ArrayXcd(19), -2, 2), y = test::randomised(ArrayXcd(19), 1.5, 3);
  x[2] = x[18] = y[5] = 0;
  check_like_scalars([](auto a, auto b) { return cg::where(a == 0, b, log(a) / a); }, x, y);
  check_like_scalars([](auto a, auto b) { return pow(a, b) + abs(a); }, x, y);
}

TEMPLATE_TEST_CASE("complex arrays: the reductions and a second derivative", "", float, double) {
  using Array = Eigen::ArrayX<std::complex<TestType>>;
  const Array x = test::randomised(Array(37), -1, 1);
  const double tolerance = 100 * std::numeric_limits<TestType>::epsilon();
  const auto reductions = [](auto z) { return std::tuple{cg::sum(z), cg::prod(z + 1), cg::mean(z), cg::norm(z)}; };
  CHECK(test::near(cg::compile(reductions)(x), std::tuple(x.sum(), (x + 1).prod(), x.mean(), x.matrix().norm()),
                   tolerance));

  static constexpr auto f = [](auto z) { return pow(z + 2, z) + abs(z + 2); };
  static constexpr auto slope = [](auto z) { return cg::jvp(f)(z, z); };
  const Array curvature = cg::jvp(slope)(x, x);
  for (cg::Index i = 0; i < x.size(); ++i) CHECK(test::near(curvature[i], cg::jvp(slope)(x[i], x[i]), tolerance));
}

TEST_CASE("complex arrays: their loops run on packs") {
  static constexpr auto f = [](auto z) { return cg::sum(abs(exp(z) * log(z) / pow(z, z))); };
  using Plan = test::Compilation<decltype(cg::value_and_grad(f)), ArrayXcd>;
  STATIC_REQUIRE(Plan::fused_loops() > 0);
  STATIC_REQUIRE((Plan::scalar_loops() == 0) == (cg::detail::simd::lanes<double> > 1));
}
