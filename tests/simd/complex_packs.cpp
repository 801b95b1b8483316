#include <cmath>
#include <complex>
#include <constgrad/core/simd/math.hpp>
#include <limits>
#include <random>
#include <vector>

#include "support/catch.hpp"

namespace simd = constgrad::detail::simd;

namespace {

using Exact = std::complex<long double>;

/// Moderate numbers, numbers beside the unit circle and the axes, and numbers of every size.
template <class T> std::vector<std::complex<T>> samples(unsigned seed) {
  std::mt19937_64 random(seed);
  const auto uniform = [&](double radius) { return radius * (static_cast<double>(random() >> 11) * 0x1p-52 - 1); };
  const auto any_size = [&] { return uniform(1) * std::exp2(uniform(std::numeric_limits<T>::max_exponent - 2)); };
  std::vector<std::complex<T>> values;
  for (int i = 0; i < 2048; ++i) {
    for (const std::complex<double> z :
         {std::complex(uniform(4), uniform(4)), std::polar(1 + uniform(1e-3), uniform(4)),
          std::complex(uniform(4), uniform(1e-9)), std::complex(any_size(), any_size())})
      values.emplace_back(z);
  }
  return values;
}

template <class T> std::vector<std::complex<T>> special_values() {
  using Limits = std::numeric_limits<T>;
  const T parts[] = {0,
                     -T(0),
                     1,
                     -2,
                     Limits::denorm_min(),
                     Limits::max(),
                     Limits::infinity(),
                     -Limits::infinity(),
                     Limits::quiet_NaN()};
  std::vector<std::complex<T>> values;
  for (const T re : parts)
    for (const T im : parts) values.emplace_back(re, im);
  return values;
}

template <class T> bool is_same_part(T a, T b) { return a == b || (std::isnan(a) && std::isnan(b)); }
template <class T> bool is_same(std::complex<T> a, std::complex<T> b) {
  return is_same_part(a.real(), b.real()) && is_same_part(a.imag(), b.imag());
}

/// In epsilons of the exact result's size. A result that is the standard library's counts as exact.
template <class T> double error_of(std::complex<T> got, auto f, std::complex<T> x, std::complex<T> y) {
  if (is_same(got, f(x, y))) return 0;
  const Exact exact = f(Exact(x), Exact(y));
  const long double size = std::max<long double>(std::abs(exact), std::numeric_limits<T>::min());
  const auto error = static_cast<double>(std::abs(Exact(got) - exact) / size / std::numeric_limits<T>::epsilon());
  return std::isnan(error) ? HUGE_VAL : error;
}

/// `f` takes packs and scalars alike. `growth` is how far the problem itself magnifies an error.
template <class T> void check(const char* name, double bound, auto f, auto growth) {
  using Pack = simd::ComplexPack<T>;
  std::vector<std::complex<T>> xs = samples<T>(1), ys = samples<T>(2);
  for (const std::complex<T> x : special_values<T>()) {
    for (const std::complex<T> y : special_values<T>()) {
      xs.insert(xs.end(), {x, {T(0.5), T(-0.25)}});
      ys.insert(ys.end(), {y, {T(1.5), T(0.75)}});
    }
  }
  xs.resize(xs.size() + Pack::width, 1);
  ys.resize(xs.size(), 1);

  double worst = 0;
  std::complex<T> worst_x, worst_y;
  for (std::size_t start = 0; start + Pack::width <= xs.size(); start += Pack::width) {
    std::complex<T> results[Pack::width];
    f(Pack::load(&xs[start]), Pack::load(&ys[start])).store(results);
    for (std::size_t i = 0; i < Pack::width; ++i) {
      const std::complex<T> x = xs[start + i], y = ys[start + i];
      const double error = error_of(results[i], f, x, y);
      if (error > 0 && !(error / growth(x, y) <= worst)) {
        worst = error / growth(x, y);
        worst_x = x;
        worst_y = y;
      }
    }
  }
  CAPTURE(name, worst_x, worst_y);
  CHECK(worst <= bound);
}

template <class T> void check(const char* name, double bound, auto f) {
  check<T>(name, bound, f, [](auto, auto) { return 1.0; });
}

}  // namespace

TEMPLATE_TEST_CASE("simd: complex packs keep their bounds, and the standard library's special values", "", float,
                   double) {
  using T = TestType;
  check<T>("product", 2, [](auto x, auto y) { return x * y; });
  check<T>("quotient", 3, [](auto x, auto y) { return x / y; });
  check<T>("exp", 3, [](auto x, auto) { return simd::exp(x); });
  check<T>("log", 3, [](auto x, auto) { return simd::log(x); });
  check<T>("sqrt", 2, [](auto x, auto) { return simd::sqrt(x); });
  check<T>("sin", 4, [](auto x, auto) { return simd::sin(x); });
  check<T>("cos", 4, [](auto x, auto) { return simd::cos(x); });
  check<T>(
      "pow", 4, [](auto x, auto y) { return simd::pow(x, y); },
      [](auto x, auto y) { return 1 + static_cast<double>(std::abs(Exact(y) * std::log(Exact(x)))); });
}

TEMPLATE_TEST_CASE("simd: on the cut of a complex log or root, the sign of zero picks the side", "", float, double) {
  using C = std::complex<TestType>;
  for (const TestType zero : {TestType(0), -TestType(0)}) {
    const simd::ComplexPack<TestType> z = C(-4, zero);
    CHECK(simd::sqrt(z)[0] == std::sqrt(z[0]));
    CHECK(simd::log(z)[0].imag() == std::arg(z[0]));
  }
}
