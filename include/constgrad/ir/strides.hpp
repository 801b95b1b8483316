// Strided layouts whose numbers are symbolic, so that a view op is a rule on strides and has no run-time code of its
// own.
//
//   x: float64[n, 3], row-major     offset 0,      extents (n, 3),  strides (3, 1)
//   x.row(i)                        offset 3 * i,  extents (3),     strides (1)
#pragma once
#include <constgrad/core/extents.hpp>
#include <constgrad/core/list.hpp>

namespace constgrad::detail {

/// An integer that is a constant, or else a formula in an IndexExprPool.
struct IndexExpr {
  constexpr bool is_constant() const { return formula == absent; }
  constexpr bool is(Index constant) const { return formula == absent && value == constant; }
  constexpr bool operator==(const IndexExpr& other) const { return formula == other.formula && value == other.value; }

  Index value = 0;
  int formula = absent;
};

struct IndexFormula {
  enum Kind {
    scalar,  ///< the register `a.value`
    stride,  ///< of the axis `b.value` of the argument `a.value`
    sum,
    product,
    stretch,  ///< 0 if the extent `a` is 1, and else the stride `b`
  };
  Kind kind = scalar;
  IndexExpr a, b;
};

/// Equal formulas are stored once, so equal IndexExprs are equal numbers.
struct IndexExprPool {
  constexpr IndexExpr make(IndexFormula::Kind kind, IndexExpr a, IndexExpr b = {}) {
    for (int i = 0; i < formulas.size; ++i)
      if (formulas.data[i].kind == kind && formulas.data[i].a == a && formulas.data[i].b == b) return {0, i};
    return {0, formulas.insert({kind, a, b})};
  }

  constexpr IndexExpr add(IndexExpr a, IndexExpr b) {
    if (a.is_constant() && b.is_constant())
      return {capped(static_cast<long double>(a.value) + static_cast<long double>(b.value))};
    return a.is(0) ? b : b.is(0) ? a : make(IndexFormula::sum, a, b);
  }

  constexpr IndexExpr mul(IndexExpr a, IndexExpr b) {
    if (a.is_constant() && b.is_constant())
      return {capped(static_cast<long double>(a.value) * static_cast<long double>(b.value))};
    if (a.is(0) || b.is(1)) return a;
    if (b.is(0) || a.is(1)) return b;
    return a.formula < b.formula ? make(IndexFormula::product, a, b) : make(IndexFormula::product, b, a);
  }

  /// The stride that reads an axis of `extent` entries as one of `target` entries.
  constexpr IndexExpr stretch(IndexExpr extent, IndexExpr stride, IndexExpr target) {
    if (extent.is(1) || stride.is(0)) return {0};
    return extent.is_constant() || extent == target ? stride : make(IndexFormula::stretch, extent, stride);
  }

  List<IndexFormula> formulas;
};

/// The entry at `index` lies at `offset + sum(index[i] * strides[i])`.
struct StridedLayout {
  constexpr int rank() const { return extents.size; }

  constexpr StridedLayout last_axes(int skipped) const {
    return {offset, extents.slice(skipped, rank()), strides.slice(skipped, rank())};
  }

  /// Sets dense strides: the axis `inner` varies fastest, and then the others from last to first.
  constexpr void pack(IndexExprPool& pool, int inner) {
    strides = List<IndexExpr>(extents.size);
    if (extents.size == 0) return;
    IndexExpr step = extents.data[inner];
    strides.data[inner] = {step.is(1) ? 0 : 1};
    for (int axis = extents.size; axis-- > 0;) {
      if (axis == inner || extents.data[axis].is(1)) continue;
      strides.data[axis] = step;
      step = pool.mul(step, extents.data[axis]);
    }
  }

  /// Whether the strides are those of `pack`. Packing a copy to compare would take too many of Clang's steps.
  constexpr bool is_dense(IndexExprPool& pool, int inner) const {
    if (extents.size == 0) return true;
    IndexExpr step = extents.data[inner];
    if (!step.is(1) && !strides.data[inner].is(1)) return false;
    for (int axis = extents.size; axis-- > 0;) {
      if (axis == inner || extents.data[axis].is(1)) continue;
      if (strides.data[axis] != step) return false;
      step = pool.mul(step, extents.data[axis]);
    }
    return true;
  }

  /// Fills in `target.strides`, to read this layout broadcast to `target.extents`.
  constexpr void stretch_to(IndexExprPool& pool, StridedLayout& target) const {
    target.offset = offset;
    target.strides = List<IndexExpr>(target.rank());
    const int new_axes = target.rank() - rank();
    for (int axis = 0; axis < rank(); ++axis)
      target.strides[new_axes + axis] = pool.stretch(extents[axis], strides[axis], target.extents[new_axes + axis]);
  }

  IndexExpr offset;
  List<IndexExpr> extents, strides;
};

/// What a view op's rule works on. `to` arrives with its extents, the offset of `from`, and zero strides.
struct ViewContext {
  IndexExprPool& pool;
  const StridedLayout& from;
  StridedLayout& to;
  const List<IndexExpr>& integers;  ///< the op's integer operands
};

}  // namespace constgrad::detail
