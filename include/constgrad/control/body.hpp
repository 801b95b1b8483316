// What the ops with a body share: loops, batches and branches. A body is a flat Program in the op's type, whose
// arguments are the op's operands after the first. It is optimised and planned by itself.
#pragma once
#include <constgrad/autodiff/activity.hpp>
#include <constgrad/compile/invocation.hpp>
#include <constgrad/ir/built_program.hpp>
#include <constgrad/ir/in_place.hpp>

namespace constgrad::detail {

/// Declares a body's arguments in order, each like a node of another Program.
struct BodyArguments {
  constexpr int like(int id) { return builder.argument_like(position++, model, id); }
  constexpr int like_argument(int k) { return like(model.argument(k)); }
  constexpr int like_output(int k) { return like(model.outputs[k]); }

  /// A value that the model can be called on: a half arrives as a float, and is converted back.
  constexpr int for_argument(int k) { return builder.convert(like_argument(k), model.nodes[model.argument(k)].dtype); }

  constexpr List<int> for_all_arguments() {
    List<int> ids(model.argument_count());
    for (int k = 0; k < ids.size; ++k) ids[k] = for_argument(k);
    return ids;
  }

  Builder& builder;
  Program model;
  int position = 0;
};

constexpr int widened(Builder& builder, int id) { return builder.convert(id, computed(builder.dtype(id))); }

/// P, with floats in place of the halves among its arguments and outputs.
template <StaticProgram P> struct WideEdges {
  static constexpr void make(Builder& builder) {
    const List<int> arguments = BodyArguments{builder, P::program}.for_all_arguments();
    for (const int output : builder.call(P::program, arguments.data)) builder.outputs.push(widened(builder, output));
  }
};

/// P as a body.
template <StaticProgram P>
using BodyOf = std::conditional_t<Widening::applies(P::program), BuiltProgram<WideEdges<P>>, P>;

template <StaticProgram Body> struct WithMergedExtensions {
  static constexpr void make(Builder& builder) {
    const List<int> arguments = BodyArguments{builder, Body::program}.for_all_arguments();
    builder.outputs = builder.call(Rewritten<ExtensionMerging, Body>::program, arguments.data);
  }
};

/// A body as it is reversed. The forward pass of a pullback has each inner op twice, for its values and for its
/// residuals. Reversed apart, each would have a cotangent of the whole state, and every step would add those up.
template <StaticProgram Body>
using Merged = std::conditional_t<pass_applies<ExtensionMerging, Body>, BuiltProgram<WithMergedExtensions<Body>>, Body>;

/// The extents of a body's outputs on these arguments. Its checks are left to the body, which may never run, unless
/// an extent is read from an array.
constexpr List<List<int>> output_extents(Builder& builder, const Program& body, const int* arguments) {
  List<bool> live(body.size);
  for (int k = 0; k < body.output_count; ++k)
    for (int axis = 0; axis < body.nodes[body.outputs[k]].rank; ++axis) live[body.extent(body.outputs[k], axis)] = true;
  body.mark_live(live.data, Effects::ignore);
  bool reads_arrays = false;
  for (int id = 0; id < body.size; ++id) reads_arrays = reads_arrays || (live.data[id] && body.nodes[id].rank > 0);
  if (reads_arrays) body.mark_live(live.data, Effects::keep);

  const List<int> new_id = builder.inline_nodes(body, arguments, live);
  List<List<int>> extents;
  for (int k = 0; k < body.output_count; ++k) extents.push(body.mapped_extents(body.outputs[k], new_id.data));
  return extents;
}

/// Records an op whose results have the dtypes of the body's outputs. Returns them.
constexpr List<int> record_with_body(Builder& builder, const OpInfo* op, const Program& body, List<int> operands,
                                     const List<List<int>>& extents) {
  for (int& operand : operands) operand = widened(builder, operand);
  builder.note_call(body, operands.data + operands.size - body.argument_count());
  List<DType> dtypes;
  for (int k = 0; k < body.output_count; ++k) dtypes.push(body.nodes[body.outputs[k]].dtype);
  return consecutive(builder.add_results(op, operands, dtypes.data, extents), body.output_count);
}

/// The body of an op within a loop that has a large state. Any large operand may be that state, so the op's pullback
/// keeps residuals in place of it. See control/residuals.hpp.
template <class Body> struct WithinLoop;

struct MarkWithinLoop {
  static constexpr bool OpInfo::* flag = &OpInfo::runs_bodies;
  template <class Body> static auto marked(Body*) -> WithinLoop<Body>;
  template <class Body> static auto marked(WithinLoop<Body>*) -> WithinLoop<Body>;
  template <class Body> using Marked = decltype(marked(static_cast<Body*>(nullptr)));
  template <class C> static constexpr const OpInfo* op_for() {
    return op_info<typename C::Op::template WithBodies<Marked>>;
  }
};

template <StaticProgram Body>
constexpr bool has_inner_bodies = nodes_flagged(Body::program, &OpInfo::runs_bodies).size > 0;

/// Body, with each of its own ops marked.
template <StaticProgram Body> struct AroundOps {
  static constexpr Program program =
      std::conditional_t<has_inner_bodies<Body>, WithOpsSwapped<Body, MarkWithinLoop>, Body>::program;
};
template <class Body> struct WithinLoop {
  static constexpr Program program = AroundOps<Body>::program;
};

template <class Body> inline constexpr bool is_within_loop = false;
template <class Body> inline constexpr bool is_within_loop<WithinLoop<Body>> = true;

/// The op whose results are the first outputs of this body, or void. See passes/extension_merging.hpp.
template <class Body> struct OriginalOf {
  using type = void;
};
template <class Maker>
  requires requires { typename Maker::Original; }
struct OriginalOf<BuiltProgram<Maker>> {
  using type = typename Maker::Original;
};
template <class Body> struct OriginalOf<WithinLoop<Body>> : OriginalOf<Body> {};
template <class Body> struct OriginalOf<AroundOps<Body>> : OriginalOf<Body> {};

template <class Original> constexpr const OpInfo* info_or_null() {
  if constexpr (!std::is_void_v<Original>) return op_info<Original>;
  return nullptr;
}

/// Base of an op with a body. Whatever is checked inside it can fail.
struct BodyOp : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
  static constexpr bool has_body = true, runs_bodies = true, can_fail = true, uses_workspace = true, selective = true,
                        masks = true;
};

