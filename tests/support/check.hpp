// What the tests share: comparing plain values of any sort, and one checker for every op's derivatives.
#pragma once
#include <cmath>
#include <complex>
#include <constgrad/debug/expression.hpp>
#include <constgrad/traced.hpp>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "support/catch.hpp"

namespace cg = constgrad;

namespace test {

using Complex = std::complex<double>;
inline constexpr double inf = std::numeric_limits<double>::infinity();
inline constexpr double nan = std::numeric_limits<double>::quiet_NaN();

/// Calls `visit` on each entry of a plain value or a tuple of them, in row-major order.
template <class X, class Visit> void for_each_entry(X& x, const Visit& visit) {
  using Plain = std::remove_const_t<X>;
  if constexpr (cg::Scalar<Plain>) {
    visit(x);
  } else if constexpr (requires { x.outerStride(); }) {
    for (cg::Index i = 0; i < x.rows(); ++i)
      for (cg::Index j = 0; j < x.cols(); ++j) visit(x(i, j));
  } else if constexpr (requires { x.eval(); }) {
    const auto plain = x.eval();
    test::for_each_entry(plain, visit);
  } else if constexpr (requires { x.data(); }) {
    for (std::size_t i = 0; i < static_cast<std::size_t>(x.size()); ++i) test::for_each_entry(x.data()[i], visit);
  } else {
    std::apply([&](auto&... part) { (test::for_each_entry(part, visit), ...); }, x);
  }
}

template <class T> Complex widen(T x) {
  if constexpr (requires { x.imag(); }) {
    return {x.real(), x.imag()};
  } else {
    return static_cast<double>(x);
  }
}

template <class X> std::vector<Complex> entries(const X& x) {
  std::vector<Complex> all;
  test::for_each_entry(x, [&](auto entry) { all.push_back(widen(entry)); });
  return all;
}

/// True if it holds. It prints as the first entry that differs.
struct Comparison {
  explicit operator bool() const { return difference.empty(); }
  friend std::ostream& operator<<(std::ostream& out, const Comparison& c) { return out << c.difference; }
  std::string difference;
};

/// Lets a NaN match an expected NaN, as NumPy's option of this name does. Without it, every NaN is a difference.
struct EqualNan {};
inline constexpr EqualNan equal_nan;

inline Comparison compare(const std::vector<Complex>& got, const std::vector<Complex>& right, double relative,
                          double absolute, bool nans_match) {
  std::ostringstream text;
  text.precision(17);
  if (got.size() != right.size()) text << got.size() << " entries, not " << right.size();
  for (std::size_t i = 0; i < got.size() && text.tellp() == 0; ++i) {
    const bool close =
        std::isfinite(std::abs(right[i])) && std::abs(got[i] - right[i]) <= absolute + relative * std::abs(right[i]);
    const bool both_nan = std::isnan(std::abs(got[i])) && std::isnan(std::abs(right[i]));
    if (close || got[i] == right[i] || (nans_match && both_nan)) continue;
    text << "entry " << i << " is " << got[i] << ", not " << right[i];
    if (both_nan) text << ". Pass test::equal_nan if NaN is expected";
  }
  return {text.str()};
}

/// Entry by entry, within `tolerance * (1 + |right|)`. An expected infinity must be met exactly.
template <class A, class B> Comparison near(const A& got, const B& right, double tolerance = 1e-12) {
  return compare(entries(got), entries(right), tolerance, tolerance, false);
}
template <class A, class B> Comparison near(const A& got, const B& right, EqualNan /*tag*/, double tolerance = 1e-12) {
  return compare(entries(got), entries(right), tolerance, tolerance, true);
}

/// The same, within `tolerance * |right|`, for tiny and huge numbers.
template <class A, class B> Comparison near_relative(const A& got, const B& right, double tolerance = 1e-14) {
  return compare(entries(got), entries(right), tolerance, 0, false);
}
template <class A, class B>
Comparison near_relative(const A& got, const B& right, EqualNan /*tag*/, double tolerance = 1e-14) {
  return compare(entries(got), entries(right), tolerance, 0, true);
}

/// The text of the error of type E that `action` raises, or "".
template <class E> std::string thrown(const auto& action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "";
}

inline bool contains(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

/// `x` with seeded random entries between `low` and `high`.
template <class X> X randomised(X x, double low = -1, double high = 1) {
  static std::mt19937 engine(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the tests must repeat
  std::uniform_real_distribution<double> uniform(low, high);
  test::for_each_entry(x, [&]<class T>(T& entry) {
    if constexpr (requires { entry.imag(); }) {
      entry.real(static_cast<typename T::value_type>(uniform(engine)));
      entry.imag(static_cast<typename T::value_type>(uniform(engine)));
    } else {
      entry = static_cast<T>(uniform(engine));
    }
  });
  return x;
}

/// x + step * direction.
template <class X> X moved(X x, const X& direction, double step) {
  const std::vector<Complex> along = entries(direction);
  std::size_t i = 0;
  test::for_each_entry(x, [&]<class T>(T& entry) {
    if constexpr (requires { entry.imag(); }) {
      entry += step * along[i++];
    } else {
      entry += step * along[i++].real();
    }
  });
  return x;
}

inline double inner(const std::vector<Complex>& a, const std::vector<Complex>& b) {
  double sum = a.size() == b.size() ? 0 : nan;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i) sum += (std::conj(a[i]) * b[i]).real();
  return sum;
}

/// The value, vjp, jvp and derivative of the vjp of F, a function of one tuple, from one program.
template <class F> struct Derivatives {
  constexpr auto operator()(auto x, auto cotangent, auto tangent) const {
    const auto [value, forward] = cg::value_and_jvp(F{})(tangent, x);
    const auto [reverse, second] = cg::value_and_jvp<1>(cg::vjp(F{}))(tangent, cotangent, x);
    return std::tuple{value, reverse, forward, second};
  }
};

template <class F> struct OnTuple {
  constexpr auto operator()(auto x) const { return std::apply(cg::compile(F{}), x); }
};

/// Checks both modes and the second derivative of `f` in all its arguments, which are double or complex double.
/// `right` is the value, from an independent source. The derivatives are held to differences of fourth order.
template <class F, class Value, class... X> void check_derivatives(F /*f*/, const Value& right, const X&... arguments) {
  const std::tuple x{arguments...};
  const auto tangent = randomised(x);
  const auto cotangent = randomised(right);
  const auto at = [&](double step) {
    return cg::compile(Derivatives<OnTuple<F>>{})(moved(x, tangent, step), cotangent, tangent);
  };
  const auto [value, reverse, forward, second] = at(0);
  CHECK(near(value, right));

  constexpr double h = 2e-4;
  std::vector<Complex> slope(entries(forward).size()), curvature(entries(second).size());
  for (const auto& [step, weight] : {std::pair{h, 8.0}, {-h, -8.0}, {2 * h, -1.0}, {-2 * h, 1.0}}) {
    const auto there = at(step);
    for (std::size_t i = 0; const Complex z : entries(std::get<0>(there))) slope[i++] += z * weight / (12 * h);
    for (std::size_t i = 0; const Complex z : entries(std::get<1>(there))) curvature[i++] += z * weight / (12 * h);
  }
  CHECK(near(forward, slope, 1e-8));
  CHECK(near(inner(entries(reverse), entries(tangent)), inner(entries(cotangent), entries(forward)), 1e-11));
  CHECK(near(second, curvature, 1e-8));
}

}  // namespace test
