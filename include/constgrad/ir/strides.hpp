// Addresses as formulas, so that a view op is a rule on strides and has no run-time code of its own.
#pragma once
#include <constgrad/core/extents.hpp>
#include <constgrad/core/list.hpp>

namespace constgrad::detail {

/// An integer that is a constant, or else a formula in a IndexExprPool table.
struct IndexExpr {
  Index value = 0;
  int formula = -1;

  constexpr bool is_constant() const { return formula < 0; }
  constexpr bool is(Index constant) const { return formula < 0 && value == constant; }
  constexpr bool operator==(const IndexExpr& other) const { return formula == other.formula && value == other.value; }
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

/// Equal formulas are stored once, so equal IndexExprPool are equal numbers.
struct IndexExprPool {
  constexpr IndexExpr make(IndexFormula::Kind kind, IndexExpr a, IndexExpr b = {}) {
    for (int i = 0; i < formulas.size; ++i)
      if (formulas.data[i].kind == kind && formulas.data[i].a == a && formulas.data[i].b == b) return {0, i};
    return {0, formulas.push({kind, a, b})};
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
    StridedLayout rest{offset, {}, {}};
    for (int axis = skipped; axis < rank(); ++axis) rest.extents.push(extents[axis]), rest.strides.push(strides[axis]);
    return rest;
  }

  /// Dense strides: the axis `inner` varies fastest, and then the others from last to first.
  constexpr void pack(IndexExprPool& terms, int inner) {
    strides = List<IndexExpr>(extents.size);
    if (extents.size == 0) return;
    IndexExpr step = extents.data[inner];
    strides.data[inner] = {step.is(1) ? 0 : 1};
    for (int axis = extents.size; axis-- > 0;) {
      if (axis == inner || extents[axis].is(1)) continue;
      strides[axis] = step;
      step = terms.mul(step, extents[axis]);
    }
  }

  /// Whether the strides are those of `pack`. Packing a copy to compare would take too many of Clang's steps.
  constexpr bool is_dense(IndexExprPool& terms, int inner) const {
    if (extents.size == 0) return true;
    IndexExpr step = extents.data[inner];
    if (!step.is(1) && !strides.data[inner].is(1)) return false;
    for (int axis = extents.size; axis-- > 0;) {
      if (axis == inner || extents.data[axis].is(1)) continue;
      if (strides.data[axis] != step) return false;
      step = terms.mul(step, extents.data[axis]);
    }
    return true;
  }

  /// Fills in `target.strides`, to read this place broadcast to `target.extents`.
  constexpr void stretch_to(IndexExprPool& terms, StridedLayout& target) const {
    target.offset = offset;
    target.strides = List<IndexExpr>(target.rank());
    for (int axis = 0, shift = target.rank() - rank(); axis < rank(); ++axis)
      target.strides[axis + shift] = terms.stretch(extents[axis], strides[axis], target.extents[axis + shift]);
  }

  IndexExpr offset;
  List<IndexExpr> extents, strides;
};

/// Where each entry of a constant place lies, in row-major order. Empty if one lies outside `limit` entries.
constexpr List<int> offsets(const StridedLayout& at, int limit) {
  if (at.offset.value < 0 || at.offset.value >= limit) return {};
  List<int> all{static_cast<int>(at.offset.value)};
  for (int axis = at.rank(); axis-- > 0;) {
    const Index stride = at.strides[axis].value;
    const int block = all.size, count = block * static_cast<int>(at.extents[axis].value);
    for (int i = block; i < count; ++i) {
      const Index next = all.data[i - block] + stride;
      if (next < 0 || next >= limit) return {};
      all.push(static_cast<int>(next));
    }
  }
  return all;
}

/// What a view op's rule works on. `to` arrives with its extents, the offset of `from`, and zero strides.
struct ViewContext {
  IndexExprPool& terms;
  const StridedLayout& from;
  StridedLayout& to;
  const List<IndexExpr>& integers;  ///< the op's integer operands
};

}  // namespace constgrad::detail
