// Determinants. A product of pivots has the wrong derivatives once a pivot is zero.
#pragma once
#include <constgrad/eigen/nodes/elimination.hpp>
#include <constgrad/eigen/stock.hpp>

namespace constgrad::detail::active {

/// Laplace expansion of the trailing block from (k, k), which needs no division. It leaves `a` as it was.
template <Entry S> S expanded_determinant(DynamicMatrix<S>& a, Index k) {
  if (k == a.rows()) return S(1);
  S sum = a(k, k) * active::expanded_determinant(a, k + 1);
  for (Index i = k + 1; i < a.rows(); ++i) {
    a.row(k).swap(a.row(i));
    sum -= a(k, k) * active::expanded_determinant(a, k + 1);
    a.row(k).swap(a.row(i));
  }
  return sum;
}

/// Elimination with complete pivoting, until `depth` rows are left to expand. A pivot is then zero only in a block of
/// zeros so large that none of its determinant's derivatives is carried.
template <Entry S> S determinant(DynamicMatrix<S> a) {
  const Index n = a.rows();
  S product(1);
  Index k = 0;
  for (; k + depth<S> < n; ++k) {
    Index row = 0, col = 0;
    const auto corner = a.bottomRightCorner(n - k, n - k);
    if (active::values_of(corner).cwiseAbs().template maxCoeff<Eigen::PropagateNaN>(&row, &col) == 0)
      return product * corner.prod();
    if (row != 0) a.row(k).swap(a.row(k + row));
    if (col != 0) a.col(k).swap(a.col(k + col));
    product *= (row != 0) == (col != 0) ? a(k, k) : -a(k, k);
    for (Index i = k + 1; i < n; ++i) {
      const S multiplier = a(i, k) / a(k, k);
      for (Index j = k + 1; j < n; ++j) a(i, j) -= multiplier * a(k, j);
    }
  }
  return product * active::expanded_determinant(a, k);
}

}  // namespace constgrad::detail::active

namespace Eigen::internal {

// Up to 4 x 4, Eigen's own are polynomials.
template <class Derived, int Size> struct determinant_impl;
template <constgrad::detail::active::OfEntries Derived, int Size>
  requires(Size == Dynamic || Size > 4)
struct determinant_impl<Derived, Size> {
  static typename Derived::Scalar run(const Derived& a) {
    namespace active = constgrad::detail::active;
    using Whole = active::DynamicMatrix<typename Derived::Scalar>;
    Whole whole = a;
    if constexpr (active::OfNodeScalars<Whole>)
      if (active::OpenLu<FullPivLU<active::Stock<Whole>>> lu; lu.compute_as_node(whole)) return lu.determinant();
    return active::determinant(std::move(whole));
  }
};

}  // namespace Eigen::internal
