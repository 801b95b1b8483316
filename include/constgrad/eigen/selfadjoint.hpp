// SelfAdjointEigenSolver. Eigen's iteration stops once the values have converged, which at a diagonal matrix is
// before any derivative has. So plain Eigen finds the values, and Newton steps the derivatives.
#pragma once
#include <constgrad/eigen/refinement.hpp>

namespace constgrad::detail::active {

template <Entry S> struct Eigenpairs {
  DynamicVector<Real<S>> values;
  DynamicMatrix<S> vectors;
};

/// Refines the plain eigenpairs (w, start) of a. With b = v^H a v, a step turns v by x(i, j) = b(i, j) / (w(j) - w(i)).
/// Repeated values have the first derivatives b(k, k), which are right for any symmetric function of them. Their
/// vectors, and their higher derivatives, are NaN.
template <Entry S>
Eigenpairs<S> refined_eigenpairs(const DynamicMatrix<S>& a, const DynamicVector<Plain<S>>& w,
                                 const DynamicMatrix<Value<S>>& start, bool with_vectors) {
  const Index n = a.rows();
  const Clusters clusters(w, active::resolution(n, w.template lpNorm<Eigen::Infinity>()));
  DynamicMatrix<S> v = active::constants<S>(start), b;
  for (int order = 1; order <= depth<S>; ++order) {
    if (order > 1) active::orthonormalise(v);
    b = active::adjoint_times(v, active::times(a, v));
    if (order == depth<S> && !with_vectors) break;
    DynamicMatrix<S> x = DynamicMatrix<S>::Zero(n, n);
    for (Index j = 0; j < n; ++j)
      for (Index i = j + 1; i < n; ++i)
        if (!clusters.together(i, j)) x(i, j) = active::variation(b(i, j)) / Real<S>(w(j) - w(i));
    active::turn(v, x);
  }

  Eigenpairs<S> pairs{DynamicVector<Real<S>>(n), std::move(v)};
  const S unknown = active::undefined(a);
  for (Index k = 0; k < n; ++k) {
    pairs.values(k) = Real<S>(w(k)) + active::variation<Real<S>>(Eigen::numext::real(b(k, k)));
    if (!clusters.is_repeated(k)) continue;
    active::add_to_each(pairs.vectors.col(k), unknown);
    if (depth<S> > 1) pairs.values(k) += Eigen::numext::real(unknown);
  }
  return pairs;
}

/// a^(1/2), or its inverse, from the plain eigenpairs (w, start). It is smooth at repeated values, but not at zero.
/// In that basis, a step on y y = a divides by the sums of the roots.
template <Entry S>
DynamicMatrix<S> symmetric_root(const DynamicMatrix<S>& a, const DynamicVector<Plain<S>>& w,
                                const DynamicMatrix<Value<S>>& start, bool inverse) {
  const Index n = a.rows();
  const DynamicVector<Plain<S>> roots = w.cwiseSqrt(), diagonal = inverse ? roots.cwiseInverse().eval() : roots;
  DynamicMatrix<S> result = active::constants<S>(diagonal.template cast<Value<S>>().asDiagonal());
  const DynamicMatrix<S> v = active::constants<S>(start);
  if (n > 0 && !(w(0) > active::resolution(n, w(n - 1)))) {
    active::add_to_each(result, active::undefined(a));
  } else {
    const DynamicMatrix<S> b = active::adjoint_times(v, active::times(a, v));
    DynamicMatrix<S> y = active::constants<S>(roots.template cast<Value<S>>().asDiagonal());
    for (int order = 1; order <= depth<S>; ++order) {
      const DynamicMatrix<S> square = active::times(y, y);
      for (Index j = 0; j < n; ++j)
        for (Index i = 0; i < n; ++i)
          y(i, j) += active::variation(S(b(i, j) - square(i, j))) / Real<S>(roots(i) + roots(j));
    }
    if (!inverse) result = y;
    for (int order = 1; inverse && order <= depth<S>; ++order) {
      const DynamicMatrix<S> identity = active::times(y, result);
      for (Index j = 0; j < n; ++j)
        for (Index i = 0; i < n; ++i) result(i, j) -= active::variation(identity(i, j)) / Real<S>(roots(i));
    }
  }
  return active::times(active::times(v, result), v.adjoint());
}

}  // namespace constgrad::detail::active

