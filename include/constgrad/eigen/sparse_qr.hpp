// SparseQR. Eigen skips the reflection of a column whose stored tail is zero, and one that leaves a vector as it is.
#pragma once
#include <algorithm>
#include <constgrad/core/refusals.hpp>
#include <constgrad/eigen/householder.hpp>
#include <constgrad/eigen/stock.hpp>
#include <vector>

namespace constgrad::detail::active {

/// x -= tau v (v . x), where v is column k of the sparse `vectors`.
template <Object Vectors, Scalar S> void reflect_by_column(const Vectors& vectors, Index k, const S& tau, auto&& x) {
  S amount(0);
  for (typename Vectors::InnerIterator it(vectors, k); it; ++it) amount += it.value() * x(it.index());
  if (active::is_constant_zero(amount)) return;
  amount *= tau;
  for (typename Vectors::InnerIterator it(vectors, k); it; ++it) x(it.index()) -= it.value() * amount;
}

}  // namespace constgrad::detail::active

namespace Eigen {

template <class M, class Ordering> class SparseQR;
template <class Qr, class Operand> struct SparseQR_QProduct;

template <constgrad::detail::active::Object M, class Ordering>
  requires(!constgrad::detail::active::is_stock_ordering<Ordering>)
class SparseQR<M, Ordering> : public SparseQR<M, constgrad::detail::active::StockOrdering<Ordering>> {
  using Inherited = SparseQR<M, constgrad::detail::active::StockOrdering<Ordering>>;
  using S = typename M::Scalar;
  using Column = typename Inherited::QRMatrixType::InnerIterator;

 public:
  using OrderingType = Ordering;

  SparseQR() = default;
  explicit SparseQR(const M& a) { compute(a); }

  void compute(const M& a) {
    this->analyzePattern(a);
    factorize(a);
  }

  void factorize(const M& a) {
    Inherited::factorize(a);
    if (constgrad::detail::active::succeeded(this->m_info) && skipped_a_reflection()) refactorise(a);
  }

 private:
  bool skipped_a_reflection() const {
    for (Index k = 0; k < this->rank(); ++k) {
      if (constgrad::detail::active::value_of(this->m_hcoeffs(k)) != 0) continue;
      for (Column it(this->m_Q, k); it; ++it)
        if (!constgrad::detail::active::is_constant(it.value())) return true;
    }
    return false;
  }

  /// Left-looking Householder QR, into the patterns and the column order that Eigen found.
  void refactorise(const typename Inherited::QRMatrixType& a) {
    namespace active = constgrad::detail::active;
    active::DynamicVector<S> x(a.rows());
    for (Index col = 0; col < a.cols(); ++col) {
      x.setZero();
      for (Column it(a, this->colsPermutation().indices()(col)); it; ++it) x(it.index()) = it.value();

      std::vector<Index> earlier;
      for (Column it(this->m_R, col); it; ++it)
        if (it.index() < col) earlier.push_back(it.index());
      std::sort(earlier.begin(), earlier.end());
      for (const Index k : earlier) active::reflect_by_column(this->m_Q, k, this->m_hcoeffs(k), x);

      if (col < this->rank()) x(col) = store_reflection(col, x);
      for (Column it(this->m_R, col); it; ++it) it.valueRef() = x(it.index());
    }
  }

  /// Returns the diagonal entry of R.
  S store_reflection(Index col, const constgrad::detail::active::DynamicVector<S>& x) {
    namespace active = constgrad::detail::active;
    std::vector<S> stored{x(col)};
    for (Column it(this->m_Q, col); it; ++it)
      if (it.index() != col) stored.push_back(x(it.index()));
    const auto h = active::reflection_of<S>(Map<active::DynamicVector<S>>(stored.data(), std::ssize(stored)), 0);
    Index next = 0;
    for (Column it(this->m_Q, col); it; ++it)
      if (it.index() != col) it.valueRef() = h.essential(next++);
    this->m_hcoeffs(col) = h.tau;
    return h.beta;
  }
};

template <class M, class Ordering>
  requires(constgrad::detail::active::is_complex<typename M::Scalar> &&
           !constgrad::detail::active::is_stock_ordering<Ordering>)
class SparseQR<M, Ordering> : public SparseQR<M, constgrad::detail::active::StockOrdering<Ordering>> {
 public:
  explicit SparseQR(const auto&... /*matrix*/) { constgrad::detail::ComplexSolver<typename M::Scalar>::say(); }
};

/// Q or its transpose, times a dense operand.
template <constgrad::detail::active::Object Qr, class Operand>
struct SparseQR_QProduct<Qr, Operand> : ReturnByValue<SparseQR_QProduct<Qr, Operand>> {
  using Scalar = typename Qr::Scalar;

  SparseQR_QProduct(const Qr& qr, const Operand& operand, bool transposed)
      : qr_(qr), operand_(operand), transposed_(transposed) {}

  Index rows() const { return qr_.rows(); }
  Index cols() const { return operand_.cols(); }

  template <class Result> void evalTo(Result& result) const {
    namespace active = constgrad::detail::active;
    active::DynamicMatrix<Scalar> x;
    x = operand_;
    const Index count = qr_.rank();
    for (Index col = 0; col < x.cols(); ++col) {
      for (Index step = 0; step < count; ++step) {
        const Index k = transposed_ ? step : count - 1 - step;
        active::reflect_by_column(qr_.m_Q, k, qr_.m_hcoeffs(k), x.col(col));
      }
    }
    if constexpr (std::is_same_v<typename Result::StorageKind, Dense>) {
      result = x;
    } else {
      result = x.sparseView();
    }
  }

 private:
  const Qr& qr_;
  const Operand& operand_;
  bool transposed_;
};

}  // namespace Eigen
