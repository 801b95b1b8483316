// Householder QR as a node. Its result is Eigen's packed form, with the coefficients tau in one more row.
#pragma once
#include <constgrad/eigen/nodes/call.hpp>

namespace Eigen::internal {
template <class M, class Coefficients, class Scalar, bool InnerStrideIsOne> struct householder_qr_inplace_blocked;
}  // namespace Eigen::internal

namespace constgrad::detail::active {

/// The reflections run backward. Each is its own inverse, so it also restores the columns that it was applied to.
/// `g` holds the cotangents of the packed form and of tau. Returns that of the matrix.
template <std::floating_point P>
DynamicMatrix<P> pull_through_qr(DynamicMatrix<P> a, const DynamicVector<P>& taus, DynamicMatrix<P> g) {
  const Index rows = a.rows(), cols = a.cols();
  DynamicVector<P> v, dv;
  for (Index k = std::min(rows - 1, cols) - 1; k >= 0; --k) {
    const Index length = rows - k;
    const P tau = taus(k), beta = a(k, k);
    auto x = a.col(k).tail(length);
    auto dx = g.col(k).segment(k, length);
    v = x;
    v(0) = 1;
    dv = dx;
    P dtau = g(rows, k);

    // y = (1 - tau v v') x, for each later column.
    for (Index j = k + 1; j < cols; ++j) {
      auto y = a.col(j).tail(length);
      auto dy = g.col(j).segment(k, length);
      const P along = -v.dot(y), pulled_along = v.dot(dy);
      y += tau * along * v;
      dtau -= along * pulled_along;
      dv -= tau * along * dy + tau * pulled_along * y;
      dy -= tau * pulled_along * v;
    }

    // beta = -+|x|, tau = 1 - x0 / beta, and v = x / (x0 - beta) under its head.
    const P pivot = -beta * tau, dpivot = -dv.tail(length - 1).dot(v.tail(length - 1)) / pivot;
    const P dbeta = dx(0) - dpivot + dtau * (1 - tau) / beta;
    x = pivot * v;
    x(0) += beta;
    dx = dv / pivot;
    dx(0) = dpivot - dtau / beta;
    dx += dbeta / beta * x;
  }
  return g.topRows(rows);
}

/// Whether plain factors have a derivative, and are those that householder.hpp would make: no column was zero under its
/// head, nor within rounding of zero from its head down.
template <std::floating_point P> bool is_regular_qr(const DynamicMatrix<P>& packed, const DynamicVector<P>& taus) {
  for (Index k = 0; k < std::min(packed.rows() - 1, packed.cols()); ++k)
    if (taus(k) == 0 ||
        std::abs(packed(k, k)) <= 2 * active::resolution(packed.rows(), packed.col(k).head(k + 1).norm()))
      return false;
  return active::is_finite(packed) && active::is_finite(taus);
}

/// Records plain factors of the matrix that `call` has read, with its columns in this order, and writes them out.
template <class Call, std::floating_point P, class Order, class M, class Coefficients>
void record_qr(Call& call, const DynamicMatrix<P>& packed, const DynamicVector<P>& taus, const Order& order, M& qr,
               Coefficients& coefficients) {
  const Index rows = packed.rows(), cols = packed.cols();
  const auto output = call.record(rows + 1, cols, [packed, taus, order](DynamicMatrix<P> g, bool /*is_probe*/) {
    return active::only<P>(active::pull_through_qr(packed, taus, std::move(g)) * order.inverse());
  });
  for (Index j = 0; j < cols; ++j)
    for (Index i = 0; i < rows; ++i) qr.coeffRef(i, j) = output(i, j, packed(i, j));
  for (Index k = 0; k < taus.size(); ++k) coefficients.coeffRef(k) = output(rows, k, taus(k));
}

/// Factorises in place, and returns whether it did.
template <OfNodeScalars M, class Coefficients> [[gnu::noinline]] bool qr_as_node(M& a, Coefficients& coefficients) {
  using S = typename M::Scalar;
  using P = Plain<S>;
  const Index rows = a.rows(), cols = a.cols(), size = std::min(rows, cols);
  if (!NodeCall<S>::pays(multiplications(rows, cols, size))) return false;
  NodeCall<S> call;
  DynamicMatrix<P> packed = call.read(rows, cols, EntriesOf<S, 0, M>(a)).values;
  DynamicVector<P> taus(size);
  Eigen::internal::householder_qr_inplace_blocked<DynamicMatrix<P>, DynamicVector<P>, P, true>::run(packed, taus);
  if (!active::is_regular_qr(packed, taus)) return false;
  Eigen::PermutationMatrix<Eigen::Dynamic> order(cols);
  order.setIdentity();
  active::record_qr(call, packed, taus, order, a, coefficients);
  return true;
}

/// Base is one of Eigen's QRs that pivot, and this opens its state.
template <class Base> struct OpenQr : Base {
  using Base::Base;

  /// For a Base that pivots by columns. Factorises `a` as a node, and returns whether it did.
  template <OfNodeScalars M> [[gnu::noinline]] bool compute_as_node(const M& a) {
    using S = typename M::Scalar;
    const Index rows = a.rows(), cols = a.cols(), size = std::min(rows, cols);
    if (!NodeCall<S>::pays(multiplications(rows, cols, size))) return false;
    NodeCall<S> call;
    const OpenQr<Eigen::ColPivHouseholderQR<DynamicMatrix<Plain<S>>>> plain(
        call.read(rows, cols, EntriesOf<S, 0, M>(a)).values);
    if (plain.nonzeroPivots() < size || !active::is_regular_qr(plain.matrixQR(), plain.hCoeffs())) return false;

    this->m_qr.resize(rows, cols);
    this->m_hCoeffs.resize(size);
    active::record_qr(call, plain.matrixQR(), plain.hCoeffs(), plain.colsPermutation(), this->m_qr, this->m_hCoeffs);
    auto& order = this->m_colsPermutation.indices();
    order = plain.colsPermutation().indices().template cast<typename std::remove_cvref_t<decltype(order)>::Scalar>();
    this->m_nonzero_pivots = size;
    this->m_maxpivot = this->m_qr.diagonal().cwiseAbs().maxCoeff();
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
    this->m_det_p = plain.m_det_p;
#endif
    this->m_isInitialized = true;
    return true;
  }

 private:
  template <class Other> friend struct OpenQr;
};

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <class M, class Coefficients, constgrad::detail::active::HasNodes S, bool InnerStrideIsOne>
struct householder_qr_inplace_blocked<M, Coefficients, S, InnerStrideIsOne> {
  static void run(M& a, Coefficients& coefficients, Index block = 32, S* scratch = nullptr) {
    // Eigen's own reads its scalar from M.
    if (!constgrad::detail::active::qr_as_node(a, coefficients))
      householder_qr_inplace_blocked<M, Coefficients, void, InnerStrideIsOne>::run(a, coefficients, block, scratch);
  }
};

}  // namespace Eigen::internal
