// P A = L U with partial pivoting, in place. Step k exchanges rows k and swaps(k).
#pragma once
#include <constgrad/ops/linalg/kernels/triangular.hpp>

namespace constgrad::detail::linalg {

/// One step of elimination, whose pivot is in place.
template <class A> CONSTGRAD_INLINE void eliminate(const A& a, Index k) {
  if (a(k, k) == typename A::Scalar(0)) return;
  for (Index i = k + 1; i < a.rows(); ++i) a(i, k) /= a(k, k);
  for (Index j = k + 1; j < a.cols(); ++j) {
    const auto factor = a(k, j);
    for (Index i = k + 1; i < a.rows(); ++i) a(i, j) -= a(i, k) * factor;
  }
}

template <class A, class S> CONSTGRAD_INLINE void lu_unblocked(const A& a, const S& swaps) {
  for (Index k = 0; k < a.cols(); ++k) {
    Index best = k;
    for (Index i = k + 1; i < a.rows(); ++i)
      if (!(std::abs(a(i, k)) <= std::abs(a(best, k))) && is_finite(a(best, k))) best = i;
    swaps(k) = static_cast<int>(best);
    a.swap_rows(k, best);
    eliminate(a, k);
  }
}

/// Halves the columns of a tall, column-major panel, so that most of the work is in matrix products.
template <class Scratch, class T>
CONSTGRAD_DEVICE void lu_blocked(const Scratch& scratch, Panel<T> a, Panel<int> swaps) {
  if (a.cols() <= cost::largest_unblocked_order) return lu_unblocked(a, swaps);
  const Index m = a.rows(), half = a.cols() / 2, rest = a.cols() - half;
  const auto exchange = [&](Panel<T> part, Index first, Index last) {
    for (Index j = 0; j < part.cols(); ++j)
      for (Index k = first; k < last; ++k) std::swap(part(k, j), part(swaps(k), j));
  };
  const Panel<T> top = a.block(0, half, half, rest), corner = a.block(half, half, m - half, rest);
  lu_blocked(scratch, a.block(0, 0, m, half), swaps);
  exchange(a.block(0, half, m, rest), 0, half);
  solve_lower(scratch, a.block(0, 0, half, half), top, {.unit = true});
  CONSTGRAD_ON_HOST(subtract_product(corner, a.block(half, 0, m - half, half), top));
  lu_blocked(scratch, corner, swaps.block(half, 0, rest, 1));
  for (Index k = half; k < a.cols(); ++k) swaps(k) += static_cast<int>(half);
  exchange(a.block(0, 0, m, half), half, a.cols());
}

/// Whether each pivot is finite, and more than the rounding error of the terms that were subtracted to get it.
template <class A> CONSTGRAD_INLINE bool has_sound_pivots(const A& lu) {
  using T = typename A::Scalar;
  for (Index k = 0; k < lu.rows(); ++k) {
    RealOf<T> noise = 0;
    for (Index j = 0; j < k; ++j) noise += epsilon<T> * std::abs(lu(k, j) * lu(j, k));
    noise *= static_cast<RealOf<T>>(std::min<Index>(k, 4));
    if (lu(k, k) == T(0) || !is_finite(lu(k, k)) || !(std::abs(lu(k, k)) >= noise)) return false;
  }
  return true;
}

/// The last step exchanges nothing, so its entry of `swaps` is free to be -1 for a singular matrix.
template <class Scratch, class Z, class S, class A>
CONSTGRAD_INLINE void factor_lu([[maybe_unused]] const Scratch& outer, const Z& lu, const S& swaps, const A& a) {
  if constexpr (is_small(Z::fixed_rows)) {
    lu.generate(a);
    lu_unblocked(lu, swaps);
  } else {
    const Scratch scratch(outer.workspace());
    const Room<typename Z::Scalar, Z::fixed_rows, Z::fixed_cols> room(scratch, a.rows(), a.rows());
    room.generate(a);
    lu_blocked(scratch, room.dynamic(), swaps.dynamic());
    lu.generate(room);
  }
  if (!has_sound_pivots(lu)) swaps(a.rows() - 1) = -1;
}

template <class S> CONSTGRAD_INLINE bool is_singular(const S& swaps) {
  return swaps.rows() > 0 && swaps(swaps.rows() - 1) < 0;
}

/// x = A^-1 x, or A^-H x.
template <bool Adjoint, class Scratch, class A, class S, class X>
CONSTGRAD_INLINE void solve_lu(const Scratch& scratch, const A& lu, const S& swaps, const X& x) {
  if (is_singular(swaps)) return x.fill(not_a_number<typename X::Scalar>);
  if constexpr (Adjoint) {
    solve_lower(scratch, lu.transposed(), x, {.conjugate = true});
    solve_upper(scratch, lu.transposed(), x, {.conjugate = true, .unit = true});
    for (Index k = lu.rows() - 1; k-- > 0;) x.swap_rows(k, swaps(k));
  } else {
    for (Index k = 0; k + 1 < lu.rows(); ++k) x.swap_rows(k, swaps(k));
    solve_lower(scratch, lu, x, {.unit = true});
    solve_upper(scratch, lu, x, {});
  }
}

}  // namespace constgrad::detail::linalg
