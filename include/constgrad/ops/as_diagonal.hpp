// What `v.asDiagonal()` returns.
#pragma once
#include <constgrad/ops/diag.hpp>
#include <constgrad/ops/vectorwise.hpp>

namespace constgrad::detail::handles {

/// A handle of the dense matrix, which is dead code unless it is used: a product with it only scales rows or columns.
template <class V, class Dense = decltype(DiagonalMatrices{}(std::declval<V>()))> class AsDiagonal : public Dense {
 public:
  using SecondNode = V;
  constexpr explicit AsDiagonal(const V& entries) : Dense(DiagonalMatrices{}(entries)), entries_(entries) {}

  constexpr V diagonal() const { return entries_; }
  constexpr Dense toDenseMatrix() const { return *this; }
  constexpr AsDiagonal transpose() const { return *this; }
  constexpr auto inverse() const { return entries_.cwiseInverse().asDiagonal(); }

 private:
  V entries_;
};

template <class X>
concept DenseMatrix = Handle<X> && kind_of<X> == Kind::matrix && !requires(const X& x) { x.toDenseMatrix(); };

template <class V, DenseMatrix M> constexpr auto operator*(const AsDiagonal<V>& d, const M& m) {
  return m.colwise() * d.diagonal();
}
template <DenseMatrix M, class V> constexpr auto operator*(const M& m, const AsDiagonal<V>& d) {
  return m.rowwise() * d.diagonal();
}
template <class V, class W> constexpr auto operator*(const AsDiagonal<V>& a, const AsDiagonal<W>& b) {
  return mul(a.diagonal(), b.diagonal()).asDiagonal();
}

}  // namespace constgrad::detail::handles
