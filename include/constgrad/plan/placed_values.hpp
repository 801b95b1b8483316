// What layout assignment finds, and the later stages of planning read: each value, its base and its strides.
#pragma once
#include <constgrad/ir/views.hpp>
#include <constgrad/plan/survey.hpp>

namespace constgrad::detail {

/// A node of the Program, or a copy that a layout made necessary. Its operands are in `PlacedValues::links`.
struct PlacedValue : Node {
  int base = 0;           ///< the value that owns the memory: itself, unless it is a view or an update
  bool is_early = false;  ///< a scalar or a shape that depends on no array
  int layout = absent;    ///< of its entries. Of a scalar view: of the entry to load from its operand's base
  int window = absent;    ///< of an update: the layout of the entries that it writes
  int inner = no_axis;    ///< of a loop that computes it: the fastest axis
  bool is_extent = false;
};

/// The value `reader` must be computed before the value `writer` overwrites what it reads.
struct AntiDependence {
  int reader = 0, writer = 0;
};

struct PlacedValues {
  constexpr int input(int id, int k) const { return links.data[values.data[id].first_input + k]; }
  constexpr const StridedLayout& layout(int id) const {
    return layouts.data[values.data[id].rank == 0 ? 0 : values.data[id].layout];
  }
  constexpr bool has_arrays() const { return layouts.size > 1; }

  /// What the types may assume of a value's strides.
  constexpr Layout static_layout(int id) {
    const StridedLayout& entries = layout(id);
    const int rank = entries.extents.size;
    Layout found;
    for (int axis = 0; axis < rank; ++axis) {
      const bool is_unit = entries.strides.data[axis].is(1);
      if (is_unit && !found.dense && !entries.extents.data[axis].is(1)) found.inner = axis;
      if ((is_unit || (!found.dense && axis == rank - 1)) && entries.is_dense(pool, axis)) found = {axis, true};
    }
    return found;
  }

  /// The number of entries. The factors are taken in the pool's order, so that equal products are equal expressions.
  constexpr IndexExpr size(const StridedLayout& entries) {
    const List<IndexExpr>& extents = entries.extents;
    if (extents.size == 1 && extents.data[0].formula != absent) return extents.data[0];
    IndexExpr product{1};
    for (int formula = absent, end = pool.formulas.size; formula < end; ++formula)
      for (int axis = 0; axis < extents.size; ++axis)
        if (extents.data[axis].formula == formula) product = pool.mul(product, extents.data[axis]);
    return product;
  }

  constexpr bool is_view_of(int id, int owner) const {
    return id != absent && values[id].rank > 0 && values[id].op->category == Category::view &&
           values[id].base == values[owner].base;
  }

  constexpr bool reads_memory_of(int id, int owner) const {
    for (int k = 0; k < values.data[id].arity; ++k)
      if (values.data[input(id, k)].base == values.data[owner].base)
        return !is_view_of(id, owner) && values.data[id].op->role != Role::result;
    return false;
  }

  List<PlacedValue> values;
  List<int> links, outputs;
  List<StridedLayout> layouts;            ///< the first is that of every scalar
  List<AntiDependence> anti_dependences;  ///< in the order of their writers
  IndexExprPool pool;
  int argument_bound = 0;     ///< one past the last position of an array argument that is read
  int failed_check = absent;  ///< the first that fails whatever the arguments are
};

}  // namespace constgrad::detail
