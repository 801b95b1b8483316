// Between a small tensor and its entries as scalars. Only passes and transforms record these.
#pragma once
#include <constgrad/ops/internal/uninitialised.hpp>
#include <constgrad/ops/slice.hpp>

namespace constgrad::detail {

/// The entries of a small matrix as nodes, in row-major order.
struct EntryMatrix {
  constexpr int& operator()(int i, int j) { return entries.data[i * cols + j]; }
  constexpr int operator()(int i, int j) const { return entries.data[i * cols + j]; }

  constexpr EntryMatrix transposed() const {
    EntryMatrix flipped{cols, rows, List<int>(entries.size)};
    for (int i = 0; i < rows; ++i)
      for (int j = 0; j < cols; ++j) flipped(j, i) = (*this)(i, j);
    return flipped;
  }

  int rows = 0, cols = 0;
  List<int> entries;
};

/// A tensor from its entries, in row-major order. Its last operand is its shape.
struct FromElements : OpaqueOp {
  static constexpr std::string_view name = "Assemble";
  static constexpr Role role = Role::from_elements;
  static constexpr Needs needs = Needs::anything;

  template <class Z, class... T> CONSTGRAD_INLINE static constexpr void eval(const Z& z, T... entry) {
    put(z, Count<sizeof...(T)>{}, entry...);
  }

 private:
  template <class Z> static constexpr Index offset(Index entry) {
    typename Z::Extents extents{};
    for (std::size_t axis = 0; axis < extents.size(); ++axis) extents[axis] = Z::fixed[axis];
    const auto strides = dense_strides(extents, Z::layout.inner);
    Index at = 0;
    for (std::size_t axis = extents.size(); axis-- > 0; entry /= extents[axis])
      at += entry % extents[axis] * strides[axis];
    return at;
  }
  template <class Z, int... I, class... T>
  CONSTGRAD_INLINE static constexpr void put(const Z& z, Ints<I...> /*entries*/, T... entry) {
    [[maybe_unused]] const bool done[] = {
        (z.data[std::integral_constant<Index, offset<Z>(I)>::value] = entry, true)...};
  }
};

/// The tensor of this shape with these entries, in row-major order.
constexpr int from_elements(Builder& builder, List<int> entries, const List<int>& shape) {
  const DType dtype = builder.dtype(entries[0]);
  entries.push(builder.shape_node(shape));
  return builder.add(op_info<FromElements>, dtype, entries, shape);
}

/// One entry of the node x. `indices` has a node for each axis.
constexpr int element_at(Builder& builder, int x, const List<int>& indices) {
  List<int> operands{x, builder.shape_node({})};
  operands.append(indices);
  return builder.add(op_info<op::Slice, drops_every_axis>, builder.dtype(x), operands, {});
}

/// A literal for each of these fixed extents: the indices of an entry, from its row-major position.
constexpr List<int> indices_of_entry(Builder& builder, const List<int>& extents, Index entry) {
  List<int> indices(extents.size);
  for (int axis = indices.size; axis-- > 0;) {
    const auto extent = static_cast<Index>(builder.value(extents[axis]));
    indices[axis] = builder.index(entry % extent);
    entry /= extent;
  }
  return indices;
}

// A stack of small tensors has a *column* for each of their entries, which runs along axis 0.

using SetColumn = AddToSlice<Call<op::Slice, keeps_only_first_axis>, true>;

constexpr int from_columns(Builder& builder, const List<int>& columns, const List<int>& shape) {
  const DType dtype = builder.dtype(columns[0]);
  const int unique_tag = builder.nodes.size;
  int all = builder.add(op_info<Uninitialised>, dtype, {builder.shape_node(shape)}, shape, unique_tag);
  for (int entry = 0; entry < columns.size; ++entry) {
    List<int> operands{all, columns[entry], builder.index(0)};
    operands.append(indices_of_entry(builder, shape.slice(1, shape.size), entry));
    all = builder.add(op_info<SetColumn>, dtype, operands, shape);
  }
  return all;
}

constexpr int column_at(Builder& builder, int stack, int entry) {
  const List<int> shape = builder.extents(stack);
  const List<int> indices = indices_of_entry(builder, shape.slice(1, shape.size), entry);
  int root = stack, written = absent;
  for (; same(builder.nodes[root].op, op_info<SetColumn>) && builder.nodes[root].batch_axes() == 0;
       root = builder.input(root, 0)) {
    bool is_wanted = written == absent;
    for (int axis = 0; axis < indices.size; ++axis)
      is_wanted = is_wanted && builder.input(root, 3 + axis) == indices[axis];
    if (is_wanted) written = builder.input(root, 1);
  }
  if (written != absent && builder.role(root) == Role::uninitialised) return written;

  List<int> operands{stack, builder.shape_node({shape[0]}), builder.index(0)};
  operands.append(indices);
  return builder.add(op_info<op::Slice, keeps_only_first_axis>, builder.dtype(stack), operands, {shape[0]});
}

}  // namespace constgrad::detail
