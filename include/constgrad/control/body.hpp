// What the ops with a body share. A body is a flat Program, and so are the bodies of its derivatives.
#pragma once
#include <constgrad/autodiff/differentiation.hpp>

namespace constgrad::detail {

/// Holds the Program that `Maker::make(trace)` records.
template <class Maker> struct BuiltProgram {
  struct Builder {
    template <ProgramSizes Sizes> static constexpr auto build() {
      Trace trace;
      Maker::make(trace);
      return trace.store<Sizes>();
    }
  };
  static constexpr Program program = built<Builder, sizes_to_build<Builder, first_room({96, 256, 16})>()>.view();
};

constexpr int argument_count(const Program& program) {
  int count = 0;
  for (int id = 0; id < program.size; ++id) count += program.role(id) == Role::argument ? 1 : 0;
  return count;
}

/// Declares a body's arguments in order, each like a node of another Program.
struct Parameters {
  constexpr int like(int id) { return trace.argument_like(position++, model, id); }
  constexpr int like_argument(int k) { return like(model.argument(k)); }
  constexpr int like_output(int k) { return like(model.outputs[k]); }

  /// Appends to `ids` one like each of the arguments from `first` up to `last`.
  constexpr void take(int first, int last, List<int>& ids) {
    for (int k = first; k < last; ++k) ids.push(trace.convert(like_argument(k), model.nodes[model.argument(k)].dtype));
  }

  Trace& trace;
  Program model;
  int position = 0;
};

constexpr int widened(Trace& trace, int id) { return trace.convert(id, computed(trace.dtype(id))); }

template <StaticProgram H> struct WideEdges {
  static constexpr void make(Trace& trace) {
    List<int> arguments;
    Parameters{trace, H::program}.take(0, argument_count(H::program), arguments);
    for (const int output : trace.call(H::program, arguments.data)) trace.outputs.push(widened(trace, output));
  }
};

/// The Program of H as a body.
template <StaticProgram H>
using BodyOf = std::conditional_t<Widening::applies(H::program), BuiltProgram<WideEdges<H>>, H>;

constexpr List<int> prepended(int first, const List<int>& rest) {
  List<int> all{first};
  for (const int id : rest) all.push(id);
  return all;
}

constexpr int or_zeros(Trace& trace, Differential flow, int like) {
  return flow.id >= 0 ? flow.id : trace.zeros_like(like);
}

/// The extents of a body's outputs on these arguments. Its checks are left to the body, which may never run, unless
/// an extent is read from an array.
constexpr List<List<int>> output_extents(Trace& trace, const Program& body, const int* arguments) {
  List<bool> live(body.size);
  for (int k = 0; k < body.output_count; ++k)
    for (int axis = 0; axis < body.nodes[body.outputs[k]].rank; ++axis) live[body.extent(body.outputs[k], axis)] = true;
  body.close(live.data, false);
  bool reads_arrays = false;
  for (int id = 0; id < body.size; ++id) reads_arrays = reads_arrays || (live[id] && body.nodes[id].rank > 0);
  if (reads_arrays) body.close(live.data);
  const List<int> map = trace.splice(body, arguments, live);
  List<List<int>> extents(body.output_count);
  for (int k = 0; k < body.output_count; ++k)
    for (int axis = 0; axis < body.nodes[body.outputs[k]].rank; ++axis)
      extents[k].push(map[body.extent(body.outputs[k], axis)]);
  return extents;
}

/// Records an op whose results have the dtypes of the body's outputs. Returns them.
constexpr List<int> record_with_body(Trace& trace, const OpInfo* op, const Program& body, List<int> inputs,
                                     const List<List<int>>& extents) {
  for (int& input : inputs) input = widened(trace, input);
  List<DType> dtypes;
  for (int k = 0; k < body.output_count; ++k) dtypes.push(body.nodes[body.outputs[k]].dtype);
  List<int> results(body.output_count);
  const int first = record_op(trace, op, inputs, dtypes.data, extents);
  for (int k = 0; k < results.size; ++k) results[k] = first + k;
  return results;
}

/// The node in this dtype and rank. An Eigen result with one column by type has lost that axis.
constexpr int as_leaf(Trace& trace, int id, DType dtype, int rank) {
  return trace.convert(trace.rank(id) > rank ? trace.with_shape<op::Reshape>(id, {trace.extent(id, 0)}) : id, dtype);
}

/// The tree of handles T over `ids`, each converted to its dtype.
template <class T> constexpr T converted_tree(InsertionPoint& point, const List<int>& ids) {
  int next = 0;
  return make_tree<T>([&]<class H>(std::type_identity<H>) {
    return H(point.ref(as_leaf(point.trace(), ids[next++], stored(dtype_of<ElementOf<H>>), rank_of<H>)));
  });
}

/// A rule's result: for each of the types H its node in `ids` if it is flagged, and otherwise `zero`.
template <class Mask, class... H> constexpr auto flagged_entries(InsertionPoint& point, const List<int>& ids) {
  return [&]<int... On>(Ints<On...>) {
    return converted_tree<std::tuple<std::conditional_t<On != 0, H, Zero>...>>(point, ids);
  }(Mask{});
}

/// `Ints<flag(0), …, flag(N - 1)>`, for a constant function `flag`.
template <auto Flag, int... K> auto flags_from(Ints<K...>) -> Ints<(Flag(K) ? 1 : 0)...>;
template <int N, auto Flag> using FlagsFrom = decltype(flags_from<Flag>(Count<N>{}));

/// Base of an op with a body. Whatever is checked inside it can fail.
struct BodyOp : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
  static constexpr bool has_body = true, can_fail = true, uses_workspace = true, selective = true, masks = true;
};

