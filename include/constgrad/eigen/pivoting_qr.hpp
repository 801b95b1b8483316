// The QRs that pivot. That by columns is a node where it can be. Their determinant, which Eigen 5 added, would be a
// constant zero for a singular matrix.
#pragma once
#include <constgrad/eigen/determinant.hpp>
#include <constgrad/eigen/nodes/qr.hpp>
#include <constgrad/eigen/stock.hpp>

namespace constgrad::detail::active {

/// Base is Eigen's own factorisation of a Stock<M>.
template <class Self, class Base, OfEntries M, bool ByColumns = false> class PivotingQr : public OpenQr<Base> {
  using S = typename M::Scalar;
  static constexpr bool takes_over = ByColumns && TakesOverFactors<M>;

 public:
  using MatrixType = M;

  PivotingQr() = default;
  PivotingQr(Index rows, Index cols) : OpenQr<Base>(rows, cols) {}
  template <class In>
    requires takes_over
  explicit PivotingQr(const Eigen::EigenBase<In>& a) {
    compute(a);
  }
  template <class In>
    requires(!takes_over)
  explicit PivotingQr(const Eigen::EigenBase<In>& a) : PivotingQr(copy_of(a), a) {}
  template <class In>
    requires(!takes_over)
  explicit PivotingQr(Eigen::EigenBase<In>& a) : PivotingQr(copy_of(a), a) {}

  template <class In> Self& compute(const Eigen::EigenBase<In>& a) {
    original_ = copy_of(a);
    bool is_done = false;
    if constexpr (takes_over) is_done = this->compute_as_node(original_);
    if (!is_done) Base::compute(original_);
    return static_cast<Self&>(*this);
  }

  template <class Threshold> Self& setThreshold(const Threshold& threshold) {
    Base::setThreshold(threshold);
    return static_cast<Self&>(*this);
  }

  S determinant() const {
    const S product = Base::determinant();
    return this->isInjective() ? product : active::variation(active::determinant(original_));
  }

  const M& matrixQR() const { return Base::matrixQR(); }
  const M& matrixR() const { return Base::matrixR(); }
  const M& matrixQTZ() const { return Base::matrixQTZ(); }
  const M& matrixT() const { return Base::matrixT(); }

 private:
  template <class In> static DynamicMatrix<S> copy_of(const Eigen::EigenBase<In>& a) { return a.derived(); }

  // The copy comes first, as a factorisation in place overwrites `a`.
  template <class In> PivotingQr(DynamicMatrix<S>&& copy, In& a) : OpenQr<Base>(a), original_(std::move(copy)) {}

  DynamicMatrix<S> original_;
};

}  // namespace constgrad::detail::active

namespace Eigen {

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
template <constgrad::detail::active::Mended M, class Position>
class ColPivHouseholderQR<M, Position>
    : public constgrad::detail::active::PivotingQr<ColPivHouseholderQR<M, Position>,
                                                   ColPivHouseholderQR<constgrad::detail::active::Stock<M>, Position>,
                                                   M, true> {
 public:
  using ColPivHouseholderQR::PivotingQr::PivotingQr;
};

template <constgrad::detail::active::Mended M, class Position>
class FullPivHouseholderQR<M, Position>
    : public constgrad::detail::active::PivotingQr<
          FullPivHouseholderQR<M, Position>, FullPivHouseholderQR<constgrad::detail::active::Stock<M>, Position>, M> {
 public:
  using FullPivHouseholderQR::PivotingQr::PivotingQr;
};

template <constgrad::detail::active::Mended M, class Position>
class CompleteOrthogonalDecomposition<M, Position>
    : public constgrad::detail::active::PivotingQr<
          CompleteOrthogonalDecomposition<M, Position>,
          CompleteOrthogonalDecomposition<constgrad::detail::active::Stock<M>, Position>, M> {
 public:
  using CompleteOrthogonalDecomposition::PivotingQr::PivotingQr;
};
#else
template <constgrad::detail::active::Mended M>
  requires constgrad::detail::active::TakesOverFactors<M>
class ColPivHouseholderQR<M>
    : public constgrad::detail::active::PivotingQr<ColPivHouseholderQR<M>,
                                                   ColPivHouseholderQR<constgrad::detail::active::Stock<M>>, M, true> {
 public:
  using ColPivHouseholderQR::PivotingQr::PivotingQr;

  // CompleteOrthogonalDecomposition is built on this class, and spells this type out.
  using HouseholderSequenceType = HouseholderSequence<M, typename internal::plain_diag_type<M>::type>;
  HouseholderSequenceType householderQ() const { return {this->matrixQR(), this->hCoeffs()}; }
  HouseholderSequenceType matrixQ() const { return householderQ(); }

 private:
  friend class CompleteOrthogonalDecomposition<M>;
};
#endif

}  // namespace Eigen
