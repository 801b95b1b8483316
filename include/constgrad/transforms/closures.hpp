// Closure conversion, first half: a loop, a branch or a batch whose body captures.
//
// The body runs by value on a trace of its own, and each outer node that it reads becomes one more of its arguments.
// The outer trace gets a placeholder, which compile/replay.hpp replaces. The types of the arguments and the results
// come from the op's usual code, on a stand-in for the body.
//
// C++ runs the body's side effects now, and not at each step. So they must have no effect: the body runs twice, and
// the code around it runs once more without it, and each must record the same as before.
#pragma once
#include <constgrad/compile/bound.hpp>

namespace constgrad::detail {

template <class F>
concept Closure = std::is_class_v<F> && !Stateless<F>;

/// A tree of handles of the type T, with a node from `make(trace, dtype, fixed extents, rank)` for each leaf.
template <class T> constexpr T tree_from(InsertionPoint& point, const auto& make) {
  return make_tree<T>([&]<class H>(std::type_identity<H>) {
    return H(point.ref(make(point.trace(), stored(dtype_of<ElementOf<H>>), StaticShapeOf<H>::extents, rank_of<H>)));
  });
}

constexpr int any_zeros(Builder& builder, DType dtype, const Index* fixed, int rank) {
  List<int> shape(rank);
  for (int axis = 0; axis < rank; ++axis) shape[axis] = builder.index(fixed[axis] < 0 ? 0 : fixed[axis]);
  return builder.filled(0, dtype, shape);
}

/// The closure F as a stateless function, whose last argument is what it captured. On the Signature that it was
/// recorded for, it is the Recording. On any other it is a stand-in, of which only the types count.
template <class F, class Signature = void, class Recording = void> struct Converted : BuiltIn {
  constexpr auto operator()(const auto&... all) const {
    return split_arguments<sizeof...(all) - 1>([](const auto&... parts) { return call(parts...); }, all...);
  }

 private:
  template <class... In>
  static constexpr auto call([[maybe_unused]] const std::tuple<In...>& in, [[maybe_unused]] const auto& captured) {
    using Diagnostic = typename decltype(diagnose_call<const F, In...>())::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return refuse<Diagnostic>();
    } else {
      using Result = decltype(returned(std::declval<const F&>()(std::declval<In&>()...)));
      if constexpr (any_refused(Leaves<Result>{})) {
        return Refused<F>{};
      } else if constexpr (std::is_same_v<std::tuple<In...>, Signature>) {
        return Recording::template call<Result>(in, captured);
      } else {
        InsertionPoint point;
        return tree_from<Result>(point, any_zeros);
      }
    }
  }
};

/// The placeholder for `Form::Of<Step...>` on the tuple Operands. Its bodies F take the tuple Signature.
/// Attribute: how many of its operands are not captured. Payload: the part of the draft that is its first body.
template <class Form, class Operands, class Signature, class... F> struct ClosureCall : OpaqueOp {
  static constexpr std::string_view name = "ClosureCall";
  static constexpr Role role = Role::closure_call;

  template <StaticProgram Draft, int FirstBody, class... Captured>
  static constexpr List<int> record(Trace& trace, const List<int>& operands, Types<Captured...> /*captured*/) {
    InsertionPoint point(trace);
    const auto all = tree_of<std::tuple<Operands, std::tuple<Captured...>>>(point, operands);
    const auto result = [&]<int... B>(Ints<B...>) {
      using Op = Transformed<typename Form::template Of<Converted<F, Signature, Replay<Draft, FirstBody + B>>...>>;
      return std::apply([&](const auto&... given) { return Op{}(given..., std::get<1>(all)); }, std::get<0>(all));
    }(Count<sizeof...(F)>{});
    if constexpr (any_refused(Leaves<std::remove_const_t<decltype(result)>>{})) {
      return {};
    } else {
      return leaf_nodes(point, result);
    }
  }
};

/// While it lasts, all that is done with the handles of `outer` and of the traces around it goes into a new trace.
class OpenBody {
 public:
  constexpr OpenBody(Trace& outer, const List<int>& captured, int parameters) : trace(*new Trace) {
    outer.outermost().bodies.push(&trace);
    trace.outer = &outer;
    trace.has_outer = true;
    trace.captured = captured;
    trace.parameters = parameters;
    outer.inner = &trace;
    outer.has_inner = true;
    // A handle may now be named in one trace and have its node in another, so no read may skip its check.
    ++trace.aliases.changes;
    for (Trace* around = &trace; around->has_outer;) {
      around = around->outer;
      ++around->aliases.changes;
      last_captured_.push(std::exchange(around->aliases.last_captured, around->aliases.last_name));
    }
  }
  OpenBody(const OpenBody&) = delete;
  OpenBody& operator=(const OpenBody&) = delete;

  constexpr ~OpenBody() {
    trace.outer->has_inner = false;
    Trace* around = &trace;
    for (const int name : last_captured_) {
      around = around->outer;
      around->aliases.last_captured = name;
    }
  }

  Trace& trace;

 private:
  List<int> last_captured_;
};

/// Runs `body` on a new trace inside `outer`, and returns that trace. It begins with these captures.
template <class Signature>
constexpr Trace& record_body(const auto& body, Trace& outer, const List<int>& captured, bool skips_bodies) {
  const OpenBody open(outer, captured, leaf_count<Signature>);
  open.trace.skips_bodies = skips_bodies;
  int position = 0;
  auto arguments = argument_tree<Signature>(open.trace, position);
  const auto result = returned(std::apply(body, arguments));
  InsertionPoint point(open.trace);
  open.trace.outputs = leaf_nodes(point, result);
  return open.trace;
}

