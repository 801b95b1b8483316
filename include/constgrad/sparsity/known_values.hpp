// What the analysis of sparsity knows of each node of a Program: the columns that its entries depend on, and the values
// of its integers. Those give its shape, and the places that its views and gathers read.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/compile/invocation.hpp>
#include <constgrad/sparsity/column_sets.hpp>

namespace constgrad::detail {

inline constexpr Index unknown_integer = std::numeric_limits<Index>::min();

/// Within these bounds, arithmetic neither overflows nor depends on the dtype.
constexpr Index if_small(Index n) {
  return n >= -ColumnSets::most_entries && n <= ColumnSets::most_entries ? n : unknown_integer;
}

/// Entries are in row-major order. A list of one stands for them all.
struct Known {
  constexpr bool is_free() const { return sets.size == 0 && uniform == ColumnSets::nothing; }
  constexpr int set(int i) const { return sets.size == 0 ? uniform : sets.data[sets.size == 1 ? 0 : i]; }
  constexpr Index integer(int i) const {
    return integers.size == 0 ? unknown_integer : integers.data[integers.size == 1 ? 0 : i];
  }

  List<int> sets;                     ///< one for each entry, or else none
  int uniform = ColumnSets::nothing;  ///< the set of each entry, where there is none for each
  int united = absent;                ///< the union of `sets`, once it has been needed
  List<Index> integers;               ///< none if they are not known
};

/// An argument of a Program. The analysis may change a value that it owns.
struct KnownArgument {
  Known* value = nullptr;
  List<Index> extents;
  bool is_owned = false;
};

/// The elementwise op of a node, on integers.
constexpr Index integer_result(const Node& node, Index a, Index b) {
  if (if_small(a) == unknown_integer || if_small(b) == unknown_integer) return unknown_integer;
  switch (node.op->role) {
    case Role::extent_arithmetic: return ExtentArithmetic::apply(node.op->attributes[0], a, b);
    case Role::add: return a + b;
    case Role::sub: return a - b;
    case Role::mul:
    case Role::square: return a * b;
    case Role::neg: return -a;
    case Role::min: return std::min(a, b);
    case Role::max: return std::max(a, b);
    case Role::identity:
    case Role::cast: return a;
    default: return is_op<op::IntegerDiv>(*node.op) && b != 0 ? a / b : unknown_integer;
  }
}

class KnownValues {
 public:
  constexpr KnownValues(const Program& analysed, const List<KnownArgument>& given)
      : program(analysed), arguments(given), own_(analysed.size) {}

  constexpr Known& operator[](int id) {
    return program.role(id) == Role::argument ? *arguments[program.position(id)].value : own_.data[id];
  }
  constexpr Known& operand(int id, int k) { return (*this)[program.input(id, k)]; }
  constexpr bool owns(int id) const {
    return program.role(id) != Role::argument || arguments[program.position(id)].is_owned;
  }

  constexpr Index extent(int id, int axis) { return if_small((*this)[program.extent(id, axis)].integer(0)); }

  /// The number of entries on the axes from `first` up to `last`, or -1 if it is not known.
  constexpr int size(int id, int first, int last) {
    Index count = program.nodes[id].dtype == dtype_of<NoValue> ? -1 : 1;
    for (int axis = first; axis < last && count >= 0; ++axis)
      count = extent(id, axis) < 0 ? -1 : if_small(count * extent(id, axis));
    return count < 0 ? -1 : static_cast<int>(count);
  }
  constexpr int size(int id) { return size(id, 0, program.nodes[id].rank); }

  constexpr ConstantExprs extents(int id) {
    ConstantExprs all;
    for (int axis = 0; axis < program.nodes[id].rank; ++axis) all.push({extent(id, axis)});
    return all;
  }

  /// The entries of its first operand that the view rule of `id` picks, for a window shaped like the node `like`.
  /// None if that is not known.
  constexpr List<int> window(int id, int like) {
    const Node& node = program.nodes[id];
    const int x = program.input(id, 0);
    if (size(x) <= 0 || size(like) <= 0) return {};
    ConstantExprs integers;
    for (int k = first_view_parameter(node); k < node.arity; ++k) {
      if (program.role(program.input(id, k)) == Role::shape_of) continue;
      const Index start = if_small(operand(id, k).integer(0));
      if (start == unknown_integer) return {};
      integers.push({start});
    }
    return offsets(window_layout(node, extents(x), extents(like), integers), size(x));
  }

  /// The same for a gather from the node `x`, or a scatter into it.
  constexpr List<int> gathered(int x, int indices, int axis) {
    const int count = size(indices);
    if (size(x) <= 0 || count <= 0) return {};
    const int before = size(x, 0, axis), after = size(x, axis + 1, program.nodes[x].rank),
              length = size(x, axis, axis + 1);
    if (Index{before} * count * after > ColumnSets::most_entries) return {};
    List<int> places;
    for (int outer = 0; outer < before; ++outer) {
      for (int i = 0; i < count; ++i) {
        const Index index = (*this)[indices].integer(i);
        if (index < 0 || index >= length) return {};
        places.append(consecutive((outer * length + static_cast<int>(index)) * after, after));
      }
    }
    return places;
  }

  /// Finds the integers of a terminal, or of an elementwise node.
  constexpr void find_integers(int id) {
    const Node& node = program.nodes[id];
    if (node.op->role == Role::argument || (node.dtype != dtype_of<Index> && node.dtype != dtype_of<int>)) return;
    List<Index>& found = own_[id].integers;
    if (node.op->role == Role::literal) found.push(static_cast<Index>(node.value()));
    if (node.op->role == Role::extent) {
      const List<Index>& given = arguments[node.extent_argument()].extents;
      if (node.extent_axis() < given.size) found.push(given[node.extent_axis()]);
    }
    if (is_op<op::Iota>(*node.op))
      for (int i = 0, count = size(id); i < count; ++i) found.push(i);
    if (node.op->category != Category::elementwise || node.arity > 2) return;
    const Known &a = operand(id, 0), &b = operand(id, node.arity - 1);
    const int count = std::max(a.integers.size, b.integers.size);
    for (const Known* each : {&a, &b})
      if (each->integers.size != 1 && each->integers.size != count) return;
    for (int i = 0; i < count; ++i) found.push(integer_result(node, a.integer(i), b.integer(i)));
  }

  Program program;
  const List<KnownArgument>& arguments;

 private:
  List<Known> own_;  ///< by node, apart from the arguments
};

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
