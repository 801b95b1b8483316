// RealSchur and ComplexSchur, and through them EigenSolver and ComplexEigenSolver. Deflation drops a small entry with
// its derivatives, so plain Eigen finds the values, and Newton steps the derivatives.
//
// The basis of a complex pair, and the phase of a complex vector, are whatever the iteration left, and jump with its
// number of steps. The derivatives are those of the basis that turns least.
#pragma once
#include <constgrad/eigen/schur_vectors.hpp>

namespace Eigen {
template <class M> class RealSchur;
template <class M> class ComplexSchur;
}  // namespace Eigen

namespace constgrad::detail::active {

/// Solver is the same algorithm on plain values. Result is the type of U and T.
template <class Self, class Solver, class M, class Result> class Schur {
  using E = typename Result::Scalar;

 public:
  using MatrixType = M;
  using Scalar = typename M::Scalar;
  using RealScalar = Real<E>;
  using ComplexScalar = std::complex<RealScalar>;
  enum {
    RowsAtCompileTime = M::RowsAtCompileTime,
    ColsAtCompileTime = M::ColsAtCompileTime,
    Options = Eigen::internal::traits<M>::Options,
    MaxRowsAtCompileTime = M::MaxRowsAtCompileTime,
    MaxColsAtCompileTime = M::MaxColsAtCompileTime
  };
  static constexpr int m_maxIterationsPerRow = Solver::m_maxIterationsPerRow;

  Schur() = default;
  explicit Schur(Index size) : solver_(size) {}
  template <class In> explicit Schur(const Eigen::EigenBase<In>& a, bool /*with_u*/ = true) { factorise(a.derived()); }

  template <class In> Self& compute(const Eigen::EigenBase<In>& a, bool /*with_u*/ = true) {
    factorise(a.derived());
    return static_cast<Self&>(*this);
  }

  template <class H, class Q> Self& computeFromHessenberg(const H& hessenberg, const Q& q, bool with_u = true) {
    const DynamicMatrix<E> h = hessenberg;
    solver_.computeFromHessenberg(active::values_of(h), DynamicMatrix<Value<E>>::Identity(h.rows(), h.cols()).eval(),
                                  true);
    refine(h);
    if (with_u) u_ = active::times<E>(q, u_);
    return static_cast<Self&>(*this);
  }

  const Result& matrixU() const { return u_; }
  const Result& matrixT() const { return t_; }
  Eigen::ComputationInfo info() const { return solver_.info(); }
  Index getMaxIterations() { return solver_.getMaxIterations(); }
  Self& setMaxIterations(Index count) {
    solver_.setMaxIterations(count);
    return static_cast<Self&>(*this);
  }

 private:
  void factorise(const DynamicMatrix<Scalar>& a) {
    solver_.compute(active::values_of(a), true);
    refine(a.template cast<E>());
  }

  void refine(const DynamicMatrix<E>& a) {
    const Index n = a.rows();
    DynamicMatrix<E> u = active::constants<E>(solver_.matrixU()), t = active::constants<E>(solver_.matrixT());
    std::vector<DiagonalBlock> blocks{{0, n, true}};
    if (active::succeeded(info())) {
      const Pencil<E> pencil({a, DynamicMatrix<E>::Identity(n, n)},
                             {solver_.matrixT(), DynamicMatrix<Value<E>>::Identity(n, n)});
      blocks = pencil.blocks();
      DynamicMatrix<E> z = u;
      pencil.refine(u, z);
      t = pencil.form(0, u, z);
    }
    const E unknown = active::undefined(a);
    for (const DiagonalBlock& block : blocks) {
      if (!block.repeated) continue;
      active::mark_block(t, block, unknown);
      active::add_to_each(u.middleCols(block.start, block.size), unknown);
    }
    u_ = u;
    t_ = t;
  }

  Solver solver_;
  Result u_, t_;
};

template <class M>
using ComplexMatrixOf =
    Eigen::Matrix<std::complex<Real<typename M::Scalar>>, M::RowsAtCompileTime, M::ColsAtCompileTime,
                  Eigen::internal::traits<M>::Options, M::MaxRowsAtCompileTime, M::MaxColsAtCompileTime>;

}  // namespace constgrad::detail::active

namespace Eigen {

template <constgrad::detail::active::Object M>
class RealSchur<M>
    : public constgrad::detail::active::Schur<RealSchur<M>, RealSchur<constgrad::detail::active::PlainMatrixOf<M>>, M,
                                              M> {
 public:
  using RealSchur::Schur::Schur;
};

template <constgrad::detail::active::OfEntries M>
class ComplexSchur<M>
    : public constgrad::detail::active::Schur<ComplexSchur<M>,
                                              ComplexSchur<constgrad::detail::active::PlainMatrixOf<M>>, M,
                                              constgrad::detail::active::ComplexMatrixOf<M>> {
 public:
  using ComplexMatrixType = constgrad::detail::active::ComplexMatrixOf<M>;
  using ComplexSchur::Schur::Schur;
};

}  // namespace Eigen
