// LLT as a node. Its factor is C = L sqrt(D), for the factors of L D L'.
#pragma once
#include <constgrad/eigen/nodes/lu_pullback.hpp>

namespace Eigen::internal {
template <class M, int Triangle> struct LLT_Traits;
template <class Scalar, int Triangle> struct llt_inplace;
}  // namespace Eigen::internal

namespace constgrad::detail::active {

template <std::floating_point P> Pullback<P> cholesky_pullback(DynamicMatrix<P> c) {
  return [c = std::move(c)](DynamicMatrix<P> g, bool /*is_probe*/) {
    DynamicMatrix<P> ldl = c;
    for (Index j = 0, n = c.rows(); j < n; ++j) {
      const P root = c(j, j);
      ldl.col(j).tail(n - j) /= root;
      const P by_root = g.col(j).tail(n - j).dot(ldl.col(j).tail(n - j));
      g.col(j).tail(n - j) *= root;
      g(j, j) = by_root / (2 * root);
      ldl(j, j) = root * root;
    }
    active::pull_through_ldlt(std::move(ldl), g);
    return active::only(std::move(g));
  };
}

/// Factorises the lower triangle in place, and returns whether it is positive definite.
template <OfNodeScalars M> [[gnu::noinline]] bool cholesky_in_place(M& a) {
  using S = typename M::Scalar;
  const Index n = a.rows();
  if (NodeCall<S>::pays(multiplications(n, n, n) / 6)) {
    NodeCall<S> call;
    DynamicMatrix<Plain<S>> c = call.read(n, n, EntriesOf<S, Eigen::Lower, M>(a)).values;
    if (Eigen::internal::llt_inplace<Plain<S>, Eigen::Lower>::blocked(c) == -1 && active::is_finite(c)) {
      const auto output = call.record(n, n, active::cholesky_pullback(c));
      for (Index j = 0; j < n; ++j)
        for (Index i = j; i < n; ++i) a.coeffRef(i, j) = output(i, j, c(i, j));
      return true;
    }
  }
  return Eigen::internal::llt_inplace<S, Eigen::Lower>::unblocked(a) == -1;
}

}  // namespace constgrad::detail::active

namespace Eigen::internal {

// The traits of a const matrix are Eigen's own.
template <constgrad::detail::active::OfNodeScalars M>
  requires(!std::is_const_v<M>)
struct LLT_Traits<M, Lower> : LLT_Traits<const M, Lower> {
  static bool inplace_decomposition(M& a) { return constgrad::detail::active::cholesky_in_place(a); }
};

template <constgrad::detail::active::OfNodeScalars M>
  requires(!std::is_const_v<M>)
struct LLT_Traits<M, Upper> : LLT_Traits<const M, Upper> {
  static bool inplace_decomposition(M& a) {
    Transpose<M> lower(a);
    return constgrad::detail::active::cholesky_in_place(lower);
  }
};

}  // namespace Eigen::internal