namespace Eigen {

template <class M> class SelfAdjointEigenSolver;
template <class M> class Tridiagonalization;

template <constgrad::detail::active::OfEntries M> class SelfAdjointEigenSolver<M> {
 public:
  using MatrixType = M;
  using Scalar = typename M::Scalar;
  using RealScalar = typename M::RealScalar;
  using Index = Eigen::Index;
  enum {
    Size = M::RowsAtCompileTime,
    ColsAtCompileTime = M::ColsAtCompileTime,
    Options = internal::traits<M>::Options,
    MaxColsAtCompileTime = M::MaxColsAtCompileTime
  };
  using EigenvectorsType = Matrix<Scalar, Size, Size, ColMajor, MaxColsAtCompileTime, MaxColsAtCompileTime>;
  using RealVectorType = typename internal::plain_col_type<M, RealScalar>::type;
  using VectorType = typename internal::plain_col_type<M, Scalar>::type;
  using TridiagonalizationType = Tridiagonalization<M>;
  using SubDiagonalType = typename TridiagonalizationType::SubDiagonalType;

 private:
  using P = constgrad::detail::active::Value<Scalar>;
  using PlainMatrix = Matrix<P, Size, Size, ColMajor, MaxColsAtCompileTime, MaxColsAtCompileTime>;
  using PlainSolver = SelfAdjointEigenSolver<PlainMatrix>;

 public:
  static constexpr int m_maxIterations = PlainSolver::m_maxIterations;

  SelfAdjointEigenSolver() = default;
  explicit SelfAdjointEigenSolver(Index size) : plain_(size) {}
  template <class In> explicit SelfAdjointEigenSolver(const EigenBase<In>& a, int options = ComputeEigenvectors) {
    compute(a, options);
  }

  template <class In> SelfAdjointEigenSolver& compute(const EigenBase<In>& a, int options = ComputeEigenvectors) {
    read_lower_triangle(a.derived());
    plain_.compute(PlainMatrix(constgrad::detail::active::values_of(matrix_)));
    return refine(options);
  }

  /// The closed form can split a repeated value by the root of epsilon. So it gives only the values and the signs.
  SelfAdjointEigenSolver& computeDirect(const M& a, int options = ComputeEigenvectors) {
    namespace active = constgrad::detail::active;
    compute(a, options);
    if constexpr (!active::is_complex<Scalar>) take_direct_values();
    return *this;
  }

  SelfAdjointEigenSolver& computeFromTridiagonal(const RealVectorType& diagonal, const SubDiagonalType& subdiagonal,
                                                 int options = ComputeEigenvectors) {
    namespace active = constgrad::detail::active;
    matrix_ = diagonal.template cast<Scalar>().asDiagonal();
    for (Index k = 0; k + 1 < diagonal.size(); ++k) {
      matrix_(k + 1, k) = subdiagonal(k);
      matrix_(k, k + 1) = subdiagonal(k);
    }
    plain_.computeFromTridiagonal(active::values_of(diagonal), active::values_of(subdiagonal));
    return refine(options);
  }

  const EigenvectorsType& eigenvectors() const {
    eigen_assert(with_vectors_ && "constgrad: the eigenvectors were not computed");
    return m_eivec;
  }
  const RealVectorType& eigenvalues() const {
    eigen_assert(m_eivalues.size() == plain_.eigenvalues().size());
    return m_eivalues;
  }
  M operatorSqrt() const { return root(false); }
  M operatorInverseSqrt() const { return root(true); }
  ComputationInfo info() const { return plain_.info(); }

 protected:
  // GeneralizedSelfAdjointEigenSolver transforms these in place.
  EigenvectorsType m_eivec;
  RealVectorType m_eivalues;

 private:
  template <class In> void read_lower_triangle(const In& a) {
    matrix_ = a;
    for (Index j = 0; j < matrix_.cols(); ++j) {
      matrix_(j, j) = RealScalar(numext::real(matrix_(j, j)));
      for (Index i = 0; i < j; ++i) matrix_(i, j) = numext::conj(matrix_(j, i));
    }
  }

  void take_direct_values() {
    namespace active = constgrad::detail::active;
    PlainSolver direct;
    direct.computeDirect(active::values_of(matrix_));
    for (Index k = 0; k < matrix_.cols(); ++k) {
      m_eivalues(k) = Scalar(direct.eigenvalues()(k)) + active::variation(m_eivalues(k));
      const Scalar sign(direct.eigenvectors().col(k).dot(plain_.eigenvectors().col(k)) < 0 ? -1 : 1);
      for (Index i = 0; i < matrix_.cols(); ++i)
        m_eivec(i, k) = Scalar(direct.eigenvectors()(i, k)) + sign * active::variation(m_eivec(i, k));
    }
    own_vectors_ = active::values_of(m_eivec);
  }

  SelfAdjointEigenSolver& refine(int options) {
    namespace active = constgrad::detail::active;
    with_vectors_ = (options & ComputeEigenvectors) != 0;
    auto pairs =
        active::refined_eigenpairs<Scalar>(matrix_, plain_.eigenvalues(), plain_.eigenvectors(), with_vectors_);
    if (!active::succeeded(info())) {
      const Scalar unknown = active::undefined(matrix_);
      active::add_to_each(pairs.values, numext::real(unknown));
      active::add_to_each(pairs.vectors, unknown);
    }
    m_eivalues = pairs.values;
    m_eivec = pairs.vectors;
    own_vectors_ = plain_.eigenvectors();
    return *this;
  }

  M root(bool inverse) const {
    namespace active = constgrad::detail::active;
    if (active::values_of(eigenvectors()) == own_vectors_)
      return active::symmetric_root<Scalar>(matrix_, plain_.eigenvalues(), plain_.eigenvectors(), inverse);
    // The vectors are those of a generalised problem.
    RealVectorType roots = m_eivalues.cwiseSqrt();
    if (inverse) roots = roots.cwiseInverse();
    return active::times<Scalar>(m_eivec * roots.asDiagonal(), m_eivec.adjoint());
  }

  PlainSolver plain_;
  constgrad::detail::active::DynamicMatrix<Scalar> matrix_;
  constgrad::detail::active::DynamicMatrix<P> own_vectors_;
  bool with_vectors_ = false;
};

}  // namespace Eigen
