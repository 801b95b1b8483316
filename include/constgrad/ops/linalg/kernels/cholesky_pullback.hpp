// Reverse mode through the Cholesky factorisation by halves, as in Murray's "Differentiation of the Cholesky
// decomposition" (2016). It takes 5 n^3 / 6 operations, where the closed formula takes 4 n^3.
//
// With A = [A11 .; A21 A22], the factors are L11 = chol(A11), L21 = A21 L11^-H and L22 = chol(A22 - L21 L21^H).
// Each function here replaces the lower triangle of `g`, the cotangent of L, by all of the Hermitian cotangent of A.
#pragma once
#include <constgrad/ops/linalg/kernels/triangular.hpp>

namespace constgrad::detail::linalg {

template <class T> CONSTGRAD_DEVICE void cholesky_pullback_unblocked(Panel<T> l, Panel<T> g) {
  const RealOf<T> half = 0.5;
  for (Index n = l.rows(), k = n; k-- > 0;) {
    const RealOf<T> root = std::real(l(k, k));
    RealOf<T> diagonal = half * std::real(g(k, k));
    for (Index i = k + 1; i < n; ++i) {
      T entry = half * g(i, k);
      for (Index j = k + 1; j < n; ++j) entry -= conjugated(g(j, i)) * l(j, k);
      g(i, k) = entry / root;
      g(k, i) = conjugated(g(i, k));
      diagonal -= std::real(g(k, i) * l(i, k));
    }
    g(k, k) = diagonal / root;
  }
}

/// Both panels are column-major.
template <class T> void cholesky_pullback_blocked(Panel<T> l, Panel<T> g) {
  if (l.rows() <= cost::largest_unblocked_order) return cholesky_pullback_unblocked(l, g);
  const Index half = l.rows() / 2, rest = l.rows() - half;
  const Panel<T> l11 = l.block(0, 0, half, half), l21 = l.block(half, 0, rest, half);
  const Panel<T> g11 = g.block(0, 0, half, half), g22 = g.block(half, half, rest, rest);
  const Panel<T> g21 = g.block(half, 0, rest, half), g12 = g.block(0, half, half, rest);
  cholesky_pullback_blocked(l.block(half, half, rest, rest), g22);

  // S21 = (G21 / 2 - S22 L21) L11^-1.
  g21.generate([&](Index i, Index j) { return RealOf<T>(0.5) * g21(i, j); });
  subtract_product(g21, g22, l21);
  auto solution = g21.matrix();
  l11.matrix().template triangularView<Eigen::Lower>().template solveInPlace<Eigen::OnTheRight>(solution);
  g12.generate([&](Index i, Index j) { return conjugated(g21(j, i)); });

  // G11 -= 2 S12 L21.
  g11.matrix().noalias() -= T(2) * g12.matrix() * l21.matrix();
  cholesky_pullback_blocked(l11, g11);
}

}  // namespace constgrad::detail::linalg
