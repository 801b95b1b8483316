// The pullback of Gaussian elimination, which serves LU, LDLT and LLT. It is the block algorithm run backward:
//
//   L11 U11 = A11,   U12 = L11^-1 A12,   L21 = A21 U11^-1,   L22 U22 = A22 - L21 U12
//
// Unlike the closed formula, it never divides by the last pivot, and a seed reaches only what it depends on.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/eigen/nodes/call.hpp>

namespace constgrad::detail::active {

/// `lu` holds U, and under it a unit L. `g` holds their cotangents, and then that of A.
template <std::floating_point P>
void pull_through_lu(const Eigen::Ref<const DynamicMatrix<P>>& lu, Eigen::Ref<DynamicMatrix<P>> g) {
  const Index rows = lu.rows(), cols = lu.cols(), pivots = std::min(rows, cols);
  if (pivots <= cost::largest_unblocked_pullback) {
    for (Index k = pivots - 1; k >= 0; --k) {
      for (Index j = k + 1; j < cols; ++j) {
        for (Index i = k + 1; i < rows; ++i) {
          g(i, k) -= g(i, j) * lu(k, j);
          g(k, j) -= g(i, j) * lu(i, k);
        }
      }
      for (Index i = k + 1; i < rows; ++i) {
        g(i, k) /= lu(k, k);
        g(k, k) -= g(i, k) * lu(i, k);
      }
    }
    return;
  }

  const Index half = pivots / 2, below = rows - half, beside = cols - half;
  const auto lu11 = lu.topLeftCorner(half, half), u12 = lu.topRightCorner(half, beside),
             l21 = lu.bottomLeftCorner(below, half);
  auto g11 = g.topLeftCorner(half, half), g12 = g.topRightCorner(half, beside);
  auto g21 = g.bottomLeftCorner(below, half), g22 = g.bottomRightCorner(below, beside);
  active::pull_through_lu<P>(lu.bottomRightCorner(below, beside), g22);
  g21.noalias() -= g22 * u12.transpose();
  g12.noalias() -= l21.transpose() * g22;
  lu11.transpose().template triangularView<Eigen::Lower>().template solveInPlace<Eigen::OnTheRight>(g21);
  lu11.transpose().template triangularView<Eigen::UnitUpper>().solveInPlace(g12);
  g11.template triangularView<Eigen::Upper>() -= (l21.transpose() * g21).eval();
  g11.template triangularView<Eigen::StrictlyLower>() -= (g12 * u12.transpose()).eval();
  active::pull_through_lu<P>(lu11, g11);
}

/// The same for L D L', where `ldl` holds D and under it a unit L. Only lower triangles count.
template <std::floating_point P> void pull_through_ldlt(DynamicMatrix<P> ldl, DynamicMatrix<P>& g) {
  const Index n = ldl.rows();
  for (Index j = 0; j < n; ++j) {
    for (Index i = j + 1; i < n; ++i) {
      ldl(j, i) = ldl(j, j) * ldl(i, j);
      g(j, i) = 0;
    }
  }
  active::pull_through_lu<P>(ldl, g);
  for (Index j = 0; j < n; ++j)
    for (Index i = j + 1; i < n; ++i) g(i, j) = g(j, i) = g(i, j) + g(j, i);
}

}  // namespace constgrad::detail::active
