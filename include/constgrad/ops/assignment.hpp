// Assignment to a part of a handle.
//
// A part is an ordinary handle. One that a member of a named, writable handle has just returned also points at that
// handle, and a copy does not. Assigning to it undoes the views that lead from the whole to the part, last to first.
//
//   m.col(j)[i] = v         c = slice(m, j)
//                           m = set(m, set(c, v, i), j)
#pragma once
#include <constgrad/ops/internal/stores.hpp>
#include <constgrad/ops/rearrange.hpp>

namespace constgrad::detail {

template <int... Axis> constexpr const OpInfo* scatter_set_info(Index axis, Ints<Axis...> /*axes*/) {
  const OpInfo* const infos[] = {op_info<ScatterSet, Axis>...};
  return infos[axis];
}

/// The operand of the Slice `part`, with `value` in that window.
constexpr int with_window(Builder& builder, int part, int value) {
  const Node slice = builder.nodes[part];
  const int source = builder.input(part, 0);
  List<int> operands{source, value}, window;
  for (int axis = 0, kept = 0; axis < builder.rank(source); ++axis) {
    operands.push(builder.input(part, 2 + axis));
    window.push((slice.op->attributes[0] >> axis & 1) != 0 ? builder.index(1) : builder.extent(part, kept++));
  }
  const OpInfo* op = op_info<SetSlice<Call<op::Slice, drops_every_axis>>>;
  if (slice.rank > 0) {
    op = op_info<SetSlice<Call<op::Slice, 0>>>;
    operands[1] = builder.with_shape<op::Reshape>(value, window);
  }
  return builder.add(op, slice.dtype, operands, builder.extents(source));
}

/// The first operand of the node `part`, as it is once that part of it is `value`. `absent` if it is no part.
/// A gather has an axis below Rank.
template <int Rank> constexpr int with_part(Builder& builder, int part, int value) {
  const Node node = builder.nodes[part];
  if (node.arity == 0) return absent;
  const int source = builder.input(part, 0);
  const List<int> extents = builder.extents(source);

  if (is_op<op::Slice>(*node.op)) return with_window(builder, part, value);
  if (node.op->role == Role::reshape) return builder.with_shape<op::Reshape>(value, extents);
  // The members only swap two axes, so these are their own inverses.
  if (is_op<op::Transpose>(*node.op) || is_op<op::Reverse>(*node.op))
    return builder.add(node.op, node.dtype, {value}, extents);
  if (is_op<op::Diagonal>(*node.op))
    return builder.add(op_info<SetSlice<Call<op::Diagonal>>>, node.dtype, {source, value}, extents);
  if (node.op->role == Role::gather && node.op->attributes[0] < Rank)
    return builder.add(scatter_set_info(node.op->attributes[0], Count<Rank>{}), node.dtype,
                       {source, builder.input(part, 1), value}, extents);

  const bool is_real = is_op<op::Real>(*node.op);
  if (!is_real && !is_op<op::Imag>(*node.op)) return absent;
  int operand = source;
  const int other = builder.elementwise(is_real ? op_info<op::Imag> : op_info<op::Real>, node.dtype, &operand, 1);
  int halves[] = {is_real ? value : other, is_real ? other : value};
  return builder.elementwise(op_info<op::Complex>, builder.dtype(source), halves, 2);
}

/// `x` in the type of the handle `part`. As in Eigen, a row and a column may meet, and a scalar fills an array.
template <Handle Part, Traceable X> constexpr auto fitted_to(const Part& part, const X& x) {
  if constexpr (IsRefused<Part> || IsRefused<X>) {
    return Refused<X>{};
  } else if constexpr (rank_of<X> == 0 && rank_of<Part> > 0 && kind_of<Part> != Kind::matrix) {
    return apply_shaped<op::Broadcast>(Expr<ElementOf<Part>, ScalarShape>(x), shape_of(part));
  } else if constexpr ((is_row<Part> && is_column<X>) || (is_column<Part> && is_row<X>)) {
    return Part(SwapLastAxes{}(x));
  } else if constexpr (!shapes_can_match<StaticShapeOf<Part>, StaticShapeOf<X>>()) {
    return refuse<ShapeMisfit<Assignment, StaticShapeOf<Part>, StaticShapeOf<X>>>();
  } else {
    return Part(x);
  }
}

template <class T, class F, class X> constexpr Expr<T, F> assigned_to_part(const Expr<T, F>& part, const X& x) {
  const auto value = fitted_to(part, x);
  if constexpr (IsRefused<std::remove_const_t<decltype(value)>>) {
    return part;
  } else {
    Ref* const whole = part.ref().whole;
    const Ref& before = part.ref().has_whole ? *whole : part.ref();
    InsertionPoint point(part, value, Expr<T, F>(before));
    Trace& trace = point.trace();
    int from = node_at<T>(point, part), id = node_at<T>(point, value);
    trace.require_same_shape<Assignment>(from, id);

    const int root = point.id(before, trace.dtype(from));
    constexpr int most_gathered_rank = 6;
    while (from != root && id != absent) {
      id = with_part<most_gathered_rank>(trace, from, id);
      if (id != absent) from = trace.input(from, 0);
    }
    if (part.ref().has_whole && id != absent) {
      *whole = point.ref(id);
    } else {
      report_refused_write(trace);
    }
    return Expr<T, F>(value);
  }
}

}  // namespace constgrad::detail
