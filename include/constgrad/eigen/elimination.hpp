// PartialPivLU, FullPivLU and LDLT. Eigen's own factors are right up to the first pivot that is zero. The multipliers
// under that pivot are 0 / 0, so their derivatives, and those of all that follows, are made NaN.
#pragma once
#include <constgrad/eigen/determinant.hpp>
#include <constgrad/eigen/nodes/elimination.hpp>
#include <constgrad/eigen/stock.hpp>
#include <optional>

namespace constgrad::detail::active {

/// Base is Eigen's own LU of a Stock<M>.
template <class Self, class Base, OfEntries M> class Lu : public OpenLu<Base> {
  using S = typename M::Scalar;

 public:
  using MatrixType = M;

  Lu() = default;
  template <std::integral... Size>
  explicit(sizeof...(Size) == 1) Lu(Size... sizes) : OpenLu<Base>(static_cast<Index>(sizes)...) {}
  template <class In>
    requires TakesOverFactors<M>
  explicit Lu(const Eigen::EigenBase<In>& a) {
    factorise(a.derived());
  }
  template <class In>
    requires(!TakesOverFactors<M>)
  explicit Lu(const Eigen::EigenBase<In>& a) : Lu(DynamicMatrix<S>(a.derived()), a) {}
  template <class In>
    requires(!TakesOverFactors<M>)
  explicit Lu(Eigen::EigenBase<In>& a) : Lu(DynamicMatrix<S>(a.derived()), a) {}

  template <class In> Self& compute(const Eigen::EigenBase<In>& a) {
    factorise(a.derived());
    return static_cast<Self&>(*this);
  }

  S determinant() const { return original_ ? active::determinant(*original_) : Base::determinant(); }
  const M& matrixLU() const { return Base::matrixLU(); }
  M reconstructedMatrix() const { return Base::reconstructedMatrix(); }

 private:
  // The copy comes first, as a factorisation in place overwrites `a`.
  template <class In> Lu(DynamicMatrix<S>&& copy, In& a) : OpenLu<Base>(a) { inspect(std::move(copy)); }

  void factorise(DynamicMatrix<S> a) {
    original_.reset();
    if constexpr (TakesOverFactors<M>)
      if (this->compute_as_node(a)) return;
    Base::compute(a);
    inspect(std::move(a));
  }

  void inspect(DynamicMatrix<S> original) {
    M& lu = this->m_lu;
    const auto zero = active::first_zero_lu_pivot(active::values_of(lu));
    if (zero) {
      const Index rows = lu.rows() - *zero, cols = lu.cols() - *zero;
      active::add_to_each(lu.bottomRightCorner(rows - 1, cols), active::undefined<S>(lu.bottomRightCorner(rows, cols)));
    }
    // Higher derivatives of a product of pivots also cancel near a zero pivot.
    if ((zero || depth<S> > 1) && lu.rows() == lu.cols()) original_ = std::move(original);
  }

  std::optional<DynamicMatrix<S>> original_;  ///< kept where the pivots do not give the determinant's derivatives
};

template <class Self, class Base, OfEntries M> class FullLu : public Lu<Self, Base, M> {
 public:
  using Lu<Self, Base, M>::Lu;

  template <class Threshold> Self& setThreshold(const Threshold& threshold) {
    Base::setThreshold(threshold);
    return static_cast<Self&>(*this);
  }

  /// Evaluated at once, since Eigen's expression would refer to a temporary Stock<M>.
  auto image(const M& original) const {
    using Image = typename Eigen::internal::traits<Eigen::internal::image_retval_base<Base>>::ReturnType;
    return Image(Base::image(original));
  }
};

}  // namespace constgrad::detail::active

namespace Eigen {

#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
template <constgrad::detail::active::Mended M, class Position>
class PartialPivLU<M, Position>
    : public constgrad::detail::active::Lu<PartialPivLU<M, Position>,
                                           PartialPivLU<constgrad::detail::active::Stock<M>, Position>, M> {
 public:
  using PartialPivLU::Lu::Lu;
};

template <constgrad::detail::active::Mended M, class Position>
class FullPivLU<M, Position>
    : public constgrad::detail::active::FullLu<FullPivLU<M, Position>,
                                               FullPivLU<constgrad::detail::active::Stock<M>, Position>, M> {
 public:
  using FullPivLU::FullLu::FullLu;
};
#else
template <constgrad::detail::active::Mended M>
class PartialPivLU<M>
    : public constgrad::detail::active::Lu<PartialPivLU<M>, PartialPivLU<constgrad::detail::active::Stock<M>>, M> {
 public:
  using PartialPivLU::Lu::Lu;
};

template <constgrad::detail::active::Mended M>
class FullPivLU<M>
    : public constgrad::detail::active::FullLu<FullPivLU<M>, FullPivLU<constgrad::detail::active::Stock<M>>, M> {
 public:
  using FullPivLU::FullLu::FullLu;
};
#endif

template <constgrad::detail::active::Mended M, int Triangle>
class LDLT<M, Triangle>
    : public constgrad::detail::active::OpenLdlt<LDLT<constgrad::detail::active::Stock<M>, Triangle>, Triangle> {
  using Inherited = constgrad::detail::active::OpenLdlt<LDLT<constgrad::detail::active::Stock<M>, Triangle>, Triangle>;
  static constexpr bool takes_over = constgrad::detail::active::TakesOverFactors<M>;
  using S = typename M::Scalar;

 public:
  using MatrixType = M;

  LDLT() = default;
  explicit LDLT(Index size) : Inherited(size) {}
  template <class In>
    requires takes_over
  explicit LDLT(const EigenBase<In>& a) {
    compute(a);
  }
  template <class In>
    requires(!takes_over)
  explicit LDLT(const EigenBase<In>& a) : Inherited(a) {
    inspect();
  }
  template <class In>
    requires(!takes_over)
  explicit LDLT(EigenBase<In>& a) : Inherited(a) {
    inspect();
  }

  template <class In> LDLT& compute(const EigenBase<In>& a) {
    if constexpr (takes_over) {
      const M whole = a.derived();
      if (this->compute_as_node(whole)) return *this;
      Inherited::compute(whole);
    } else {
      Inherited::compute(a);
    }
    inspect();
    return *this;
  }

  template <class W> LDLT& rankUpdate(const MatrixBase<W>& w, const typename M::RealScalar& weight = 1) {
    Inherited::rankUpdate(w, weight);
    inspect();
    return *this;
  }

  const LDLT& adjoint() const { return *this; }
  Diagonal<const M> vectorD() const { return matrixLDLT().diagonal(); }
  const M& matrixLDLT() const { return Inherited::matrixLDLT(); }
  M reconstructedMatrix() const { return Inherited::reconstructedMatrix(); }

 private:
  void inspect() {
    namespace active = constgrad::detail::active;
    M& packed = this->m_matrix;
    auto lower = active::values_of(packed);
    if (Triangle == Upper) lower.transposeInPlace();
    const auto zero = active::first_zero_ldlt_pivot(lower);
    if (!zero) return;

    const Index n = packed.rows(), rest = n - *zero;
    const S unknown = active::undefined<S>(packed.bottomRightCorner(rest, rest).template triangularView<Triangle>());
    for (Index i = *zero + 1; i < n; ++i)
      for (Index j = *zero; j <= i; ++j) (Triangle == Upper ? packed(j, i) : packed(i, j)) += unknown;
  }
};

}  // namespace Eigen
