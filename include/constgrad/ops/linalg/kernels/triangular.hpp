// Substitution. Every case is turned into a lower, column-major one, so Eigen's blocked solver is instantiated once.
#pragma once
#include <constgrad/ops/linalg/kernels/panel.hpp>

namespace constgrad::detail::linalg {

/// How to read a triangle.
struct Reading {
  bool conjugate = false;
  bool unit = false;  ///< the diagonal counts as ones
};

/// z -= a b, all column-major.
template <class T> [[gnu::noinline]] void subtract_product(Panel<T> z, Panel<T> a, Panel<T> b) {
  z.matrix().noalias() -= a.matrix() * b.matrix();
}

/// x = tril(a)^-1 x, both column-major.
template <class T> [[gnu::noinline]] void solve_blocked(Panel<T> a, Panel<T> x) {
  auto solution = x.matrix();
  a.matrix().template triangularView<Eigen::Lower>().solveInPlace(solution);
}

/// x = tril(a)^-1 x, reading `a` along its shorter stride.
template <class A, class X> CONSTGRAD_INLINE void substitute(const A& a, const X& x, Reading reading) {
  const Index n = a.rows();
  const bool by_columns = std::abs(a.down) < std::abs(a.across);
  for (Index c = 0; c < x.cols(); ++c) {
    for (Index k = 0; k < n; ++k) {
      auto entry = x(k, c);
      if (!by_columns)
        for (Index j = 0; j < k; ++j) entry -= conjugated(a(k, j), reading.conjugate) * x(j, c);
      if (!reading.unit) entry /= conjugated(a(k, k), reading.conjugate);
      x(k, c) = entry;
      if (by_columns)
        for (Index i = k + 1; i < n; ++i) x(i, c) -= conjugated(a(i, k), reading.conjugate) * entry;
    }
  }
}

template <class Scratch, class T>
[[gnu::noinline]] CONSTGRAD_DEVICE void solve_large(const Scratch& outer, Panel<const T> a, Panel<T> x,
                                                    Reading reading) {
  if (a.rows() <= cost::largest_unblocked_order || x.cols() < cost::fewest_blocked_columns)
    return substitute(a, x, reading);
  const Scratch scratch(outer.workspace());
  const Room<T> triangle(scratch, a.rows(), a.rows()), solution(scratch, x.rows(), x.cols());
  triangle.generate([&](Index i, Index j) {
    return i < j ? T(0) : i == j && reading.unit ? T(1) : conjugated(a(i, j), reading.conjugate);
  });
  solution.generate(x);
  CONSTGRAD_ON_HOST(solve_blocked<T>(triangle, solution));
  x.generate(solution);
}

/// x = tril(a)^-1 x.
template <class Scratch, class A, class X>
CONSTGRAD_INLINE void solve_lower([[maybe_unused]] const Scratch& scratch, const A& a, const X& x, Reading reading) {
  if constexpr (is_small(A::fixed_rows) || (X::fixed_cols >= 0 && X::fixed_cols < 4)) {
    substitute(a, x, reading);
  } else {
    solve_large(scratch, a.dynamic().read_only(), x.dynamic(), reading);
  }
}

/// x = triu(a)^-1 x. With its rows and columns reversed, an upper triangle is a lower one.
template <class Scratch, class A, class X>
CONSTGRAD_INLINE void solve_upper(const Scratch& scratch, const A& a, const X& x, Reading reading) {
  solve_lower(scratch, a.upside_down().transposed().upside_down().transposed(), x.upside_down(), reading);
}

}  // namespace constgrad::detail::linalg
