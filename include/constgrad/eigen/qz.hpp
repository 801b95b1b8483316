// RealQZ, and through it GeneralizedEigenSolver. Plain Eigen finds the values, and Newton steps the derivatives.
#pragma once
#include <constgrad/eigen/schur_vectors.hpp>
#include <constgrad/eigen/singular_vectors.hpp>

namespace constgrad::detail::active {

/// Turns the columns of q and z at a complex pair, so that its 2 x 2 block of q^T b z stays diagonal. Returns false if
/// the two entries are of one size, since no smooth turn does that, unless b is a constant and orthogonal.
template <Scalar S>
bool keep_diagonal(const DynamicMatrix<S>& b, Index start, DynamicMatrix<S>& q, DynamicMatrix<S>& z) {
  using P = Plain<S>;
  const SingularVectors<S> pair{q.middleCols(start, 2), z.middleCols(start, 2)};
  const DynamicMatrix<S> block = active::projected(b, pair);
  const DynamicVector<P> diagonal = active::values_of(block).diagonal();
  const DynamicMatrix<P> signs = diagonal.cwiseSign().asDiagonal(), values = active::values_of(b);
  const PlainSvd<P> plain{signs, diagonal.cwiseAbs(), DynamicMatrix<P>::Identity(2, 2)};

  const P least = active::resolution(b.rows(), values.norm());
  const bool tied = std::abs(plain.s(0) - plain.s(1)) <= least;
  const auto [u, v] = active::refined_singular_vectors<S>(block, plain, [&](Index, Index) { return tied; }, least);
  q.middleCols(start, 2) = active::times(pair.u, active::times(u, active::constants<S>(signs)));
  z.middleCols(start, 2) = active::times(pair.v, v);
  if (!tied) return true;

  const DynamicMatrix<P> unit = values / plain.s(0);
  return std::all_of(b.data(), b.data() + b.size(), [](const S& entry) { return active::is_constant(entry); }) &&
         unit.isUnitary(least / plain.s(0));
}

}  // namespace constgrad::detail::active

namespace Eigen {

template <class M> class RealQZ;

template <constgrad::detail::active::Object M> class RealQZ<M> {
 public:
  using MatrixType = M;
  using Scalar = typename M::Scalar;
  using ComplexScalar = std::complex<Scalar>;
  enum {
    RowsAtCompileTime = M::RowsAtCompileTime,
    ColsAtCompileTime = M::ColsAtCompileTime,
    Options = internal::traits<M>::Options,
    MaxRowsAtCompileTime = M::MaxRowsAtCompileTime,
    MaxColsAtCompileTime = M::MaxColsAtCompileTime
  };

  RealQZ() = default;
  explicit RealQZ(Index size) : plain_(size) {}
  RealQZ(const M& a, const M& b, bool with_vectors = true) { compute(a, b, with_vectors); }

  RealQZ& compute(const M& a, const M& b, bool /*with_vectors*/ = true) {
    factorise(a, b);
    return *this;
  }

  const M& matrixQ() const { return q_; }
  const M& matrixZ() const { return z_; }
  const M& matrixS() const { return s_; }
  const M& matrixT() const { return t_; }
  ComputationInfo info() const { return plain_.info(); }
  Index iterations() const { return plain_.iterations(); }
  RealQZ& setMaxIterations(Index count) {
    plain_.setMaxIterations(count);
    return *this;
  }

 private:
  using Work = constgrad::detail::active::DynamicMatrix<Scalar>;

  void factorise(const Work& a, const Work& b) {
    namespace active = constgrad::detail::active;
    plain_.compute(active::values_of(a), active::values_of(b));
    const active::Pencil<Scalar> pencil({a, b}, {plain_.matrixS(), plain_.matrixT()});
    Work q = active::constants<Scalar>(plain_.matrixQ()), z = active::constants<Scalar>(plain_.matrixZ().transpose());
    std::vector<active::DiagonalBlock> blocks{{0, a.rows(), true}};
    if (active::succeeded(info())) {
      pencil.refine(q, z);
      blocks = pencil.blocks();
    }
    for (active::DiagonalBlock& block : blocks)
      if (!block.repeated && block.size == 2) block.repeated = !active::keep_diagonal(b, block.start, q, z);

    Work s = pencil.form(0, q, z), t = pencil.form(1, q, z);
    const Scalar unknown = active::undefined(a) + active::undefined(b);
    for (const active::DiagonalBlock& block : blocks) {
      if (!block.repeated) continue;
      active::mark_block(s, block, unknown);
      active::mark_block(t, block, unknown);
      active::add_to_each(q.middleCols(block.start, block.size), unknown);
      active::add_to_each(z.middleCols(block.start, block.size), unknown);
    }
    q_ = q;
    z_ = z.transpose();
    s_ = s;
    t_ = t;
  }

  RealQZ<constgrad::detail::active::PlainMatrixOf<M>> plain_;
  M q_, z_, s_, t_;
};

}  // namespace Eigen
