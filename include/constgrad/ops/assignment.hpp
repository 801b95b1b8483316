// Assignment to a part of a handle.
//
// A part that a member of a named, writable handle has just returned points at that handle, and a copy of it does not.
// Assigning to it undoes the views that lead from the whole to the part, last to first.
//
//   m.col(j)[i] = v         c = slice(m, j)
//                           m = set(m, set(c, v, i), j)
#pragma once
#include <constgrad/ops/internal/parts.hpp>
#include <constgrad/ops/internal/stores.hpp>
#include <constgrad/ops/rearrange.hpp>

namespace constgrad::detail {

/// An indexed part has an axis below this.
inline constexpr int most_gathered_rank = 6;

template <class O, int... Axis> constexpr const OpInfo* info_on_axis(Index axis, Ints<Axis...> /*axes*/) {
  const OpInfo* const infos[] = {op_info<O, Axis>...};
  return infos[axis];
}

/// `source`, with `value` in the window of the Slice `part`.
constexpr int with_window(Builder& builder, int source, int part, int value) {
  const Node slice = builder.nodes[part];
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

/// How an assignment treats an entry that its indices name twice.
enum class Repeats {
  last_stays,  ///< `=`
  add_up,      ///< `+=` and `-=`
  fail,        ///< `*=` and `/=`
};

/// `source`, with `value` where the node `part` takes its entries from. `absent` if that node is no part.
template <class Later> constexpr int with_part(Builder& builder, int source, int part, int value, Repeats repeats) {
  const Node node = builder.nodes[part];
  const List<int> extents = builder.extents(source);

  if (is_op<op::Slice>(*node.op)) return with_window(builder, source, part, value);
  if (node.op->role == Role::reshape) return builder.with_shape<op::Reshape>(value, extents);
  // The members only swap two axes, so these are their own inverses.
  if (is_op<op::Transpose>(*node.op) || is_op<op::Reverse>(*node.op))
    return builder.add(node.op, node.dtype, {value}, extents);
  if (is_op<op::Diagonal>(*node.op))
    return builder.add(op_info<SetSlice<Call<op::Diagonal>>>, node.dtype, {source, value}, extents);
  if (node.op->role == Role::gather && node.op->attributes[0] < most_gathered_rank) {
    int indices = builder.input(part, 1);
    if (repeats == Repeats::fail)
      indices =
          builder.add(op_info<Repeat<Distinct, Later>>, builder.dtype(indices), {indices}, builder.extents(indices));
    const Count<most_gathered_rank> axes;
    const OpInfo* const op = repeats == Repeats::add_up
                                 ? info_on_axis<Repeat<op::ScatterAdd, Later>>(node.op->attributes[0], axes)
                                 : info_on_axis<Repeat<ScatterSet, Later>>(node.op->attributes[0], axes);
    return builder.add(op, node.dtype, {source, indices, value}, extents);
  }

  const bool is_real = is_op<op::Real>(*node.op);
  if (!is_real && !is_op<op::Imag>(*node.op)) return absent;
  const int other = builder.elementwise(is_real ? op_info<op::Imag> : op_info<op::Real>, node.dtype, &source, 1);
  int halves[] = {is_real ? value : other, is_real ? other : value};
  return builder.elementwise(op_info<op::Complex>, builder.dtype(source), halves, 2);
}

/// The position in the path of its first gather from the whole, or `absent`.
constexpr int outermost_gather(const Builder& builder, const List<int>& path) {
  for (int step = path.size; step-- > 0;)
    if (builder.role(path[step]) == Role::gather) return step;
  return absent;
}

constexpr bool is_gathered(const Ref& part) {
  if (!part.has_origin) return false;
  const Origin& origin = part.origin;
  return outermost_gather(*origin.trace, path_to_part(*origin.trace, origin.root, origin.part)) != absent;
}

/// The whole, which is now the node `whole`, with `value` in the part that the path leads to from `root`. If the
/// repeats add up, the value is what to add. `absent` if the path is no chain of parts.
template <class Later>
constexpr int with_path(Builder& builder, int whole, int root, const List<int>& path, int value, Repeats repeats) {
  builder.require_same_shape<Assignment>(whole, root);
  // What each step is taken from, as the whole may have changed since.
  List<int> sources(path.size, whole);
  for (int step = path.size - 1; step > 0; --step) {
    const Node node = builder.nodes[path[step]];
    List<int> operands = builder.view().inputs_of(path[step]);
    operands[0] = sources[step];
    sources[step - 1] = builder.rebuild(node, operands, builder.extents(path[step]));
  }
  const int last_added = repeats == Repeats::add_up ? outermost_gather(builder, path) : absent;
  for (int step = 0; step < path.size && value != absent; ++step)
    value = with_part<Later>(builder, step < last_added ? builder.zeros_like(sources[step]) : sources[step], path[step],
                             value, repeats);
  return value;
}

/// Whether the path takes all the entries of its region.
constexpr bool is_box(const Builder& builder, const List<int>& path) {
  for (const int id : path) {
    if (!is_op<op::Slice>(*builder.nodes[id].op) || builder.rank(builder.input(id, 0)) > 2) return false;
    for (int k = 2; k < builder.nodes[id].arity; ++k)
      if (!builder.is_literal(builder.input(id, k))) return false;
    for (int axis = 0; axis < builder.rank(id); ++axis)
      if (!builder.is_literal(builder.extent(id, axis))) return false;
  }
  return true;
}

/// Gives `target` a value that differs from its own in that region, or `is_exact` in all of it, and tells the Aliases.
template <class Later>
constexpr void store(Ref& target, const Ref& value, const Region& region, bool is_exact, DType dtype);

/// Writes `value` to the origin of `part`. Returns false if it has none.
template <class Later> constexpr bool write_through(const Ref& part, const Ref& value, DType dtype, Repeats repeats) {
  if (!part.has_origin) return false;
  const Origin origin = part.origin;
  Ref& whole = *origin.whole;
  using Any = Refused<Later>;  // for its trace alone
  InsertionPoint point(Any(Ref(origin.trace, origin.part).unchecked()), Any(value.unchecked()), Any(whole.unchecked()));
  Trace& trace = point.trace();
  const int root = node_in(trace, origin.trace, origin.root), place = node_in(trace, origin.trace, origin.part);
  const int given = point.id(value.unchecked(), dtype);
  trace.require_same_shape<Assignment>(place, given);
  const List<int> path = path_to_part(trace, root, place);
  if ((path.size == 0 ? place : trace.input(path[path.size - 1], 0)) != root) return false;
  const int id = with_path<Later>(trace, point.id(whole.unchecked(), trace.dtype(root)), root, path, given, repeats);
  if (id == absent) return false;

  const Region outer = whole.name.id != 0 ? whole.name.book->region_of(whole.name.id) : Region{};
  store<Later>(whole, point.ref(id), region_of_part(trace, root, place, outer), is_box(trace, path), trace.dtype(id));
  return true;
}

template <class Later>
constexpr void store(Ref& target, const Ref& value, const Region& region, bool is_exact, DType dtype) {
  const AliasName name = target.name;
  if (target.is_reference) {
    if (!write_through<Later>(target, value, dtype, Repeats::last_stays))
      return target.trace->report(TraceFault::write_to_constant);
    if (name.id < 0) target.name.id = name.book->write_view(name.id, region, false);
    // It stays in a trace that outlives it.
    Trace& trace = value.id != absent && !value.owns ? *value.trace : *target.trace;
    return target.take(Ref(&trace, InsertionPoint(trace).id(value.unchecked(), dtype)));
  }
  if (name.id > 0) name.book->write_whole(name.id, region, is_exact);
  if (name.id < 0) target.name.id = name.book->write_view(name.id, region, true);
  target.take(value);
}

template <class Later> constexpr void assign_to_handle(Ref& target, const Ref& value, DType dtype) {
  store<Later>(target, value, target.name.id != 0 ? target.name.book->region_of(target.name.id) : Region{}, true,
               dtype);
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

/// Writes `x` to the origin of the temporary `part`.
template <class T, class F, class X> constexpr void write_to_part(const Expr<T, F>& part, const X& x, Repeats repeats) {
  if constexpr (!IsRefused<X> && !IsRefused<Expr<T, F>>) {
    const Ref value = x.ref().detached();
    if (write_through<Repeat<void, T>>(part.ref(), value, dtype_of<Stored<T>>, repeats)) return;
    InsertionPoint(part, x).trace().report(TraceFault::write_to_constant);
  }
}

template <class T, class F, class X> constexpr Expr<T, F> assigned_to_part(const Expr<T, F>& part, const X& x) {
  const auto value = fitted_to(unchecked(part), x);
  write_to_part(part, value, Repeats::last_stays);
  return Expr<T, F>(value);
}

/// A compound assignment to a temporary `part`, which gives it `update(part)`. As in Eigen, an entry that is named
/// twice gets both of two terms.
template <bool Adds, class T, class F> constexpr Expr<T, F> updated_part(const Expr<T, F>& part, const auto& update) {
  const auto value = fitted_to(part, update(part));
  if constexpr (Adds && !IsRefused<std::remove_const_t<decltype(value)>>) {
    if (is_gathered(part.ref())) {
      const Expr<T, F> zeros = as_kind<F::kind>(fitted_to(as_tensor(part), Expr<T, ScalarShape>(0)));
      write_to_part(part, fitted_to(part, update(zeros)), Repeats::add_up);
      return Expr<T, F>(value);
    }
  }
  write_to_part(part, value, Adds ? Repeats::last_stays : Repeats::fail);
  return Expr<T, F>(value);
}

}  // namespace constgrad::detail
