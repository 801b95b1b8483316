// The determinant of a pivoting QR, which Eigen 5 added. It is a constant zero for a singular matrix.
#pragma once
#include <constgrad/eigen/determinant.hpp>
#include <constgrad/eigen/stock.hpp>

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
namespace constgrad::detail::active {

/// Base is Eigen's own factorisation of a Stock<M>.
template <class Self, class Base, OfEntries M> class PivotingQr : public Base {
  using S = typename M::Scalar;

 public:
  using MatrixType = M;

  PivotingQr() = default;
  PivotingQr(Index rows, Index cols) : Base(rows, cols) {}
  template <class In> explicit PivotingQr(const Eigen::EigenBase<In>& a) : PivotingQr(copy_of(a), a) {}
  template <class In> explicit PivotingQr(Eigen::EigenBase<In>& a) : PivotingQr(copy_of(a), a) {}

  template <class In> Self& compute(const Eigen::EigenBase<In>& a) {
    original_ = copy_of(a);
    Base::compute(original_);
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
  template <class In> PivotingQr(DynamicMatrix<S>&& copy, In& a) : Base(a), original_(std::move(copy)) {}

  DynamicMatrix<S> original_;
};

template <template <class, class> class Qr, class M, class Position>
using MendedQr = PivotingQr<Qr<M, Position>, Qr<Stock<M>, Position>, M>;

}  // namespace constgrad::detail::active

namespace Eigen {

template <constgrad::detail::active::Mended M, class Position>
class ColPivHouseholderQR<M, Position>
    : public constgrad::detail::active::MendedQr<Eigen::ColPivHouseholderQR, M, Position> {
 public:
  using ColPivHouseholderQR::PivotingQr::PivotingQr;
};

template <constgrad::detail::active::Mended M, class Position>
class FullPivHouseholderQR<M, Position>
    : public constgrad::detail::active::MendedQr<Eigen::FullPivHouseholderQR, M, Position> {
 public:
  using FullPivHouseholderQR::PivotingQr::PivotingQr;
};

template <constgrad::detail::active::Mended M, class Position>
class CompleteOrthogonalDecomposition<M, Position>
    : public constgrad::detail::active::MendedQr<Eigen::CompleteOrthogonalDecomposition, M, Position> {
 public:
  using CompleteOrthogonalDecomposition::PivotingQr::PivotingQr;
};

}  // namespace Eigen
#endif
