#include <cmath>
#include <complex>
#include <constgrad/core/simd/math.hpp>
#include <limits>

#include "support/catch.hpp"

namespace simd = constgrad::detail::simd;

namespace {
template <class T> bool close(std::complex<T> got, std::complex<T> expected) {
  return std::abs(got - expected) <= 4 * std::numeric_limits<T>::epsilon() * std::abs(expected);
}
}  // namespace

TEMPLATE_TEST_CASE("simd: complex pow is defined at 0, and exact for small whole exponents", "", float, double) {
  using C = std::complex<TestType>;
  CHECK(simd::pow(C(0), C(0)) == C(1));
  CHECK(simd::pow(C(0), C(0.5, -3)) == C(0));
  CHECK_FALSE(simd::isfinite(simd::pow(C(0), C(-1))));
  CHECK(simd::pow(C(0, 1), C(2)) == C(-1));
  CHECK(simd::pow(C(1, 2), C(5)) == C(41, -38));
  CHECK(simd::pow(C(1, 1), C(-6)) == C(0, 0.125));
  CHECK(simd::pow(C(std::numeric_limits<TestType>::max(), 1), C(-4)) == C(0));
  CHECK(close(simd::pow(C(-4), C(0.5)), C(0, 2)));
}

TEMPLATE_TEST_CASE("simd: complex log1p and expm1 are accurate near 0, and right far from it", "", float, double) {
  using T = TestType;
  const std::complex<T> small(T(1e-6), T(-3e-6));
  CHECK(close(simd::log1p(small), small - small * small / T(2) + small * small * small / T(3)));
  CHECK(close(simd::expm1(small), small + small * small / T(2) + small * small * small / T(6)));
  for (const std::complex<T> z : {std::complex<T>(0.25, 0.75), {-3, 2}, {5, -0.5}}) {
    CHECK(close(simd::log1p(z), std::log(z + T(1))));
    CHECK(close(simd::expm1(z), std::exp(z) - T(1)));
  }
}

TEST_CASE("simd: an unqualified call on a complex number is not ambiguous with std") {
  using simd::abs, simd::exp, simd::pow;
  const std::complex<double> zero;
  CHECK(abs(exp(zero)) == 1);
  CHECK(pow(zero, zero) == 1.0);
}
