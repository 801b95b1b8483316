// The product of a sparse matrix with a dense one, as a node.
#pragma once
#include <constgrad/eigen/nodes/products.hpp>

namespace constgrad::detail::active {

/// Where the stored entries of a sparse matrix lie.
struct StoredPlace {
  int row, col;
};

template <std::floating_point P>
Pullback<P> sparse_product_pullback(std::vector<StoredPlace> places, NodeOperand<P> a, NodeOperand<P> b) {
  return
      [places = std::move(places), a = std::move(a), b = std::move(b)](const DynamicMatrix<P>& dc, bool /*is_probe*/) {
        DynamicMatrix<P> da = DynamicMatrix<P>::Zero(a.varies ? a.values.size() : 0, 1);
        DynamicMatrix<P> db = DynamicMatrix<P>::Zero(b.varies ? b.values.rows() : 0, dc.cols());
        for (Index j = 0; j < dc.cols(); ++j) {
          for (Index k = 0; const StoredPlace at : places) {
            if (a.varies) da(k) += dc(at.row, j) * b.values(at.col, j);
            if (b.varies) db(at.col, j) += dc(at.row, j) * a.values(k);
            ++k;
          }
        }
        std::vector<DynamicMatrix<P>> pulled = active::only(std::move(da));
        pulled.push_back(std::move(db));
        return pulled;
      };
}

/// Adds alpha A B to C, and returns whether it did.
template <class C, class A, class B, HasNodes S>
[[gnu::noinline]] bool add_sparse_product_as_node(C& c, const A& a, const B& b, const S& alpha) {
  using Stored = Eigen::internal::evaluator<A>;
  const Stored stored(a);
  const Index cols = b.cols();
  if (std::max(a.rows(), a.cols()) > std::numeric_limits<int>::max() ||
      !NodeCall<S>::pays(multiplications(stored.nonZerosEstimate(), cols, 1)))
    return false;

  std::vector<StoredPlace> places;
  std::vector<typename A::Scalar> entries;
  places.reserve(static_cast<std::size_t>(stored.nonZerosEstimate()));
  entries.reserve(places.capacity());
  for (Index outer = 0; outer < a.outerSize(); ++outer) {
    for (typename Stored::InnerIterator it(stored, outer); it; ++it) {
      places.push_back({static_cast<int>(it.row()), static_cast<int>(it.col())});
      entries.push_back(it.value());
    }
  }
  NodeCall<S> call;
  auto left = call.read(std::ssize(entries), 1, [&](Index k, Index /*col*/) -> auto& { return entries.data()[k]; });
  auto right = call.read(b.rows(), cols, EntriesOf<S, 0, B>(b));
  DynamicMatrix<Plain<S>> values = DynamicMatrix<Plain<S>>::Zero(a.rows(), cols);
  for (Index j = 0; j < cols; ++j)
    for (Index k = 0; const StoredPlace at : places) values(at.row, j) += left.values(k++) * right.values(at.col, j);
  if (values.size() == 0 || !active::is_finite(values)) return false;

  const auto output = call.record(
      a.rows(), cols, active::sparse_product_pullback(std::move(places), std::move(left), std::move(right)));
  const ScaledSum<S> add(alpha);
  for (Index j = 0; j < cols; ++j)
    for (Index i = 0; i < a.rows(); ++i) add(c.coeffRef(i, j), output(i, j, values(i, j)));
  return true;
}

/// What Eigen asks of such a product.
struct SparseNodeProduct {
  template <class A, class B, class C> static void run(const A& a, const B& b, C& c, const typename C::Scalar& alpha) {
    if (active::add_sparse_product_as_node(c, a, b, alpha)) return;
    using Stored = Eigen::internal::evaluator<A>;
    const Stored stored(a);
    const auto& scaled = (alpha * b).eval();
    for (Index j = 0; j < b.cols(); ++j)
      for (Index outer = 0; outer < a.outerSize(); ++outer)
        for (typename Stored::InnerIterator it(stored, outer); it; ++it)
          c.coeffRef(it.row(), j) += it.value() * scaled.coeff(it.col(), j);
  }
};

}  // namespace constgrad::detail::active

namespace Eigen::internal {

template <class Lhs, class Rhs, class Res, class Alpha, int LhsOrder, bool ColumnWise>
struct sparse_time_dense_product_impl;

#define CONSTGRAD_NODE_PRODUCT(order, column_wise)                                       \
  template <class A, class B, constgrad::detail::active::OfNodeScalars C>                \
  struct sparse_time_dense_product_impl<A, B, C, typename C::Scalar, order, column_wise> \
      : constgrad::detail::active::SparseNodeProduct {};
CONSTGRAD_NODE_PRODUCT(RowMajor, true)
CONSTGRAD_NODE_PRODUCT(RowMajor, false)
CONSTGRAD_NODE_PRODUCT(ColMajor, true)
CONSTGRAD_NODE_PRODUCT(ColMajor, false)
#undef CONSTGRAD_NODE_PRODUCT

}  // namespace Eigen::internal
