// One function in two spellings. The traced one is the reference for the other.
#pragma once
#include "support/check.hpp"

namespace test {

/// y_i = s x_i^2 sin(x_(n-1-i)), by a loop that no tracer could follow.
inline constexpr auto looped = []<class T, int N>(const Eigen::Vector<T, N>& x, const T& s) {
  using std::sin;
  Eigen::Vector<T, N> y = x;
  for (Eigen::Index i = 0; i < x.size(); ++i)
    if (x[i] < 100) y[i] = s * x[i] * x[i] * sin(x[x.size() - 1 - i]);
  return y;
};

inline constexpr auto traced = [](auto x, auto s) {
  return (s * x.array().square() * x.reverse().array().sin()).matrix();
};

inline constexpr auto looped_energy = [](const auto& x, const auto& s) { return looped(x, s).squaredNorm(); };
inline constexpr auto traced_energy = [](auto x, auto s) { return traced(x, s).squaredNorm(); };

}  // namespace test

/// `transform`, an expression of f, gives the same for both spellings.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is an expression
#define CHECK_BOTH(suffix, transform)                                                     \
  CHECK(test::near([&](auto f) { return transform; }(cg::untraced(test::looped##suffix)), \
                   [&](auto f) { return transform; }(test::traced##suffix), 1e-11))
