// PartialPivLU, FullPivLU and LDLT as nodes. Eigen's solver for plain numbers picks the pivots, and the solver of Vars
// takes over its state.
#pragma once
#include <constgrad/eigen/nodes/lu_pullback.hpp>
#include <optional>

namespace constgrad::detail::active {

/// The first pivot with a row under it that is within the rounding error of what was subtracted from it, if any.
/// `term(k, j)` is what step j subtracted from pivot k.
template <class V> std::optional<Index> first_zero_pivot(const DynamicMatrix<V>& packed, auto term) {
  for (Index k = 0; k < std::min(packed.rows() - 1, packed.cols()); ++k) {
    typename Eigen::NumTraits<V>::Real subtracted = 0;
    for (Index j = 0; j < k; ++j) subtracted += std::abs(term(k, j));
    if (std::abs(packed(k, k)) <= active::resolution(k, subtracted)) return k;
  }
  return std::nullopt;
}

template <class V> std::optional<Index> first_zero_lu_pivot(const DynamicMatrix<V>& lu) {
  return active::first_zero_pivot(lu, [&](Index k, Index j) { return lu(k, j) * lu(j, k); });
}

template <class V> std::optional<Index> first_zero_ldlt_pivot(const DynamicMatrix<V>& lower) {
  return active::first_zero_pivot(lower, [&](Index k, Index j) { return lower(k, j) * lower(k, j) * lower(j, j); });
}

/// Base is one of Eigen's LUs, and this opens its state.
template <class Base> struct OpenLu : Base {
  using Base::Base;

  /// Factorises `a` as a node, and returns whether it did.
  template <OfNodeScalars M> [[gnu::noinline]] bool compute_as_node(const M& a) {
    using S = typename M::Scalar;
    using Matrix = DynamicMatrix<Plain<S>>;
    constexpr bool is_full = requires(Base lu) { lu.permutationQ(); };
    const Index rows = a.rows(), cols = a.cols();
    if (!NodeCall<S>::pays(multiplications(rows, cols, std::min(rows, cols)) / 3) || (!is_full && rows != cols))
      return false;
    NodeCall<S> call;
    const OpenLu<std::conditional_t<is_full, Eigen::FullPivLU<Matrix>, Eigen::PartialPivLU<Matrix>>> plain(
        call.read(rows, cols, EntriesOf<S, 0, M>(a)).values);
    const Matrix& lu = plain.matrixLU();
    if (!active::is_finite(lu) || active::first_zero_lu_pivot(lu) || (lu.diagonal().array() == 0).any()) return false;

    const auto output = call.record(rows, cols, [plain](Matrix g, bool /*is_probe*/) {
      active::pull_through_lu<Plain<S>>(plain.matrixLU(), g);
      if constexpr (is_full) g = g * plain.permutationQ().inverse();
      return active::only<Plain<S>>(plain.permutationP().inverse() * g);
    });
    this->m_lu = DynamicMatrix<S>::NullaryExpr(rows, cols, [&](Index i, Index j) { return output(i, j, lu(i, j)); });
    this->m_l1_norm = a.cwiseAbs().colwise().sum().maxCoeff();
    copy_indices(this->m_p.indices(), plain.m_p.indices());
    if constexpr (is_full) {
      copy_indices(this->m_q.indices(), plain.m_q.indices());
      copy_indices(this->m_rowsTranspositions, plain.m_rowsTranspositions);
      copy_indices(this->m_colsTranspositions, plain.m_colsTranspositions);
      this->m_nonzero_pivots = plain.m_nonzero_pivots;
      this->m_maxpivot = this->m_lu.diagonal().cwiseAbs().maxCoeff();
      this->m_det_pq = plain.m_det_pq;
    } else {
      copy_indices(this->m_rowsTranspositions.indices(), plain.m_rowsTranspositions.indices());
      this->m_det_p = plain.m_det_p;
    }
    this->m_isInitialized = true;
    return true;
  }

 private:
  template <class Other> friend struct OpenLu;

  template <class To> static void copy_indices(To& to, const auto& from) {
    to = from.template cast<typename To::Scalar>();
  }
};

/// The same for an LDLT that reads this triangle.
template <class Base, int Triangle> struct OpenLdlt : Base {
  using Base::Base;

  template <OfNodeScalars M> [[gnu::noinline]] bool compute_as_node(const M& a) {
    using S = typename M::Scalar;
    using Matrix = DynamicMatrix<Plain<S>>;
    const Index n = a.rows();
    if (!NodeCall<S>::pays(multiplications(n, n, n) / 6) || a.cols() != n) return false;
    const DynamicMatrix<S> symmetric = a.template selfadjointView<Triangle>();
    NodeCall<S> call;
    const OpenLdlt<Eigen::LDLT<Matrix, Eigen::Lower>, Eigen::Lower> plain(
        call.read(n, n, EntriesOf<S, Eigen::Lower, DynamicMatrix<S>>(symmetric)).values);
    const Matrix& ldl = plain.matrixLDLT();
    if (!succeeded(plain.info()) || !active::is_finite(ldl) || active::first_zero_ldlt_pivot(ldl)) return false;

    const auto output = call.record(n, n, [plain](Matrix g, bool /*is_probe*/) {
      active::pull_through_ldlt(plain.matrixLDLT(), g);
      const Eigen::PermutationMatrix<Eigen::Dynamic> order(plain.transpositionsP());
      return active::only<Plain<S>>(order.inverse() * g * order);
    });
    this->m_matrix = a;
    for (Index j = 0; j < n; ++j)
      for (Index i = j; i < n; ++i)
        (Triangle == Eigen::Upper ? this->m_matrix(j, i) : this->m_matrix(i, j)) = output(i, j, ldl(i, j));
    this->m_l1_norm = symmetric.cwiseAbs().colwise().sum().maxCoeff();
    this->m_transpositions.indices() = plain.m_transpositions.indices();
    this->m_temporary.resize(n);
    this->m_sign = plain.m_sign;
    this->m_info = plain.m_info;
    this->m_isInitialized = true;
    return true;
  }

 private:
  template <class Other, int OtherTriangle> friend struct OpenLdlt;
};

}  // namespace constgrad::detail::active
