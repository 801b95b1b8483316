// The numerical step of SimplicialLDLT and SimplicialLLT as a node. The tape holds a few numbers for each entry of the
// factor, where the scalars would take a statement for each multiplication.
#pragma once
#include <constgrad/eigen/nodes/call.hpp>
#include <constgrad/eigen/stock.hpp>

namespace Eigen {
template <class Scalar, int Options, class StorageIndex> class SparseMatrix;
template <class M, int Triangle, class Ordering> class SimplicialLLT;
template <class M, int Triangle, class Ordering> class SimplicialLDLT;
template <class StorageIndex> class NaturalOrdering;
}  // namespace Eigen

namespace constgrad::detail::active {

/// Elimination by columns, run backward. `l` is the unit factor without its diagonal, with sorted rows. `g` holds the
/// cotangents of its entries and then of D, and becomes those of the matrix at the same places.
template <class Factor, std::floating_point P>
void pull_through_sparse_ldlt(const Factor& l, const DynamicVector<P>& d, P* g) {
  const auto *const starts = l.outerIndexPtr(), *const rows = l.innerIndexPtr();
  const P* const entries = l.valuePtr();
  P* const gd = g + l.nonZeros();
  for (Index j = l.cols() - 1; j >= 0; --j) {
    // A(i, k) -= l(i) d l(k), for each pair of rows in this column. Column k has every such row i.
    for (Index p = starts[j], end = starts[j + 1]; p < end; ++p) {
      P sum = gd[rows[p]] * entries[p];
      g[p] -= d(j) * sum;
      const P scaled = d(j) * entries[p];
      for (Index q = p + 1, at = starts[rows[p]]; q < end; ++q, ++at) {
        while (rows[at] != rows[q]) ++at;
        sum += g[at] * entries[q];
        g[q] -= g[at] * scaled;
      }
      g[p] = (g[p] - d(j) * sum) / d(j);
      gd[j] -= (sum + g[p]) * entries[p];
    }
  }
}

/// Base is Eigen's own solver. If HasRoots its factor is L sqrt(D), with the diagonal.
template <class Self, class Base, class M, int Triangle, bool HasRoots> class Simplicial : public Base {
  using S = typename M::Scalar;
  using P = Plain<S>;
  using Place = typename M::StorageIndex;
  template <class T> using Columns = Eigen::SparseMatrix<T, Eigen::ColMajor, Place>;

 public:
  Simplicial() = default;
  explicit Simplicial(const M& a) { compute(a); }

  [[gnu::noinline]] Self& compute(const M& a) {
    Base::analyzePattern(a);
    factorize(a);
    return static_cast<Self&>(*this);
  }

  [[gnu::noinline]] void factorize(const M& a) {
    if (!factorize_as_node(a)) Base::factorize(a);
  }

  Self& setShift(const S& offset, const S& scale = 1) {
    Base::setShift(offset, scale);
    return static_cast<Self&>(*this);
  }

 private:
  bool factorize_as_node(const M& a) {
    const Index n = a.rows();
    const Place* const starts = this->m_matrix.outerIndexPtr();
    double work = 0;
    for (Index j = 0; j < this->m_matrix.cols(); ++j)
      work += multiplications(starts[j + 1] - starts[j], starts[j + 1] - starts[j], 1) / 2;
    if (this->m_matrix.cols() != n || !NodeCall<S>::pays(work)) return false;

    Columns<S> upper(n, n);
    upper.template selfadjointView<Eigen::Upper>() = a.template selfadjointView<Triangle>().twistedBy(this->m_P);
    upper = Columns<S>(upper.transpose()).transpose();  // sorts the rows
    if (!active::is_constant_zero(this->m_shiftOffset) || !active::is_constant_zero(S(this->m_shiftScale - 1)))
      for (Index k = 0; k < n; ++k) upper.coeffRef(k, k) = upper.coeff(k, k) * this->m_shiftScale + this->m_shiftOffset;
    upper.makeCompressed();

    NodeCall<S> call;
    const Index count = upper.nonZeros();
    const auto given = call.read(count, 1, [&](Index k, Index /*col*/) -> const S& { return upper.valuePtr()[k]; });
    const Columns<P> values =
        Eigen::Map<const Columns<P>>(n, n, count, upper.outerIndexPtr(), upper.innerIndexPtr(), given.values.data());
    const Eigen::SimplicialLDLT<Columns<P>, Eigen::Upper, Eigen::NaturalOrdering<Place>> plain(values);
    if (!succeeded(plain.info())) return false;
    const Columns<P>& l = plain.matrixL().nestedExpression();
    const DynamicVector<P> d = plain.vectorD();
    // A pattern other than the one that was analysed is left to Eigen.
    if (l.nonZeros() + (HasRoots ? n : 0) != starts[n] || !active::is_finite(d) || !active::is_finite(l.coeffs()) ||
        (HasRoots && d.minCoeff() <= 0))
      return false;

    write_factors(l, d, call.record(l.nonZeros() + n, 1, pullback(l, d, places_in(l, values))));
    this->m_info = Eigen::ComputationInfo{};
    this->m_factorizationIsOk = true;
    return true;
  }

  /// For each entry of the upper triangle, its place among the entries of L and then of D.
  static std::vector<Index> places_in(const Columns<P>& l, const Columns<P>& upper) {
    std::vector<Index> places;
    const Place *const starts = l.outerIndexPtr(), *const rows = l.innerIndexPtr();
    for (Index k = 0; k < upper.cols(); ++k)
      for (typename Columns<P>::InnerIterator it(upper, k); it; ++it)
        places.push_back(it.row() == k
                             ? l.nonZeros() + k
                             : std::lower_bound(rows + starts[it.row()], rows + starts[it.row() + 1], k) - rows);
    return places;
  }

  static Pullback<P> pullback(const Columns<P>& l, const DynamicVector<P>& d, std::vector<Index> places) {
    return [l, d, places = std::move(places)](DynamicMatrix<P> g, bool /*is_probe*/) {
      active::pull_through_sparse_ldlt(l, d, g.data());
      return active::only<P>(g(places, 0));
    };
  }

  void write_factors(const Columns<P>& l, const DynamicVector<P>& d, const auto& output) {
    Columns<S>& factor = this->m_matrix;
    this->m_diag.resize(HasRoots ? 0 : l.cols());
    Place to = 0;
    const auto put = [&](Index row, const S& entry) {
      factor.innerIndexPtr()[to] = static_cast<Place>(row);
      factor.valuePtr()[to++] = entry;
    };
    for (Index j = 0; j < l.cols(); ++j) {
      const S pivot = output(l.nonZeros() + j, 0, d(j)), root = HasRoots ? sqrt(pivot) : S(1);
      if (HasRoots) {
        put(j, root);
      } else {
        this->m_diag(j) = pivot;
      }
      for (Index p = l.outerIndexPtr()[j]; p < l.outerIndexPtr()[j + 1]; ++p) {
        const S entry = output(p, 0, l.valuePtr()[p]);
        put(l.innerIndexPtr()[p], HasRoots ? entry * root : entry);
      }
      factor.outerIndexPtr()[j + 1] = to;
    }
  }
};

template <template <class, int, class> class Solver, class M, int Triangle, class Ordering, bool HasRoots>
using SimplicialWithNodes =
    Simplicial<Solver<M, Triangle, Ordering>, Solver<M, Triangle, StockOrdering<Ordering>>, M, Triangle, HasRoots>;

}  // namespace constgrad::detail::active

namespace Eigen {

template <constgrad::detail::active::OfNodeScalars M, int Triangle, class Ordering>
  requires(!constgrad::detail::active::is_stock_ordering<Ordering>)
class SimplicialLLT<M, Triangle, Ordering>
    : public constgrad::detail::active::SimplicialWithNodes<Eigen::SimplicialLLT, M, Triangle, Ordering, true> {
 public:
  using SimplicialLLT::Simplicial::Simplicial;
};

template <constgrad::detail::active::OfNodeScalars M, int Triangle, class Ordering>
  requires(!constgrad::detail::active::is_stock_ordering<Ordering>)
class SimplicialLDLT<M, Triangle, Ordering>
    : public constgrad::detail::active::SimplicialWithNodes<Eigen::SimplicialLDLT, M, Triangle, Ordering, false> {
 public:
  using SimplicialLDLT::Simplicial::Simplicial;
};

}  // namespace Eigen