/// Records the placeholder C of the bodies, in the trace `outer`, and returns its results.
template <class C, class Result, class Signature>
constexpr Result record_placeholder(Trace& outer, const auto& operands, const auto&... bodies) {
  InsertionPoint point(outer);
  List<int> inputs = leaf_nodes(point, operands), captured;
  List<Trace*> parts;
  bool is_trial = false;
  const auto record = [&](const auto& body) {
    Trace& first = record_body<Signature>(body, outer, captured, false);
    const Trace& second = record_body<Signature>(body, outer, first.captured, true);
    if (fingerprint(first) != fingerprint(second)) outer.report(TraceFault::write_to_capture);
    is_trial = is_trial || has_unspecified_output(first.view());
    captured = first.captured;
    parts.push(&first);
  };
  if (!outer.skips_bodies) (record(bodies), ...);
  outer.has_closures = true;
  if (is_trial) return tree_from<Result>(point, Unspecified<C>::add);

  // Without its bodies, the payload only has to keep it apart from the other placeholders.
  List<Trace*>& draft = outer.outermost().parts;
  const int payload = outer.skips_bodies ? outer.nodes.size : 1 + draft.size;
  draft.append(parts);
  inputs.append(captured);
  const int call = outer.add(info_of<C>, dtype_of<NoValue>, inputs, {}, payload);
  int position = 0;
  return tree_from<Result>(point, [&](Trace& trace, DType dtype, const Index* fixed, int rank) {
    List<int> shape(rank);
    for (int axis = 0; axis < rank; ++axis)
      shape[axis] = fixed[axis] >= 0
                        ? trace.index(fixed[axis])
                        : trace.add(op_info<CallExtent>, dtype_of<Index>, {call}, {}, position * max_rank + axis);
    return trace.add(op_info<CallResult>, dtype, {call}, shape, position++);
  });
}

/// Whether a leaf of the trees may depend on the arguments of another trial run than that of C.
template <class C> constexpr bool is_in_other_trial(const auto&... trees) {
  bool found = false;
  const auto search = [&]<class X>(const X& leaf) {
    if constexpr (Handle<X>) {
      if (leaf.ref().id == absent) return;
      for (const Node& node : leaf.ref().trace->nodes)
        found = found || (node.op->role == Role::unspecified && !same(node.op, op_info<Unspecified<C>>));
    }
  };
  (for_each_leaf(trees, search), ...);
  return found;
}

/// The same as `record_placeholder`, for operands that are constants, and so belong to no function's trace. A trial run
/// of the bodies finds the trace, by their results or by what their arguments meet.
template <class C, class Result, class Signature>
constexpr Result record_on_constants(const auto& operands, const auto&... bodies) {
  InsertionPoint trial;
  trial.trace().has_closures = true;
  const auto run = [&](const auto& body) {
    auto arguments = tree_from<Signature>(trial, Unspecified<C>::add);
    return returned(std::apply(body, arguments));
  };
  const std::tuple results{run(bodies)...};
  InsertionPoint found(results);
  if (found.trace().owners == 0) return record_placeholder<C, Result, Signature>(found.trace(), operands, bodies...);
  if (trial.trace().is_kept)
    return record_placeholder<C, Result, Signature>(*trial.trace().keeper, operands, bodies...);

  if (!is_in_other_trial<C>(operands, results)) {
    trial.trace().report(TraceFault::nothing_traced);
    trial.trace().owes_report = true;
  }
  return tree_from<Result>(trial, Unspecified<C>::add);
}

template <class... T> auto without_last(Types<T...> /*all*/) {
  return []<int... K>(Ints<K...>) { return Types<std::tuple<Nth<K, T...>...>>{}; }(Count<int{sizeof...(T)} - 1>{});
}
template <class T> T only_type(Types<T>);

/// No function that is compiled into the program may call this.
[[gnu::error(
    "constgrad: the function captures data, and so can be a body only inside a traced function. Pass the data "
    "as the last arguments.")]] void
capturing_body_outside_a_trace();

template <class Form, class... F, class... A>
constexpr auto call_closures(const std::tuple<const F&...>& bodies, const A&... operands) {
  using Sketch = typename Form::template Of<Converted<F>...>;
  using Result = decltype(Transformed<Sketch>{}(std::declval<Lifted<A>>()..., std::tuple<>{}));
  if constexpr (any_refused(Leaves<Result>{})) {
    return Result{};
  } else {
    using Taken = decltype(Sketch::body_arguments(std::declval<Lifted<A>>()..., std::tuple<>{}));
    using OwnParameters = decltype(only_type(without_last(Taken{})));
    using C = Call<ClosureCall<Form, std::tuple<Lifted<A>...>, OwnParameters, F...>, leaf_count<A...>>;
    if (!std::is_constant_evaluated()) capturing_body_outside_a_trace();
    const auto record = [&](const F&... body) -> Result {
      InsertionPoint given(operands...);
      if (given.trace().owners == 0)
        return record_placeholder<C, Result, OwnParameters>(given.trace(), std::tie(operands...), body...);
      return record_on_constants<C, Result, OwnParameters>(std::tie(operands...), body...);
    };
    return std::apply(record, bodies);
  }
}

/// `Form::Of<bodies...>` on the operands. That op says in `body_arguments(operands...)` what its bodies take.
template <class Form, class... F, class... A>
constexpr auto call_with_bodies([[maybe_unused]] const std::tuple<const F&...>& bodies, const A&... operands) {
  if constexpr ((Closure<F> || ...) && all_traceable(Leaves<A...>{})) {
    return call_closures<Form>(bodies, operands...);
  } else {
    return Transformed<typename Form::template Of<FunctionIn<F>...>>{}(operands...);
  }
}

}  // namespace constgrad::detail
