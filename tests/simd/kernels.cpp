#include <algorithm>
#include <bit>
#include <boost/math/special_functions/digamma.hpp>
#include <boost/math/special_functions/trigamma.hpp>
#include <cmath>
#include <constgrad/core/simd/math.hpp>
#include <limits>
#include <numbers>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace simd = constgrad::detail::simd;
using simd::lanes;
using simd::Pack;

namespace {

template <class T> bool identical(T a, T b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

/// Infinite unless a NaN, an infinity, a zero and the sign are all where std puts them.
template <class T> double ulps(T got, long double exact) {
  using Limits = std::numeric_limits<T>;
  const auto nearest = static_cast<T>(exact);
  if (!std::isfinite(nearest) || !std::isfinite(got) || exact == 0 || std::signbit(got) != std::signbit(nearest)) {
    return identical(got, nearest) ? 0 : HUGE_VAL;
  }
  const int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(std::abs(got - exact) / std::ldexp(1.0L, exponent - Limits::digits + 1));
}

// Where long double is only a double, the reference has an error of its own.
template <class T> constexpr double reference_error = sizeof(T) == sizeof(long double) ? 1 : 0;

template <class T> std::vector<T> special_values() {
  using Limits = std::numeric_limits<T>;
  const T whole = 1 / Limits::epsilon(), overflow = std::log(Limits::max());
  std::vector<T> values;
  const auto add = [&](std::initializer_list<T> list) {
    for (const T x : list) values.insert(values.end(), {x, -x});
  };
  add({0, Limits::denorm_min(), Limits::min() / 3, Limits::min(), Limits::max(), Limits::infinity()});
  add({T(0.5), 1 - Limits::epsilon() / 2, 1, 1 + Limits::epsilon(), 2, T(2.5), 3, 25, Limits::quiet_NaN()});
  add({whole + 1, 2 * whole - 1, 2 * whole, T(1e22), std::numbers::pi_v<T>, std::numbers::pi_v<T> / 2});
  add({overflow, std::nextafter(overflow, T(0)), std::nextafter(overflow, whole), overflow + 10, overflow + 40});
  return values;
}

/// Every magnitude, the ranges where reductions switch, and near multiples of pi / 2.
template <class T> std::vector<T> samples() {
  std::mt19937_64 random(1);
  const auto uniform = [&](double radius) { return radius * (static_cast<double>(random() >> 11) * 0x1p-52 - 1); };
  std::vector<T> values;
  for (int i = 0; i < 8192; ++i) {
    values.push_back(std::bit_cast<T>(static_cast<typename Pack<T>::Word>(random())));
    for (const double x :
         {uniform(1), uniform(4), uniform(sizeof(T) == 4 ? 105 : 750), 1 + uniform(1e-3), std::exp2(uniform(24)),
          std::round(std::exp2(10 + uniform(10))) * std::numbers::pi / 2, std::numbers::sqrt2 + uniform(0.02)}) {
      values.push_back(static_cast<T>(x));
    }
  }
  return values;
}

template <class T, class Kernel, class Reference>
void check_samples(double bound, Kernel kernel, Reference reference, const std::vector<T>& xs,
                   const std::vector<T>& ys) {
  double worst = 0;
  T worst_x = 0, worst_y = 0;
  for (std::size_t start = 0; start < xs.size(); start += lanes<T>) {
    const auto x = Pack<T>::load(&xs[start]), y = Pack<T>::load(&ys[start]), z = kernel(x, y);
    for (int i = 0; i < lanes<T>; ++i) {
      if (const double error = ulps(z[i], reference(x[i], y[i])); error > worst) {
        worst = error;
        worst_x = x[i];
        worst_y = y[i];
      }
    }
  }
  CAPTURE(worst_x, worst_y);
  CHECK(worst <= bound + reference_error<T>);
}

/// Puts (x, y) in each lane in turn, among ordinary neighbours.
template <class T, class Kernel, class Reference>
void check_lanes(double bound, Kernel kernel, Reference reference, T x, T y) {
  CAPTURE(x, y);
  const T alone = kernel(Pack<T>(x), Pack<T>(y))[0];
  CHECK(ulps(alone, reference(x, y)) <= bound + reference_error<T>);

  const Pack<T> ordinary = 0.7;
  const T neighbour = kernel(ordinary, ordinary)[0];
  bool independent = true;
  for (int lane = 0; lane < lanes<T>; ++lane) {
    Pack<T> p = ordinary, q = ordinary;
    p.set(lane, x);
    q.set(lane, y);
    const Pack<T> z = kernel(p, q);
    for (int i = 0; i < lanes<T>; ++i) independent = independent && identical(z[i], i == lane ? alone : neighbour);
  }
  CHECK(independent);
}

template <class T>
void check(const char* name, double bound, Pack<T> (*kernel)(Pack<T>), long double (*reference)(long double)) {
  CAPTURE(name);
  const auto binary_kernel = [=](Pack<T> x, Pack<T>) { return kernel(x); };
  const auto binary_reference = [=](T x, T) { return reference(x); };
  const std::vector<T> xs = samples<T>();
  check_samples(bound, binary_kernel, binary_reference, xs, xs);
  for (const T x : special_values<T>()) check_lanes(bound, binary_kernel, binary_reference, x, x);
}

constexpr auto pack_pow = [](auto x, auto y) { return simd::pow(x, y); };
constexpr auto exact_pow = [](long double x, long double y) { return std::pow(x, y); };

}  // namespace

#define CHECK_KERNEL(f, bound) \
  check<TestType>(#f, bound, [](Pack<TestType> x) { return simd::f(x); }, [](long double x) { return std::f(x); })

TEMPLATE_TEST_CASE("simd: each kernel keeps its bound, special values included, in every lane", "", float, double) {
  CHECK_KERNEL(sqrt, 0.5);
  CHECK_KERNEL(exp, 1.5);
  CHECK_KERNEL(exp2, 1.5);
  CHECK_KERNEL(expm1, 1.5);
  CHECK_KERNEL(log, 1.5);
  CHECK_KERNEL(log2, 2.5);
  CHECK_KERNEL(log1p, 2);
  CHECK_KERNEL(sin, 2);
  CHECK_KERNEL(cos, 2);
  CHECK_KERNEL(tan, 4);
  CHECK_KERNEL(atan, 2);
  CHECK_KERNEL(sinh, 2.5);
  CHECK_KERNEL(cosh, 2);
  CHECK_KERNEL(erf, 2);
  CHECK_KERNEL(tanh, sizeof(TestType) == 4 ? 2.5 : 2);
}

TEMPLATE_TEST_CASE("simd: exp2 and log2 are exact at every power of two", "", float, double) {
  using Limits = std::numeric_limits<TestType>;
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent; ++n) {
    CAPTURE(n);
    const TestType power = std::ldexp(TestType(1), n);
    CHECK(simd::exp2(Pack<TestType>(n))[0] == power);
    CHECK(simd::log2(Pack<TestType>(power))[0] == static_cast<TestType>(n));
  }
}

TEMPLATE_TEST_CASE("simd: lgamma, digamma and trigamma keep their bounds, beside their roots too", "", float, double) {
  using T = TestType;
  using Quiet =
      boost::math::policies::policy<boost::math::policies::overflow_error<boost::math::policies::ignore_error>>;
  std::vector<T> xs = samples<T>();
  for (T& x : xs) x = std::isnormal(x) ? std::abs(x) : 1;
  for (int i = -512; i < 512; ++i)
    xs.insert(xs.end(), {static_cast<T>(2 + i * 1e-6), static_cast<T>(1.46163 + i * 1e-3)});
  const auto check_gamma = [&](double bound, auto kernel, auto reference) {
    check_samples(
        bound, [&](Pack<T> x, Pack<T>) { return kernel(x); }, [&](long double x, T) { return reference(x); }, xs, xs);
  };
  check_gamma(9, [](Pack<T> x) { return simd::lgamma(x); }, [](long double x) { return std::lgamma(x); });
  check_gamma(
      7, [](Pack<T> x) { return simd::digamma(x); }, [](long double x) { return boost::math::digamma(x, Quiet{}); });
  check_gamma(
      7, [](Pack<T> x) { return simd::trigamma(x); }, [](long double x) { return boost::math::trigamma(x, Quiet{}); });
}

TEMPLATE_TEST_CASE("simd: sincos has the bits of sin and cos, and tanh never passes 1", "", float, double) {
  bool same = true, bounded = true;
  for (const TestType x : samples<TestType>()) {
    const Pack<TestType> p = x;
    const auto [sine, cosine] = simd::sincos(p);
    same = same && identical(sine[0], simd::sin(p)[0]) && identical(cosine[0], simd::cos(p)[0]);
    bounded = bounded && !(std::abs(simd::tanh(p)[0]) > 1);
  }
  CHECK(same);
  CHECK(bounded);
}

TEMPLATE_TEST_CASE("simd: the bounds hold where several roundings line up", "", float, double) {
  using T = TestType;
  const auto sine = static_cast<T>(2158.33667), cosine = static_cast<T>(2228.89746);
  CHECK(ulps(simd::sin(Pack<T>(sine))[0], std::sin(static_cast<long double>(sine))) <= 2 + reference_error<T>);
  CHECK(ulps(simd::cos(Pack<T>(cosine))[0], std::cos(static_cast<long double>(cosine))) <= 2 + reference_error<T>);

  // Just above log(2) / 4, the numerator of tanh cancels most.
  std::vector<T> xs;
  for (int i = 0; i < 16384; ++i) xs.push_back(static_cast<T>(0.1733 + i * 4e-7));
  const auto kernel = [](Pack<T> x, Pack<T>) { return simd::tanh(x); };
  check_samples(sizeof(T) == 4 ? 2.5 : 2, kernel, [](long double x, T) { return std::tanh(x); }, xs, xs);
}

TEMPLATE_TEST_CASE("simd: saturated results are exact", "", float, double) {
  for (const double x : {800.0, 1e30, HUGE_VAL}) {
    const Pack<TestType> p = x;
    CHECK(simd::exp(-p)[0] == 0);
    CHECK(simd::expm1(-p)[0] == -1);
    CHECK(simd::tanh(-p)[0] == -1);
    CHECK(simd::pow(Pack<TestType>(0.25), p)[0] == 0);
  }
  CHECK(simd::exp(Pack<TestType>(0))[0] == 1);
  CHECK(simd::cos(Pack<TestType>(0))[0] == 1);
}

TEMPLATE_TEST_CASE("simd: pow is within 1 ulp from underflow to overflow", "", float, double) {
  using T = TestType;
  const std::vector<T> xs = samples<T>();
  std::mt19937_64 random(2);
  std::vector<T> ys;
  for (const T x : xs) {
    const double log_result = (static_cast<double>(random() >> 11) * 0x1p-52 - 1) * (sizeof(T) == 4 ? 105 : 750);
    const auto y = static_cast<T>(log_result / std::log(std::abs(x)));
    ys.push_back(x < 0 ? std::round(y) : y);
  }
  check_samples(1, pack_pow, exact_pow, xs, ys);
}

TEMPLATE_TEST_CASE("simd: pow agrees with std on every pair of special values, in every lane", "", float, double) {
  for (const TestType x : special_values<TestType>()) {
    for (const TestType y : special_values<TestType>()) check_lanes(1, pack_pow, exact_pow, x, y);
  }
}

TEMPLATE_TEST_CASE("simd: atan2 and hypot keep their bounds, on every pair of special values too", "", float, double) {
  using T = TestType;
  const std::vector<T> xs = samples<T>();
  std::vector<T> ys = xs;
  std::ranges::shuffle(ys, std::mt19937_64(3));
  const auto check_pairs = [&](double bound, auto kernel, auto reference) {
    check_samples(bound, kernel, reference, xs, ys);
    for (const T x : special_values<T>())
      for (const T y : special_values<T>()) check_lanes(bound, kernel, reference, x, y);
  };
  check_pairs(
      2, [](auto y, auto x) { return simd::atan2(y, x); },
      [](long double y, long double x) { return std::atan2(y, x); });
  check_pairs(
      1.5, [](auto x, auto y) { return simd::hypot(x, y); },
      [](long double x, long double y) { return std::hypot(x, y); });
}

TEMPLATE_TEST_CASE("simd: a power that can be represented is exact", "", float, double) {
  using P = Pack<TestType>;
  for (int base = -200; base <= 200; ++base) {
    CAPTURE(base);
    double power = base;
    for (int n = 1; n < 24 && std::abs(power) < 0x1p24; ++n, power *= base) CHECK(simd::pow(P(base), P(n))[0] == power);
    CHECK(simd::pow(P(base * base), P(0.5))[0] == static_cast<TestType>(std::abs(base)));
  }
}
