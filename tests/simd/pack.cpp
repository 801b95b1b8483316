#include <array>
#include <cmath>
#include <complex>
#include <constgrad/core/simd/pack.hpp>
#include <limits>
#include <type_traits>
#include <vector>

#include "support/catch.hpp"

namespace simd = constgrad::detail::simd;
using simd::lanes;
using simd::Mask;
using simd::Pack;

namespace {

template <class T> bool identical(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class T> std::vector<T> awkward_values() {
  using Limits = std::numeric_limits<T>;
  const T whole = 1 / Limits::epsilon();
  std::vector<T> values;
  for (const T x : {T(0), Limits::denorm_min(), std::nextafter(T(0.5), T(0)), T(0.5), T(1), T(1.5), T(2.5), T(2.75),
                    whole - T(0.5), whole + 1, 2 * whole - 1, Limits::max(), Limits::infinity(), Limits::quiet_NaN()}) {
    values.insert(values.end(), {x, -x});
  }
  return values;
}

template <class T> Pack<T> counting() {
  Pack<T> pack = 0;
  for (int i = 0; i < lanes<T>; ++i) pack.set(i, static_cast<T>(i + 1));
  return pack;
}

}  // namespace

TEST_CASE("simd: only float and double have lanes") {
  STATIC_REQUIRE(lanes<int> == 1);
  STATIC_REQUIRE(lanes<long double> == 1);
  STATIC_REQUIRE(lanes<std::complex<float>> == 1);
  STATIC_REQUIRE(std::is_trivial_v<Pack<float>>);
  STATIC_REQUIRE(std::is_trivial_v<Mask<double>>);
}

TEMPLATE_TEST_CASE("simd: numbers broadcast, and arithmetic is lane by lane", "", float, double) {
  using T = TestType;
  const Pack<T> p = counting<T>(), q = -(1 - p * p) / 2.0 + 3U;
  for (int i = 0; i < lanes<T>; ++i) CHECK(q[i] == static_cast<T>(i * (i + 2)) / 2 + 3);
  CHECK(simd::sum(p) == static_cast<T>(lanes<T> * (lanes<T> + 1)) / 2);
  CHECK(std::signbit(Pack<T>(-0.0)[0]));
}

TEMPLATE_TEST_CASE("simd: partial loads and stores touch only their elements", "", float, double) {
  using T = TestType;
  for (int count = 1; count < lanes<T>; ++count) {
    // Exactly sized, so that a sanitizer sees any overrun.
    std::vector<T> exact(static_cast<std::size_t>(count));
    counting<T>().store(exact.data(), count);
    const auto loaded = Pack<T>::load(exact.data(), count);
    for (int i = 0; i < lanes<T>; ++i) CHECK(loaded[i] == static_cast<T>(i < count ? i + 1 : 1));

    std::array<T, lanes<T> + 1> padded{};
    counting<T>().store(padded.data() + 1, count);
    const auto whole = Pack<T>::load(padded.data() + 1);
    CHECK(padded[0] == 0);
    for (int i = 0; i < lanes<T>; ++i) CHECK(whole[i] == static_cast<T>(i < count ? i + 1 : 0));
  }
}

TEMPLATE_TEST_CASE("simd: masks combine as bools do", "", float, double) {
  using T = TestType;
  for (int count = 0; count <= lanes<T>; ++count) {
    const auto a = Mask<T>::first(count);
    CHECK(simd::any(a) == (count > 0));
    CHECK(simd::all(a) == (count == lanes<T>));
    for (int lane = 0; lane < lanes<T>; ++lane) {
      Mask<T> b = false;
      b.set(lane, true);
      CHECK(simd::any(b));
      CHECK_FALSE(simd::all(!b));
      for (int i = 0; i < lanes<T>; ++i) {
        const bool x = i < count, y = i == lane;
        const std::array got{(a && b)[i], (a || b)[i], (a == b)[i], (a != b)[i], simd::select(a, b, !b)[i]};
        CHECK(got == std::array{x && y, x || y, x == y, x != y, x ? y : !y});
        CHECK(simd::select(a, Pack<T>(1), Pack<T>(2))[i] == (x ? 1 : 2));
      }
    }
  }
}

TEMPLATE_TEST_CASE("simd: a partial load keeps the spare lanes of the pack that it is given", "", float, double) {
  std::array<TestType, lanes<TestType>> source{};
  source.fill(3);
  for (int count = 1; count < lanes<TestType>; ++count) {
    const Pack<TestType> loaded = simd::load_first(Pack<TestType>(7), source.data(), count);
    for (int lane = 0; lane < lanes<TestType>; ++lane) CHECK(loaded[lane] == (lane < count ? 3 : 7));
  }
}

TEMPLATE_TEST_CASE("simd: rounding and classification agree with std", "", float, double) {
  for (const TestType x : awkward_values<TestType>()) {
    CAPTURE(x);
    const Pack<TestType> p = x;
    CHECK(identical(simd::floor(p)[0], std::floor(x)));
    CHECK(identical(simd::ceil(p)[0], std::ceil(x)));
    CHECK(identical(simd::round(p)[0], std::round(x)));
    CHECK(identical(simd::abs(p)[0], std::abs(x)));
    CHECK(simd::isnan(p)[0] == std::isnan(x));
    CHECK(simd::isfinite(p)[0] == std::isfinite(x));
  }
}

TEMPLATE_TEST_CASE("simd: comparisons are IEEE's, and min and max keep a NaN", "", float, double) {
  for (const TestType x : awkward_values<TestType>()) {
    for (const TestType y : awkward_values<TestType>()) {
      CAPTURE(x, y);
      const Pack<TestType> p = x, q = y;
      const std::array got{(p == q)[0], (p != q)[0], (p < q)[0], (p <= q)[0], (p > q)[0], (p >= q)[0]};
      CHECK(got == std::array{x == y, x != y, (x < y), x <= y, (x > y), x >= y});
      CHECK(identical(simd::copysign(p, q)[0], std::copysign(x, y)));
      CHECK(identical(simd::min(p, q)[0], simd::min(x, y)));
      CHECK(identical(simd::max(p, q)[0], simd::max(x, y)));
      if (std::isnan(x) || std::isnan(y)) {
        CHECK((std::isnan(simd::min(x, y)) && std::isnan(simd::max(x, y))));
      } else {
        CHECK((simd::min(x, y) == std::fmin(x, y) && simd::max(x, y) == std::fmax(x, y)));
      }
    }
  }
}

TEST_CASE("simd: the scalar forms are constant expressions") {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  STATIC_REQUIRE(simd::select(false, 1, 2) == 2);
  STATIC_REQUIRE((simd::any(true) && !simd::all(false)));
  STATIC_REQUIRE((simd::abs(-3) == 3 && simd::abs(3U) == 3 && simd::abs(-0.5F) == 0.5F));
  STATIC_REQUIRE(simd::abs(std::complex<double>(3, -4)) == 5);
  STATIC_REQUIRE((simd::floor(-2.5) == -3 && simd::ceil(-2.5) == -2 && simd::round(-2.5) == -3 && simd::round(7) == 7));
  STATIC_REQUIRE(simd::copysign(1.0, simd::ceil(-0.5)) == -1);
  STATIC_REQUIRE((simd::isnan(simd::min(1.0, nan)) && simd::isnan(simd::max(nan, 1.0))));
  STATIC_REQUIRE((simd::isnan(simd::abs(nan)) && simd::isnan(simd::round(nan)) && simd::isnan(simd::ceil(nan))));
  STATIC_REQUIRE((simd::isnan(std::complex<double>(0, nan)) && simd::isfinite(1) && !simd::isfinite(nan)));
}
