#include <bit>
#include <cmath>
#include <constgrad/core/constant_math.hpp>
#include <constgrad/core/simd/scalar_math.hpp>
#include <cstdint>
#include <limits>
#include <random>

#include "support/catch.hpp"

namespace constant = constgrad::detail::constant;
namespace simd = constgrad::detail::simd;

namespace {

using Limits = std::numeric_limits<double>;
constexpr double inf = Limits::infinity(), not_a_number = Limits::quiet_NaN();

/// Whether both round to the same double or to neighbours. Zeros, infinities and NaN must match.
bool agree(long double got, long double expected) {
  const auto a = constant::narrow<double>(got), b = static_cast<double>(expected);
  if (std::isnan(b)) return std::isnan(a);
  return std::signbit(a) == std::signbit(b) && (a == b || (b != 0 && std::isfinite(b) && std::nextafter(b, a) == a));
}

bool all_agree(long double x, long double y) {
  return agree(constant::sqrt(x), std::sqrt(x)) && agree(constant::exp(x), std::exp(x)) &&
         agree(constant::log(x), std::log(x)) && agree(constant::sin(x), std::sin(x)) &&
         agree(constant::cos(x), std::cos(x)) && agree(constant::pow(x, y), std::pow(x, y)) &&
         agree(constant::hypot(x, y), std::hypot(x, y));
}

}  // namespace

TEST_CASE("constant math: exact cases are exact") {
  STATIC_REQUIRE((constant::sqrt(4) == 2 && constant::sqrt(0.5625) == 0.75 && constant::sqrt(1e10) == 1e5));
  STATIC_REQUIRE((constant::pow(2, 10) == 1024 && constant::pow(-2, 3) == -8 && constant::pow(10, 22) == 1e22));
  STATIC_REQUIRE((constant::pow(9, 0.5) == 3 && constant::pow(2, -1074) == Limits::denorm_min()));
  STATIC_REQUIRE((constant::exp(0) == 1 && constant::log(1) == 0 && constant::sin(0) == 0 && constant::cos(0) == 1));
}

TEST_CASE("constant math: known values fold to the nearest double") {
  STATIC_REQUIRE(simd::sqrt(2.0) == 1.4142135623730951);
  STATIC_REQUIRE(simd::exp(1.0) == 2.718281828459045);
  STATIC_REQUIRE(simd::log(10.0) == 2.302585092994046);
  STATIC_REQUIRE(simd::sin(3.141592653589793) == 1.2246467991473532e-16);
  STATIC_REQUIRE(simd::sin(1e22) == -0.8522008497671888);
}

TEST_CASE("constant math: overflow and invalid arguments still fold") {
  STATIC_REQUIRE((simd::exp(710.0) == inf && simd::exp(1e300) == inf && simd::exp(-1e300) == 0));
  STATIC_REQUIRE((simd::exp(100.0F) == inf && simd::exp(-200.0F) == 0 && simd::exp(-inf) == 0));
  STATIC_REQUIRE((constant::exp(11357) == inf && simd::exp(-11500.0) == 0));
  STATIC_REQUIRE((simd::log(0.0) == -inf && simd::pow(-0.0, -3.0) == -inf && simd::pow(-10.0, 401.0) == -inf));
  STATIC_REQUIRE((simd::pow(not_a_number, 0.0) == 1 && simd::pow(-1.0, inf) == 1 && simd::pow(0.5, inf) == 0));
  STATIC_REQUIRE((simd::isnan(simd::sqrt(-1.0)) && simd::isnan(simd::log(-1.0)) && simd::isnan(simd::pow(-8.0, 0.5))));
  STATIC_REQUIRE((simd::isnan(simd::sin(inf)) && simd::isnan(simd::exp(not_a_number))));
  STATIC_REQUIRE(simd::isfinite(simd::cos(Limits::max())));
}

TEST_CASE("constant math: special values agree with std") {
  const double values[] = {0, Limits::denorm_min(), 0.5, 1, 2, 3, 0x1p53 - 1, Limits::max(), inf, not_a_number};
  for (const double x : values) {
    for (const double y : values) {
      CAPTURE(x, y);
      CHECK((all_agree(x, y) && all_agree(-x, y) && all_agree(x, -y) && all_agree(-x, -y)));
    }
  }
}

TEST_CASE("constant math: every magnitude is within 1 ulp of std") {
  std::mt19937_64 random(3);
  const auto uniform = [&] { return static_cast<double>(random() >> 11) * 0x1p-52 - 1; };
  for (int i = 0; i < 2000; ++i) {
    for (const double x : {std::bit_cast<double>(std::uint64_t{random()}), 2 * uniform(), 750 * uniform()}) {
      const double y = 750 * uniform() / std::log(std::abs(x));
      CAPTURE(x, y);
      REQUIRE(all_agree(x, y));
    }
  }
}