constexpr bool has_steep_op(const Program& program) {
  for (int id = 0; id < program.size; ++id)
    if (program.nodes[id].op->steep && is_steep(program, id)) return true;
  return false;
}

/// A BodyOp whose derivative passes through these bodies.
template <StaticProgram... Body> struct OpOfBodies : BodyOp {
  static constexpr bool steep = (has_steep_op(Body::program) || ...);
  static constexpr bool holds_norm_slope = ((nodes_flagged(Body::program, &OpInfo::holds_norm_slope).size > 0) || ...);
  static constexpr bool holds_kink_product =
      ((nodes_flagged(Body::program, &OpInfo::holds_kink_product).size > 0) || ...);
};

template <StaticProgram Body, class Sinks, class Sources>
CONSTGRAD_INLINE constexpr void run_body(Workspace& workspace, const Sinks& sinks, const Sources& sources) {
  run<WithMergedWhiles<OptimisedBody<Body>>, passes_of<Body>.fusion>(workspace, sinks, sources);
}

/// Gives a result the last value of its carry, which a loop kept a copy of. That of a view has the same entries.
template <class Z, class Copy>
CONSTGRAD_INLINE void write_back([[maybe_unused]] Z& z, [[maybe_unused]] const Copy& copy) {
  if constexpr (Scalar<Z>) z = copy;
}

/// Runs one step of a loop, whose first Carries outputs are its first arguments too.
template <StaticProgram Body, int Carries, StaticProgram Step = OptimisedStep<Body>, class Sources, class... Out>
CONSTGRAD_INLINE constexpr void run_step(Workspace& workspace, const Sources& sources, Out&&... out) {
  run<Step, passes_of<Body>.fusion>(workspace, step_sinks<Carries>(Count<sizeof...(Out)>{}, out...), sources);
}

}  // namespace constgrad::detail
