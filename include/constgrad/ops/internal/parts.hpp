// Handles that are parts or expressions of others, as Eigen's views, references and expressions are.
#pragma once
#include <constgrad/ops/slice.hpp>
#include <utility>

namespace constgrad::detail {

/// The nodes that lead from `root` to `part` by their first operands, last first. It ends early if there is no such
/// path.
constexpr List<int> path_to_part(const Builder& builder, int root, int part) {
  List<int> path;
  for (int id = part; id > root && builder.nodes[id].arity > 0; id = builder.input(id, 0)) path.push(id);
  return path;
}

constexpr Region sliced(const Builder& builder, int slice, Region region) {
  const Index dropped = builder.nodes[slice].op->attributes[0];
  int kept = 0, kept_axes[2] = {absent, absent};
  for (int axis = 0; axis < 2 && axis < builder.rank(builder.input(slice, 0)); ++axis) {
    const int start = builder.input(slice, 2 + axis), along = region.axis[axis];
    const bool is_dropped = (dropped >> axis & 1) != 0, is_known = along != absent && builder.is_literal(start);
    if (is_known) {
      region.first[along] += static_cast<Index>(builder.value(start));
      if (is_dropped) {
        region.end[along] = region.first[along] + 1;
      } else if (builder.is_literal(builder.extent(slice, kept))) {
        region.end[along] = region.first[along] + static_cast<Index>(builder.value(builder.extent(slice, kept)));
      }
    }
    if (!is_dropped) kept_axes[kept++] = is_known ? along : absent;
  }
  region.axis[0] = kept_axes[0];
  region.axis[1] = kept_axes[1];
  return region;
}

/// The region of the node `part`, given that of the node `root`. Only fixed bounds narrow it.
constexpr Region region_of_part(const Builder& builder, int root, int part, Region region) {
  const List<int> path = path_to_part(builder, root, part);
  for (int step = path.size; step-- > 0;) {
    const int id = path[step], source = builder.input(id, 0);
    const OpInfo& op = *builder.nodes[id].op;
    // A row is a column with one more axis in front.
    const int row = builder.rank(id) > builder.rank(source) ? id : source;
    const bool turns = op.role == Role::reshape && builder.rank(id) + builder.rank(source) == 3 &&
                       builder.rank(row) == 2 && builder.is(builder.extent(row, 0), 1);
    if (is_op<op::Slice>(op)) {
      region = sliced(builder, id, region);
    } else if (turns || (is_op<op::Transpose>(op) && builder.rank(id) == 2)) {
      std::swap(region.axis[0], region.axis[1]);
    } else {
      region.axis[0] = region.axis[1] = absent;
    }
    if (builder.rank(id) < 2) region.axis[1] = absent;
  }
  return region;
}

/// The node in `trace` of the node `id` of `from`, which is that trace or one of constants.
constexpr int node_in(Trace& trace, Trace* from, int id) {
  return same(&trace, from) ? id : InsertionPoint(trace).id(Ref(from, id).unchecked(), from->dtype(id));
}

/// Notes that `part`, which was taken from an unchecked copy of `source`, is a view of it.
constexpr void mark_view(Ref& part, const Ref& source) {
  part.name = {};
  if (part.id == absent || source.id == absent || source.name.id == 0) return;
  if (part.owns && !same(part.trace, source.trace)) return source.note_read();
  Aliases& book = *source.name.book;
  const Region region = region_of_part(*part.trace, node_in(*part.trace, source.trace, source.id), part.id,
                                       book.region_of(source.name.id));
  part.name = {&book, book.add_view(source.name.id, region, {&source.trace->aliases, source.expression})};
}

/// How a member was called. Only a part of what is named and not const can be assigned to.
enum class Receiver { constant, named, temporary };

template <class Self>
inline constexpr Receiver receiver_of = std::is_const_v<std::remove_reference_t<Self>> ? Receiver::constant
                                        : std::is_lvalue_reference_v<Self>             ? Receiver::named
                                                                                       : Receiver::temporary;

/// Lets an assignment to `part` change `source`, or what a temporary source is a part of.
template <class Source> constexpr void link_part(Ref& part, [[maybe_unused]] Source&& source) {
  if constexpr (receiver_of<Source> != Receiver::constant) {
    Ref& from = source.writable_ref();
    if (part.id == absent || from.id == absent) return;
    if (receiver_of<Source> == Receiver::named) {
      part.origin = {&from, part.trace, node_in(*part.trace, from.trace, from.id), part.id};
      part.has_origin = true;
    } else if (from.has_origin && from.id == from.origin.part) {
      part.origin = {from.origin.whole, part.trace, node_in(*part.trace, from.origin.trace, from.origin.root), part.id};
      part.has_origin = true;
    }
  }
}

/// The same value, of which no read counts, to take a part of.
template <Handle H> constexpr typename H::HandleType unchecked(const H& x) {
  return typename H::HandleType(x.ref().unchecked());
}

/// `part` as a view of `source`. Eigen has no tensors, so their parts are copies.
template <class Source, Handle Part> constexpr Part view_of(Source&& source, const Part& part) {
  return Part(part.ref(), [&](Ref& view) {
    if constexpr (kind_of<std::remove_cvref_t<Source>> == Kind::tensor || kind_of<Part> == Kind::tensor) {
      if (source.ref().id != absent) source.ref().note_read();
      if (view.id != absent) view.name = {&view.trace->aliases, ++view.trace->aliases.last_name};
    } else {
      mark_view(view, source.ref());
    }
    link_part(view, std::forward<Source>(source));
  });
}

/// Makes `part`, which its trace owns, a reference into `source`.
template <class Source> constexpr void make_reference(Ref& part, Source&& source) {
  if (part.owns) --part.trace->owners;
  part.is_reference = true;
  mark_view(part, source.ref());
  link_part(part, std::forward<Source>(source));
}

/// `part` as a C++ reference into `source`: it follows a write to it through, and its copies are new values. That takes
/// an lvalue, as `auto e = x[i]` and `auto&& e = x[i]` would name the same temporary.
template <class Source, Handle Part>
constexpr decltype(auto) reference_into([[maybe_unused]] Source&& source, const Part& part) {
  if constexpr (IsRefused<Part> || rank_of<std::remove_cvref_t<Source>> == 0) {
    return view_of(std::forward<Source>(source), part);
  } else {
    Part& held = part.ref().trace->own(part);
    make_reference(held.writable_ref(), std::forward<Source>(source));
    return (held);
  }
}

/// Adds what `operand` follows to the expression `total` of `trace`.
constexpr int with_operand(Trace& trace, int total, const Ref& operand) {
  if (operand.id == absent || (trace.owners > 0 && !same(&trace, operand.trace))) return total;
  AliasName followed = operand.name;
  if (operand.is_computed) {
    followed = {&operand.trace->aliases, operand.expression};
  } else if (followed.id > 0) {
    followed.id = followed.book->add_view(followed.id, Region{}, {});
  }
  return followed.id == 0 ? total : trace.aliases.add_expression({&trace.aliases, total}, followed);
}

template <Traceable X> constexpr void add_operand([[maybe_unused]] Ref& result, [[maybe_unused]] const X& operand) {
  if constexpr (rank_of<X> > 0) result.expression = with_operand(*result.trace, result.expression, operand.ref());
}

/// `result`, as what Eigen would compute from these operands only when it is read.
template <class Result, Traceable... X>
constexpr Result lazy(const Result& result, [[maybe_unused]] const X&... operands) {
  if constexpr (!std::is_same_v<Result, Expr<ElementOf<Result>, StaticShapeOf<Result>>> || rank_of<Result> == 0 ||
                kind_of<Result> == Kind::tensor) {
    return result;
  } else {
    return Result(result.ref().detached(), [&](Ref& made) {
      made.is_computed = true;
      (add_operand(made, operands), ...);
    });
  }
}

}  // namespace constgrad::detail

/// `call`, which is a `lazy` expression of the operands that follow. A scalar costs no further step.
#define CONSTGRAD_RETURN_LAZY(call, ...)                             \
  if constexpr (::constgrad::detail::rank_of<decltype(call)> == 0) { \
    return call;                                                     \
  } else {                                                           \
    return ::constgrad::detail::lazy(call, __VA_ARGS__);             \
  }
