// Applying a node's view rule: to any layout, and to row-major values whose extents are plain numbers.
#pragma once
#include <constgrad/ir/program.hpp>

namespace constgrad::detail {

/// The operands of a view or an update from this one on are its integers and shapes.
constexpr int first_view_parameter(const Node& node) { return node.op->category == Category::update ? 2 : 1; }

/// Sets `view.to`. Returns false if the rule needs its operand made row-major first.
constexpr bool apply_view_rule(const Node& node, const ViewContext& view) {
  const int batch = node.batch_axes();
  if (batch == 0) return node.op->view(view);
  const StridedLayout from = view.from.last_axes(batch);
  StridedLayout to = view.to.last_axes(batch);
  const bool applies = node.op->view({view.pool, from, to, view.integers});
  view.to.offset = to.offset;
  for (int axis = 0; axis < view.to.rank(); ++axis)
    view.to.strides[axis] = axis < batch ? view.from.strides[axis] : to.strides[axis - batch];
  return applies;
}

/// Integers that are all constant.
using ConstantExprs = List<IndexExpr>;

constexpr StridedLayout row_major_layout(const ConstantExprs& extents) {
  IndexExprPool pool;
  StridedLayout layout{{}, extents, {}};
  layout.pack(pool, extents.size - 1);
  return layout;
}

/// Where each entry of a value with the `target` extents lies in a row-major value that is broadcast to them.
constexpr StridedLayout broadcast_layout(const ConstantExprs& extents, const ConstantExprs& target) {
  IndexExprPool pool;
  StridedLayout layout{{}, target, {}};
  row_major_layout(extents).stretch_to(pool, layout);
  return layout;
}

/// Where each entry of the window of a view or an update lies in its first operand, which is row-major.
constexpr StridedLayout window_layout(const Node& node, const ConstantExprs& operand, const ConstantExprs& window,
                                      const ConstantExprs& integers) {
  IndexExprPool pool;
  StridedLayout layout{{}, window, List<IndexExpr>(window.size)};
  apply_view_rule(node, {pool, row_major_layout(operand), layout, integers});
  return layout;
}

/// The offset of each entry of a constant layout, in row-major order. Empty if one lies outside `limit` entries.
constexpr List<int> offsets(const StridedLayout& layout, int limit) {
  if (layout.offset.value < 0 || layout.offset.value >= limit) return {};
  List<int> all{static_cast<int>(layout.offset.value)};
  for (int axis = layout.rank(); axis-- > 0;) {
    const Index stride = layout.strides[axis].value;
    const int block = all.size, count = block * static_cast<int>(layout.extents[axis].value);
    for (int i = block; i < count; ++i) {
      const Index next = all.data[i - block] + stride;
      if (next < 0 || next >= limit) return {};
      all.push(static_cast<int>(next));
    }
  }
  return all;
}

}  // namespace constgrad::detail
