// Running a function on handles, to get its Program.
#pragma once
#include <bit>
#include <constgrad/compile/diagnostic.hpp>
#include <constgrad/compile/replay.hpp>
#include <constgrad/ops/join.hpp>
#include <constgrad/ops/members.hpp>
#include <constgrad/trace/structs.hpp>
#ifdef CONSTGRAD_VERIFY
#include <constgrad/ir/verify.hpp>
#endif

namespace constgrad::detail {

struct Empty {};
template <class F> struct EmptyBytes {
  Empty bytes[sizeof(F)];
};

/// A closure that captures stateless lambdas has no default constructor. The cast is constant only if it holds no data.
template <class F> constexpr F stateless() {
  if constexpr (std::is_empty_v<F> && std::is_default_constructible_v<F>) {
    return F{};
  } else {
    return std::bit_cast<F>(EmptyBytes<F>{});
  }
}

template <class F>
concept Stateless =
    std::is_class_v<F> &&
    ((std::is_empty_v<F> && std::is_default_constructible_v<F>) ||
     (std::is_trivially_copyable_v<F> && requires { typename std::bool_constant<(stateless<F>(), true)>; }));

/// The library's own functions derive from this. Their results keep their structure exactly.
struct BuiltIn {};

template <class T> inline constexpr bool is_scalar_array = false;
template <Traceable H, std::size_t N>
inline constexpr bool is_scalar_array<std::array<H, N>> = N > 0 && rank_of<H> == 0;

/// A user's result with its numbers as handles, and its arrays of scalars as columns.
template <class T> constexpr auto returned(const T& result) {
  if constexpr (is_scalar_array<T>) {
    return TupleLike::unpack(result, [](const auto&... entry) { return constgrad::vector(entry...); });
  } else if constexpr (IsBranch<T>) {
    return map_children(result, [](const auto& child) { return returned(child); });
  } else if constexpr (Traceable<T> && !OneNode<T>) {
    return lift(result);
  } else {
    return result;
  }
}

/// A new argument of `trace` for each leaf of the tree T.
template <class T> constexpr T argument_tree(Trace& trace, int& position) {
  return make_tree<T>([&]<class H>(std::type_identity<H>) {
    return H(
        Ref(&trace, trace.argument(position++, stored(dtype_of<ElementOf<H>>), StaticShapeOf<H>::extents, rank_of<H>)));
  });
}

template <class F, class... In> struct Tracer {
  static constexpr auto call(In... in) {
    if constexpr (std::is_base_of_v<BuiltIn, F>) {
      return F{}(in...);
    } else {
      return returned(stateless<F>()(in...));
    }
  }
  using Result = decltype(call(std::declval<In>()...));

  static constexpr void record(Trace& trace) {
    [[maybe_unused]] int position = 0;
    const boost::hana::basic_tuple<In...> arguments{argument_tree<In>(trace, position)...};
    const Result result = boost::hana::unpack(arguments, &call);
    InsertionPoint point(trace);
    trace.outputs = leaf_nodes(point, result);
  }

  template <ProgramSizes Sizes> static constexpr auto run() {
    Trace trace;
    record(trace);
    if (!trace.has_closures) return trace.store<Sizes>(trace.first_fault());
    return store_draft<Sizes>(trace);
  }

  /// If it differs from the draft's, a body has changed what it captured.
  static constexpr std::uint64_t fingerprint_without_bodies() {
    Trace trace;
    trace.skips_bodies = true;
    record(trace);
    return fingerprint(trace);
  }
};

struct Measurement {
  ProgramSizes room;  ///< that the Program fits in
  bool too_large;
  TraceFault fault;
  bool is_draft;
};

/// Even nvcc's holds most rules.
inline constexpr ProgramSizes first_trace_room = first_room({48, 128, 8});

constexpr Measurement measurement(const auto& stored) {
  const ProgramSizes needed = stored.sizes(), first = first_trace_room;
  const bool fits = needed[0] <= first[0] && needed[1] <= first[1] && needed[2] <= first[2];
  return {fits ? first : needed, stored.weight > node_limit, stored.fault, stored.draft.is_one};
}

template <Measurement M> struct Measured {
  static constexpr ProgramSizes sizes = M.room;
  static constexpr bool too_large = M.too_large;
  static constexpr TraceFault fault = M.fault;
  static constexpr bool is_draft = M.is_draft;
};

// A function that is not constant fails in `measure` quietly, where calling it would give three errors and none of
// ours. That attempt is also the trace that is kept, if it fits.
#if defined(__clang__) && !defined(CONSTGRAD_SHOW_NOT_CONSTEXPR)
template <class T, ProgramSizes Sizes> constexpr StoredProgram<Sizes> run_while_compiling() {
  if (std::is_constant_evaluated()) return T::template run<Sizes>();
  return {};  // the user's function must not run at start-up
}
// A reference is a constant if its initialiser is one, and is no error otherwise.
template <class T, ProgramSizes Sizes> inline const StoredProgram<Sizes>& kept_trace = run_while_compiling<T, Sizes>();
template <class T> auto measure(int) -> Measured<measurement(kept_trace<T, first_trace_room>)>;
#else
// GCC remembers the result of a constant call.
template <class T, ProgramSizes Sizes> inline constexpr const auto& kept_trace = result_of_task<T, Sizes>;
template <class T> auto measure(int) -> Measured<measurement(T::template run<first_trace_room>())>;
#endif
template <class T> auto measure(long) -> Empty;

/// The Program of F on handles of the types In. `TraceDiagnostic` must be void.
template <class F, class... In> struct Traced {
  using Result = typename Tracer<F, In...>::Result;
#ifdef CONSTGRAD_SHOW_NOT_CONSTEXPR
  using Measure = Measured<measurement(result_of_task<Tracer<F, In...>, first_trace_room>)>;
#else
  using Measure = decltype(measure<Tracer<F, In...>>(0));
#endif
};

template <class F, class... In> struct ProgramOf {
  using Result = typename Traced<F, In...>::Result;
  static constexpr Program program = kept_trace<Tracer<F, In...>, Traced<F, In...>::Measure::sizes>.view();

#ifdef CONSTGRAD_VERIFY
  static_assert(!verify(program), "constgrad: tracing left a Program that breaks an invariant of ir/verify.hpp.");
#endif
};

template <class F, class... In> struct DraftOf {
  static constexpr const auto& stored = kept_trace<Tracer<F, In...>, Traced<F, In...>::Measure::sizes>;
  static constexpr Program program = stored.view();
};

/// F, with ops in place of the placeholders of its draft.
template <class F> struct Replayed : BuiltIn {
  template <class... In> constexpr auto operator()(const In&... in) const {
    using Source = DraftOf<F, In...>;
    InsertionPoint(in...).trace().has_transpose = Source::stored.draft.has_transpose;
    return Replay<Source, 0>::template call<typename Traced<F, In...>::Result>(in...);
  }
};

template <class F, class... In>
  requires(Traced<F, In...>::Measure::is_draft)
struct ProgramOf<F, In...> : ProgramOf<Replayed<F>, In...> {};

/// What the types alone say against calling F on these handles.
template <class F, class... In> constexpr auto diagnose_call() {
  if constexpr (!std::is_base_of_v<BuiltIn, F> && (has_opaque_struct<In> || ...)) {
    return Diagnosed<OpaqueArgument<In...>>{};
  } else if constexpr (!std::is_class_v<F> || !std::is_invocable_v<F, In&...>) {
    return Diagnosed<NotGeneric<F, In...>>{};
  } else if constexpr (std::is_void_v<std::invoke_result_t<F, In&...>>) {
    return Diagnosed<ReturnsNothing<F>>{};
  } else if constexpr (!all_traceable(Leaves<std::remove_cvref_t<std::invoke_result_t<F, In&...>>>{})) {
    return Diagnosed<UnsupportedValue<std::invoke_result_t<F, In&...>>>{};
  } else {
    return Diagnosed<>{};
  }
}

template <class F, class... In> constexpr auto diagnose_trace() {
  if constexpr (any_refused(Leaves<In...>{})) {
    return Diagnosed<AlreadyRefused>{};
  } else if constexpr (std::is_class_v<F> && !Stateless<F>) {
    return Diagnosed<Captures<F>>{};
  } else if constexpr (!std::is_void_v<typename decltype(diagnose_call<F, In...>())::type>) {
    return diagnose_call<F, In...>();
  } else if constexpr (any_refused(Leaves<typename Tracer<F, In...>::Result>{})) {
    return Diagnosed<AlreadyRefused>{};
  } else if constexpr (std::is_same_v<typename Traced<F, In...>::Measure, Empty>) {
    return Diagnosed<NotConstexpr<F>>{};
  } else if constexpr (Traced<F, In...>::Measure::fault == TraceFault::already_refused) {
    return Diagnosed<AlreadyRefused>{};
  } else if constexpr (Traced<F, In...>::Measure::fault == TraceFault::write_to_capture) {
    return Diagnosed<AssignToCapture<F>>{};
  } else if constexpr (Traced<F, In...>::Measure::fault == TraceFault::nothing_traced) {
    return Diagnosed<NothingTraced<F>>{};
  } else if constexpr (Traced<F, In...>::Measure::fault == TraceFault::write_to_constant) {
    return Diagnosed<AssignToPart<F>>{};
  } else if constexpr (Traced<F, In...>::Measure::fault == TraceFault::aliasing) {
    return Diagnosed<ViewOrCopy<F>>{};
  } else if constexpr (Traced<F, In...>::Measure::fault == TraceFault::linear_index) {
    return Diagnosed<LinearIndexByRows<F>>{};
  } else if constexpr (Traced<F, In...>::Measure::too_large) {
    return Diagnosed<TooManyNodes<F>>{};
  } else if constexpr (!Traced<F, In...>::Measure::is_draft) {
    return Diagnosed<>{};
  } else if constexpr (DraftOf<F, In...>::stored.draft.fingerprint != Tracer<F, In...>::fingerprint_without_bodies()) {
    return Diagnosed<AssignToCapture<F>>{};
  } else {
    return diagnose_trace<Replayed<F>, In...>();
  }
}

template <class F, class... In> using TraceDiagnostic = typename decltype(diagnose_trace<F, In...>())::type;

/// Calls F on trees of handles and numbers, by copying its Program. F is then traced once for each signature.
template <class F, class... A> constexpr auto call_traced(const A&... arguments) {
  using P = ProgramOf<F, Lifted<A>...>;
  InsertionPoint point(arguments...);
  const List<int> ids = leaf_nodes(point, arguments...);
  return tree_of<typename P::Result>(point, point.trace().call(P::program, ids.data));
}

}  // namespace constgrad::detail
