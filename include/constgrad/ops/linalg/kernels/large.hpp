// Large real matrices go to Eigen's own blocked and divide-and-conquer factorisations. Each function here takes the
// operands of the kernel that it stands in for, and gives the same signs and order.
#pragma once
#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <constgrad/core/errors.hpp>
#include <constgrad/core/simd/pack.hpp>
#include <constgrad/ops/linalg/kernels/spectral.hpp>

namespace constgrad::detail::linalg {

/// Whether Eigen's code is compiled, for a matrix whose shorter side is this by type.
template <class T, Index Order>
inline constexpr bool may_be_large = simd::Lane<T> && (cost::largest_own_order < Order || Order < 0);

template <class T> [[gnu::noinline]] bool large_eigh(Panel<T> a, Panel<T> w, Panel<T> v) {
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixX<T>> solver(a.matrix());
  if (solver.info() != Eigen::Success) return false;
  w.column(0) = solver.eigenvalues();
  for (Index k = 0; k < a.rows(); ++k) {
    v.column(k) = solver.eigenvectors().col(k);
    v.column(k) *= standard_phase(v, k);
  }
  return true;
}

/// Eigen squares the entries, so each column is scaled first. That scales R's column, and leaves Q as it is.
template <class T> [[gnu::noinline]] void large_qr(Panel<T> a, Panel<T> q) {
  Eigen::VectorX<T> scales(a.cols());
  for (Index j = 0; j < a.cols(); ++j) {
    const T largest = a.column(j).cwiseAbs().maxCoeff();
    scales[j] = largest > 0 ? std::ldexp(T(1), std::ilogb(largest)) : 1;
    a.column(j) /= scales[j];
  }
  const Eigen::HouseholderQR<Eigen::MatrixX<T>> factors(a.matrix());
  Eigen::MatrixX<T> basis = Eigen::MatrixX<T>::Identity(q.rows(), q.cols());
  if (q.rows() == q.cols()) {
    basis = factors.householderQ();  // which skips the identity's zeros
  } else {
    basis.applyOnTheLeft(factors.householderQ());
  }
  const Eigen::VectorX<T> signs = factors.matrixQR().diagonal().unaryExpr([](T x) { return phase(x); });
  for (Index k = 0; k < q.cols(); ++k) q.column(k) = signs[k] * basis.col(k);
  for (Index j = 0; j < a.cols(); ++j)
    a.column(j).head(q.cols()) = scales[j] * signs.cwiseProduct(factors.matrixQR().col(j).head(q.cols()));
}

/// Whether the columns differ much in length. Only Jacobi rotations then get the small singular values right.
template <class T> bool is_graded(Panel<T> a) {
  constexpr T most_spread = 4096;
  T longest = 0, shortest = std::numeric_limits<T>::max();
  for (Index j = 0; j < a.cols(); ++j) {
    const T size = a.column(j).cwiseAbs().maxCoeff();
    longest = std::max(longest, size);
    if (size > 0) shortest = std::min(shortest, size);
  }
  return longest / most_spread > shortest;
}

/// Freivalds' check, in O(m n): whether a v = u diag(s) and both bases are orthonormal, along one irregular direction.
template <class T> bool is_decomposition(Panel<T> a, Panel<T> u, Panel<T> s, Panel<T> v) {
  using Vector = Eigen::VectorX<T>;
  Vector x(a.cols());
  for (Index k = 0; k < a.cols(); ++k) x[k] = std::cos(static_cast<T>(k * k % 1009));
  const Vector ux = u.matrix() * x, vx = v.matrix() * x, sx = s.column(0).cwiseProduct(x);
  const Vector avx = a.matrix() * vx, usx = u.matrix() * sx;
  const Vector uux = u.matrix().transpose() * ux, vvx = v.matrix().transpose() * vx;
  const T tolerance = 64 * std::sqrt(static_cast<T>(a.rows())) * epsilon<T> * x.norm();
  return (avx - usx).norm() <= tolerance * s(0) && (uux - x).norm() <= tolerance && (vvx - x).norm() <= tolerance;
}

/// Returns false, with `a` as it was, if Jacobi rotations must do the work. The deflation in Eigen 3.4's BDCSVD goes
/// wrong on some matrices with many equal singular values, and reports success, so its result is checked.
template <class T> [[gnu::noinline]] bool large_svd(Panel<T> a, Panel<T> u, Panel<T> s, Panel<T> v) {
  if (is_graded(a)) return false;
  const Eigen::BDCSVD<Eigen::MatrixX<T>> solver(a.matrix(), Eigen::ComputeThinU | Eigen::ComputeThinV);
  s.column(0) = solver.singularValues();
  for (Index k = 0; k < a.cols(); ++k) {
    v.column(k) = solver.matrixV().col(k);
    const T turn = standard_phase(v, k);
    v.column(k) *= turn;
    u.column(k) = turn * solver.matrixU().col(k);
  }
  return is_decomposition(a, u, s, v);
}

// The kernel for any order. Order is what the type says of the matrix's shorter side.

template <Index Order, class T>
CONSTGRAD_DEVICE bool any_eigh(Panel<T> a, Panel<RealOf<T>> w, Panel<T> v, Panel<RealOf<T>> spare) {
  if constexpr (may_be_large<T, Order>)
    if (a.rows() > cost::largest_own_order) CONSTGRAD_ON_HOST(return large_eigh(a, w, v));
  return factor_eigh(a, w, v, spare);
}

template <Index Order, class T> CONSTGRAD_DEVICE void any_qr(Panel<T> a, Panel<T> q, Panel<RealOf<T>> spare) {
  if constexpr (may_be_large<T, Order>)
    if (q.cols() > cost::largest_own_order) CONSTGRAD_ON_HOST(return large_qr(a, q));
  factor_qr(a, q, spare);
}

template <Index Order, class T>
CONSTGRAD_DEVICE void any_svd(Panel<T> a, Panel<T> u, Panel<RealOf<T>> s, Panel<T> v, Panel<RealOf<T>> spare) {
  if constexpr (may_be_large<T, Order>)
    if (a.cols() > cost::largest_own_order) CONSTGRAD_ON_HOST(if (large_svd(a, u, s, v)) return);
  factor_svd(a, u, s, v, spare);
}

/// The shorter side by type, or a bound on it, or `dyn`.
constexpr Index shorter_side(Index rows, Index cols) {
  return rows < 0 ? cols : cols < 0 ? rows : std::min(rows, cols);
}

}  // namespace constgrad::detail::linalg
