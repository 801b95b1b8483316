// Triangular solves. Eigen's skip an entry of the right side that equals zero, which would lose its derivative.
#pragma once
#include <constgrad/eigen/nodes/substitution.hpp>

namespace constgrad::detail::active {

template <int Side, int Mode, class Triangle, OfEntries X> void substitute(const Triangle& triangle, X& x) {
  using S = typename X::Scalar;
  constexpr bool left = Side == Eigen::OnTheLeft, forward = ((Mode & Eigen::Lower) != 0) == left;
  const auto& a = triangle.template cast<S>();
  const Index n = x.size();
  for (Index step = 0; step < n; ++step) {
    const Index i = forward ? step : n - 1 - step;
    S& entry = x.coeffRef(i);
    for (Index j = forward ? 0 : i + 1; j < (forward ? i : n); ++j)
      entry -= (left ? a.coeff(i, j) : a.coeff(j, i)) * x.coeff(j);
    if constexpr ((Mode & Eigen::UnitDiag) == 0) entry /= a.coeff(i, i);
  }
}

/// For a sparse triangle that is stored by columns. With `keep_sparse`, a constant zero makes no fill.
template <int Mode, class Triangle, OfEntries X> void substitute_by_columns(const Triangle& a, X& x, bool keep_sparse) {
  using S = typename X::Scalar;
  constexpr bool forward = (Mode & Eigen::Lower) != 0;
  for (Index col = 0; col < x.cols(); ++col) {
    for (Index step = 0, n = a.cols(); step < n; ++step) {
      const Index i = forward ? step : n - 1 - step;
      S& entry = x.coeffRef(i, col);
      if (keep_sparse && active::is_constant_zero(entry)) continue;
      if constexpr ((Mode & Eigen::UnitDiag) == 0) {
        S diagonal(0);
        for (Eigen::InnerIterator<Triangle> it(a, i); it; ++it)
          if (it.index() == i) diagonal = it.value();
        entry /= diagonal;
      }
      for (Eigen::InnerIterator<Triangle> it(a, i); it; ++it)
        if (forward ? it.index() > i : it.index() < i) x.coeffRef(it.index(), col) -= entry * it.value();
    }
  }
}

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <class Lhs, constgrad::detail::active::OfEntries Rhs, int Side, int Mode>
struct triangular_solver_selector<Lhs, Rhs, Side, Mode, NoUnrolling, 1> {
  static void run(const Lhs& lhs, Rhs& rhs) {
    if constexpr (constgrad::detail::active::OfNodeScalars<Rhs>)
      if (constgrad::detail::active::substitute_as_node<Side, Mode>(lhs, rhs)) return;
    constgrad::detail::active::substitute<Side, Mode>(lhs, rhs);
  }
};

template <class Lhs, constgrad::detail::active::OfNodeScalars Rhs, int Side, int Mode>
struct triangular_solver_selector<Lhs, Rhs, Side, Mode, NoUnrolling, Dynamic> {
  static void run(const Lhs& lhs, Rhs& rhs) {
    if (constgrad::detail::active::substitute_as_node<Side, Mode>(lhs, rhs)) return;
    constexpr auto direction = Side == OnTheLeft ? Vertical : Horizontal;
    for (Index k = 0; k < rhs.template subVectors<direction>(); ++k) {
      auto x = rhs.template subVector<direction>(k);
      constgrad::detail::active::substitute<Side, Mode>(lhs, x);
    }
  }
};

template <class Lhs, class Rhs, int Mode, int UpLo, int StorageOrder> struct sparse_solve_triangular_selector;
template <class Lhs, constgrad::detail::active::OfEntries Rhs, int Mode>
struct sparse_solve_triangular_selector<Lhs, Rhs, Mode, Lower, ColMajor> {
  static void run(const Lhs& lhs, Rhs& rhs) { constgrad::detail::active::substitute_by_columns<Mode>(lhs, rhs, false); }
};
template <class Lhs, constgrad::detail::active::OfEntries Rhs, int Mode>
struct sparse_solve_triangular_selector<Lhs, Rhs, Mode, Upper, ColMajor>
    : sparse_solve_triangular_selector<Lhs, Rhs, Mode, Lower, ColMajor> {};

// The right side is sparse too.
template <class Lhs, class Rhs, int Mode, int UpLo, int StorageOrder> struct sparse_solve_triangular_sparse_selector;
template <class Lhs, constgrad::detail::active::OfEntries Rhs, int Mode, int UpLo>
struct sparse_solve_triangular_sparse_selector<Lhs, Rhs, Mode, UpLo, ColMajor> {
  static void run(const Lhs& lhs, Rhs& rhs) {
    namespace active = constgrad::detail::active;
    Rhs solution(rhs.rows(), rhs.cols());
    solution.reserve(rhs.nonZeros());
    active::DynamicVector<typename Rhs::Scalar> x(rhs.rows());
    for (Index col = 0; col < rhs.cols(); ++col) {
      x.setZero();
      for (typename Rhs::InnerIterator it(rhs, col); it; ++it) x(it.index()) = it.value();
      active::substitute_by_columns<Mode>(lhs, x, true);
      for (Index row = 0; row < x.size(); ++row)
        if (!active::is_constant_zero(x(row))) solution.insert(row, col) = x(row);
    }
    solution.finalize();
    rhs.swap(solution);
  }
};

}  // namespace Eigen::internal