template <class X> CONSTGRAD_INLINE constexpr auto body_source(const X& x) {
  if constexpr (Scalar<X>) {
    return Single<X>{x};
  } else {
    return typename X::ReadOnly{x.data, x.extents, x.strides};
  }
}

/// A body whose small vectors are SIMD packs, and so must not be split.
template <class H> inline constexpr bool is_in_lanes = false;
template <class Maker>
  requires(Maker::in_lanes)
inline constexpr bool is_in_lanes<BuiltProgram<Maker>> = true;

template <StaticProgram H, class Sinks, class Sources>
CONSTGRAD_INLINE constexpr void run_body(Workspace& workspace, const Sinks& sinks, const Sources& sources) {
  run<Optimised<H, Passes{.splitting = !is_in_lanes<H>}>, true>(workspace, sinks, sources);
}

/// `given` as a tree of the type Wanted.
template <class Wanted, class Given> constexpr Wanted assigned_tree(const Given& given) {
  const auto leaves = map_leaves([](const auto& leaf) { return lift(leaf); }, given);
  InsertionPoint point;
  consider_trees(point, given);
  return [&]<class... W, int... K>(Types<W...>, Ints<K...>) {
    return tree_of<Wanted>(point, leaf_nodes(point, typename W::HandleType(boost::hana::at_c<K>(leaves))...));
  }(Leaves<Wanted>{}, Count<leaf_count<Wanted>>{});
}

/// The tree A, with each leaf in a dtype that can also hold that of the tree B, and extents that both can have.
template <class A, class B, bool LooseExtents> struct Widest {
  using type = A;
};
template <Handle A, Handle B, bool LooseExtents>
  requires(rank_of<A> == rank_of<B> && common_dtype<ElementOf<A>, ElementOf<B>>() >= 0)
struct Widest<A, B, LooseExtents> {
  template <Kind K, Index... E, Kind L, Index... F>
  static auto form(StaticShape<K, E...>, StaticShape<L, F...>)
      -> StaticShape<K, (LooseExtents && F < 0 && E >= 0 ? (K == Kind::tensor ? F : dyn) : E)...>;
  using Wide =
      Expr<TypeOf<common_dtype<ElementOf<A>, ElementOf<B>>()>, decltype(form(StaticShapeOf<A>{}, StaticShapeOf<B>{}))>;
  using type = std::conditional_t<HasMatrixEntries<A>, handles::MatrixBatch<Wide, entry_kind_of<A>>, Wide>;
};
template <IsBranch A, IsBranch B, bool LooseExtents>
  requires(Branch<A>::Children::size == Branch<B>::Children::size)
struct Widest<A, B, LooseExtents> {
  template <class... X, class... Y>
  static auto zip(Types<X...>, Types<Y...>) ->
      typename Branch<A>::template With<typename Widest<X, Y, LooseExtents>::type...>;
  using type = decltype(zip(typename Branch<A>::Children{}, typename Branch<B>::Children{}));
};

}  // namespace constgrad::detail
