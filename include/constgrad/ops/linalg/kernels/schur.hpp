// The principal square root and logarithm of a general matrix, from its complex Schur form a = u t u^H.
//
// The derivative along e is the upper right block of f([t e'; 0 t]), for e' = u^H e u. That matrix is triangular too.
// Neither function divides by a difference of eigenvalues, so those may repeat.
#pragma once
#include <Eigen/Eigenvalues>
#include <constgrad/ops/linalg/kernels/balance.hpp>

namespace constgrad::detail::linalg {

/// Whether `a` is Hermitian, up to the rounding of a product such as v d v^H.
template <class A> CONSTGRAD_DEVICE bool is_hermitian(const A& a) {
  const auto tolerance = 8 * epsilon<typename A::Scalar>;
  for (Index j = 0; j < a.cols(); ++j) {
    for (Index i = j; i < a.rows(); ++i) {
      const auto miss = a(i, j) - conjugated(a(j, i));
      if (miss == typename A::Scalar(0)) continue;
      if (!(std::abs(miss) <= tolerance * std::sqrt(std::abs(a(i, i))) * std::sqrt(std::abs(a(j, j))))) return false;
    }
  }
  return true;
}

/// The square root of an upper triangular matrix, in place (Bjorck and Hammarling, 1983).
template <class M> void triangular_root(M& t) {
  using C = typename M::Scalar;
  for (Index j = 0; j < t.cols(); ++j) {
    t(j, j) = std::sqrt(t(j, j));
    for (Index i = j; i-- > 0;) {
      if (t(i, j) == C(0)) continue;
      t(i, j) /= t(i, i) + t(j, j);
      t.col(j).head(i) -= t(i, j) * t.col(i).head(i);
    }
  }
}

/// Its logarithm, by inverse scaling and squaring: roots until its first n rows and columns are near the identity, and
/// then the series of log t = 2 atanh((t + 1)^-1 (t - 1)), whose terms fall by a factor of 49 or more.
template <class M> void triangular_log(M& t, Index n) {
  using R = typename M::RealScalar;
  const M given = t, identity = M::Identity(t.rows(), t.cols());
  R scale = 2;
  while (std::isfinite(scale) && (t - identity).topLeftCorner(n, n).cwiseAbs().colwise().sum().maxCoeff() > R(0.25)) {
    triangular_root(t);
    scale *= 2;
  }
  M power = t - identity;
  t += identity;
  t.template triangularView<Eigen::Upper>().solveInPlace(power);
  const M square = power * power;
  t = power;
  for (int k = 1; k <= std::numeric_limits<R>::digits / 5 + 1; ++k) {
    power = power * square;
    t += power / static_cast<R>(2 * k + 1);
  }
  t *= scale;
  for (Index k = 0; k < t.rows(); ++k) t(k, k) = std::log(given(k, k));
}

enum class Principal { root, logarithm };

/// Most is a bound on twice the order, with which it needs no heap, or `Eigen::Dynamic`.
template <class T, int Most> class SchurForm {
  using R = RealOf<T>;
  using C = std::complex<R>;
  using Matrix = Eigen::Matrix<C, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor, Most, Most>;

 public:
  explicit SchurForm(Panel<const T> a) : n_(a.rows()), t_(n_, n_), units_(n_) {
    panel(t_).generate(a);
    if (!t_.allFinite()) return;
    balance(panel(t_), {units_.data(), n_, 1, 1, n_}, R(0));
    const bool is_triangular = t_.isUpperTriangular(0);
    const Eigen::ComplexSchur<Matrix> schur(t_);
    if (schur.info() != Eigen::Success) return;
    t_ = schur.matrixT().template triangularView<Eigen::Upper>();
    u_ = schur.matrixU();

    // Rounding must not choose the side of the branch cut.
    const R noise = is_triangular ? 0 : 8 * epsilon<R> * t_.cwiseAbs().maxCoeff();
    exists_ = true;
    for (Index k = 0; k < n_; ++k) {
      C& value = t_(k, k);
      const bool is_zero = std::abs(value) <= noise;
      is_singular_ = is_singular_ || is_zero;
      if (value.real() >= 0 || std::abs(value.imag()) > noise) continue;
      value = is_zero ? R(0) : value.real();
      exists_ = exists_ && (is_zero || is_complex_v<T>);
    }
  }

  void value(Principal function, Panel<T> z) const {
    if (!exists_ || (is_singular_ && function == Principal::logarithm)) return z.fill(not_a_number<T>);
    Matrix f = t_;
    apply(function, f);
    f = u_ * f * u_.adjoint();
    // A real matrix with a negative eigenvalue that is too sensitive to have been seen has no real result.
    const R most_imaginary = std::sqrt(epsilon<R>) * (f.cwiseAbs().maxCoeff() + R(function == Principal::logarithm));
    if (!f.allFinite() || (!is_complex_v<T> && f.imag().cwiseAbs().maxCoeff() > most_imaginary))
      return z.fill(not_a_number<T>);
    z.generate([&](Index i, Index j) { return unbalanced(f, i, j); });
  }

  /// The derivative along e. Its adjoint is the same map between two conjugate transposes.
  void slope(Principal function, Panel<T> z, Panel<const T> e, bool adjoint) const {
    if (!exists_ || is_singular_) return z.fill(not_a_number<T>);
    if (adjoint) {
      z = z.transposed();
      e = e.transposed();
    }
    Matrix part(n_, n_), whole = Matrix::Zero(2 * n_, 2 * n_);
    panel(part).generate([&](Index i, Index j) { return conjugated(e(i, j), adjoint) * (units_[j] / units_[i]); });
    part = u_.adjoint() * part * u_;
    whole.topLeftCorner(n_, n_) = t_;
    whole.topRightCorner(n_, n_) = part;
    whole.bottomRightCorner(n_, n_) = t_;
    apply(function, whole);
    part = whole.topRightCorner(n_, n_);
    part = u_ * part * u_.adjoint();
    z.generate([&](Index i, Index j) { return conjugated(unbalanced(part, i, j), adjoint); });
  }

 private:
  static Panel<C> panel(Matrix& m) { return {m.data(), m.rows(), m.cols(), 1, m.rows()}; }

  void apply(Principal function, Matrix& m) const {
    if (function == Principal::root) return triangular_root(m);
    triangular_log(m, n_);
  }

  T unbalanced(const Matrix& m, Index i, Index j) const {
    const C entry = m(i, j) * (units_[i] / units_[j]);
    if constexpr (is_complex_v<T>) {
      return entry;
    } else {
      return entry.real();
    }
  }

  Index n_;
  Matrix t_, u_;
  Eigen::Matrix<R, Eigen::Dynamic, 1, Eigen::ColMajor, Most> units_;
  bool exists_ = false, is_singular_ = false;
};

/// For a matrix of this order by type.
template <class T, Index Order>
using SchurFormOf =
    SchurForm<T, Order >= 0 && is_small(2 * Order) ? int{cost::largest_unblocked_order} : Eigen::Dynamic>;

}  // namespace constgrad::detail::linalg
