// A = L L^H, in place.
#pragma once
#include <constgrad/ops/linalg/kernels/triangular.hpp>

namespace constgrad::detail::linalg {

/// Entry (i, j) of (a + a^H) / 2, which is exact where `a` is Hermitian already.
template <class A> CONSTGRAD_INLINE auto hermitian_entry(const A& a, Index i, Index j) {
  const auto mine = a(i, j), mirrored = conjugated(a(j, i));
  const RealOf<typename A::Scalar> half = 0.5;
  return mine == mirrored ? mine : half * mine + half * mirrored;
}

/// Reads and writes the lower triangle. Returns false unless the matrix is finite and positive definite.
template <class A> CONSTGRAD_INLINE bool cholesky_unblocked(const A& a) {
  for (Index k = 0; k < a.rows(); ++k) {
    const auto pivot = std::real(a(k, k));
    if (!(pivot > 0) || !std::isfinite(pivot)) return false;
    const auto root = std::sqrt(pivot);
    a(k, k) = root;
    for (Index i = k + 1; i < a.rows(); ++i) a(i, k) /= root;
    for (Index j = k + 1; j < a.rows(); ++j) {
      const auto factor = conjugated(a(j, k));
      for (Index i = j; i < a.rows(); ++i) a(i, j) -= a(i, k) * factor;
    }
  }
  return true;
}

/// The same by halves, for a column-major panel. The upper triangle is scratch.
template <class T> CONSTGRAD_DEVICE bool cholesky_blocked(Panel<T> a) {
  if (a.rows() <= cost::largest_unblocked_order) return cholesky_unblocked(a);
  const Index half = a.rows() / 2, rest = a.rows() - half, strip = 8 * cost::largest_unblocked_order;
  const Panel<T> first = a.block(0, 0, half, half), second = a.block(half, half, rest, rest);
  const Panel<T> below = a.block(half, 0, rest, half), beside = a.block(0, half, half, rest);
  if (!cholesky_blocked(first)) return false;
  beside.generate([&](Index i, Index j) { return conjugated(below(j, i)); });
  solve_blocked(first, beside);
  below.generate([&](Index i, Index j) { return conjugated(beside(j, i)); });
  for (Index j = 0; j < rest; j += strip) {
    const Index width = std::min(strip, rest - j);
    subtract_product(second.block(j, j, rest - j, width), below.block(j, 0, rest - j, half),
                     beside.block(0, j, half, width));
  }
  return cholesky_blocked(second);
}

template <class Scratch, class Z, class A>
CONSTGRAD_INLINE void factor_cholesky(const Scratch& outer, const Z& l, const A& a) {
  using T = typename Z::Scalar;
  const Scratch scratch(outer.workspace());
  const Room<T, Z::fixed_rows, Z::fixed_cols> room(scratch, a.rows(), a.rows());
  room.generate([&](Index i, Index j) { return i < j ? T(0) : hermitian_entry(a, i, j); });
  bool definite = false;
  if constexpr (is_small(Z::fixed_rows)) {
    definite = cholesky_unblocked(room);
  } else {
    definite = cholesky_blocked(room.dynamic());
  }
  // A pivot within the rounding error of its diagonal entry is that of a singular matrix.
  for (Index k = 0; definite && k < l.rows(); ++k)
    definite = std::real(room(k, k)) * std::real(room(k, k)) > 2 * epsilon<T> * std::real(a(k, k));
  l.generate([&](Index i, Index j) { return !definite ? T(not_a_number<T>) : i < j ? T(0) : room(i, j); });
}

}  // namespace constgrad::detail::linalg
