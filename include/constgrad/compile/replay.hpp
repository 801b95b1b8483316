// Closure conversion, second half: a draft is copied into a new trace, and each placeholder becomes the op that it
// stands for. A body now has a type, so it goes the way of any other, with what it captured as its last argument.
#pragma once
#include <constgrad/compile/draft.hpp>
#include <constgrad/trace/leaves.hpp>

namespace constgrad::detail {

/// What the outputs and the checks need, but for the checks that only a trial run made.
constexpr List<bool> replayed_nodes(const Program& draft) {
  const List<bool> is_unspecified = unspecified_nodes(draft);
  List<bool> live(draft.size);
  for (int id = 0; id < draft.size; ++id) live.data[id] = draft.nodes[id].op->has_effect && !is_unspecified.data[id];
  for (int k = 0; k < draft.output_count; ++k) live[draft.outputs[k]] = true;
  draft.mark_live(live.data, Effects::ignore);
  return live;
}

constexpr List<int> replayed_calls(const Program& draft) {
  const List<bool> live = replayed_nodes(draft);
  List<int> ids;
  for (int id = 0; id < draft.size; ++id)
    if (live.data[id] && draft.role(id) == Role::closure_call) ids.push(id);
  return ids;
}

/// Records the op of one placeholder on these operands. It gives no results if that op is refused.
using CallRecorder = List<int> (*)(Trace& trace, const List<int>& operands);

/// Inlines a part of a draft, and returns its outputs. There is a recorder for each of its `replayed_calls`.
constexpr List<int> replay(Trace& trace, const Program& draft, const int* arguments, const CallRecorder* recorders) {
  const List<bool> live = replayed_nodes(draft);
  trace.note_call(draft, arguments, live);
  List<int> new_id(draft.size, absent);
  List<List<int>> results;  // by call. A call's new id is its position here
  for (int id = 0; id < draft.size; ++id) {
    if (!live.data[id]) continue;
    const Node& node = draft.nodes[id];
    const Role role = node.op->role;
    if (role == Role::closure_call) {
      List<int> operands = draft.inputs_of(id);
      for (int& operand : operands) operand = new_id[operand];
      new_id[id] = results.insert(recorders[results.size](trace, operands));
      if (results[new_id[id]].size > 0) continue;
      trace.report(TraceFault::already_refused);
      return List<int>(draft.output_count, trace.index(0));
    }
    if (node.op->category == Category::terminal && is_op<CallResult>(*node.op)) {
      new_id[id] = results[new_id[draft.input(id, 0)]][node.position()];
    } else if (node.op->category == Category::terminal && is_op<CallExtent>(*node.op)) {
      new_id[id] = trace.extent(results[new_id[draft.input(id, 0)]][node.extent_argument()], node.extent_axis());
    } else if ((role == Role::broadcast || role == Role::reshape) && node.arity == 2 &&
               trace.same_shape(new_id[draft.input(id, 0)], new_id[draft.input(id, 1)])) {
      new_id[id] = new_id[draft.input(id, 0)];  // the draft did not know that these extents are equal
    } else {
      new_id.data[id] = trace.inline_node(draft, id, new_id.data, arguments);
    }
  }
  List<int> outputs(draft.output_count);
  for (int k = 0; k < outputs.size; ++k) outputs[k] = new_id[draft.outputs[k]];
  return outputs;
}

/// The part of Draft at this Position, with the ops of its placeholders.
template <StaticProgram Draft, int Position> class Replay {
  static constexpr Program part = DraftLayout::part(Draft::program, Position);
  // Clang 16 does not destroy a temporary List inside a template argument.
  static constexpr int call_count = replayed_calls(part).size;
  static constexpr FixedList<int, call_count> calls = replayed_calls(part);

  template <int Id, int... Axis> static auto handle_for(Ints<Axis...> /*axes*/) {
    constexpr Kind kind = sizeof...(Axis) == 0 ? Kind::scalar : Kind::tensor;
    return Types<Expr<TypeOf<part.nodes[Id].dtype>, StaticShape<kind, part.fixed_extent(Id, Axis)...>>>{};
  }
  template <int Id> using HandleFor = decltype(handle_for<Id>(Count<part.nodes[Id].rank>{}));

  template <int Id, int First, int... K>
  static auto captured(Ints<K...>) -> typename Concatenated<HandleFor<part.input(Id, First + K)>...>::type;

  template <int Id> static constexpr List<int> record(Trace& trace, const List<int>& operands) {
    using C = CallAt<part.nodes[Id].op>;
    constexpr auto given = static_cast<int>(C::Attrs::values[0]);
    using Captured = decltype(captured<Id, given>(Count<part.nodes[Id].arity - given>{}));
    return C::Op::template record<Draft, part.position(Id)>(trace, operands, Captured{});
  }

 public:
  /// The part called on these trees, which has the tree of handles Result.
  template <class Result> static constexpr Result call(const auto&... in) {
    InsertionPoint point(in...);
    const List<int> arguments = leaf_nodes(point, in...);
    return [&]<int... Id>(Ints<Id...>) {
      const CallRecorder recorders[] = {&record<Id>..., nullptr};
      return tree_of<Result>(point, replay(point.trace(), part, arguments.data, recorders));
    }(IntsOf<&calls>{});
  }
};

}  // namespace constgrad::detail
