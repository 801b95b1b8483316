// The one loop op, behind `scan`, `repeat`, an unbatched `vmap` and a Jacobian's sweeps.
#pragma once
#include <constgrad/control/carry_rotation.hpp>
#include <constgrad/control/derivative_body.hpp>

namespace constgrad::detail {

/// Entry i along axis 0 of a view.
template <class T, Layout L, Index First, Index... E>
CONSTGRAD_INLINE constexpr decltype(auto) slice_of(const View<T, L, First, E...>& x, Index i) {
  T* const first = x.data + i * x.strides[0];
  if constexpr (sizeof...(E) == 0) {
    return *first;
  } else {
    constexpr Layout layout{L.inner > 0 ? L.inner - 1 : -1, L.dense && L.inner > 0};
    return [&]<int... Axis>(Ints<Axis...>) {
      return View<T, layout, E...>{first, {x.extents[Axis + 1]...}, {x.strides[Axis + 1]...}};
    }(Count<sizeof...(E)>{});
  }
}

/// Operands: the number of steps, the carries, the sequences, and the constants.
/// The body maps (carries, an entry of each sequence, constants) to (carries, outputs). Results: the last carries, and
/// the outputs stacked on axis 0.
template <StaticProgram Body, int Carries, int Sequences, bool Backward> struct Scan : OpOfBodies<Body> {
  static constexpr std::string_view name = "Scan";
  static constexpr Role role = Backward ? Role::backward_loop : Role::forward_loop;
  static constexpr int results = Body::program.output_count, carries = Carries, sequences = Sequences;
  static constexpr int body_size = Body::program.size;
  static constexpr const Program* loop_body = &Body::program;
  static constexpr Program body() { return Body::program; }
  static constexpr Passes passes = passes_of<Body>;
  template <template <class> class Map> using WithBodies = Scan<Map<Body>, Carries, Sequences, Backward>;
  template <class Other, int OtherCarries, int OtherSequences>
  using With = Scan<Other, OtherCarries, OtherSequences, Backward>;

  static constexpr bool extends_another = !std::is_void_v<typename OriginalOf<Body>::type>;
  static constexpr const OpInfo* extends = info_or_null<typename OriginalOf<Body>::type>();

  static constexpr bool updates_operands = Carries > 0;
  static constexpr int updated_operand(int result) { return result < Carries ? 1 + result : absent; }
  static constexpr bool accumulates(int result) { return is_running_total(Body::program, result, result); }

  template <class... X> CONSTGRAD_INLINE static void eval(Workspace& workspace, X&... x) {
    loop(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<Carries>{}, Count<results - Carries>{},
         Count<Sequences>{}, Count<int{sizeof...(X)} - results - 1 - Carries - Sequences>{});
  }

 private:
  template <class All, int... S, int... Y, int... X, int... C>
  CONSTGRAD_INLINE static void loop(Workspace& workspace, const All& all, Ints<S...> /*carries*/,
                                    Ints<Y...> /*outputs*/, Ints<X...> /*sequences*/, Ints<C...> /*constants*/) {
    using boost::hana::at_c;
    constexpr int first = results + 1;
    const Index count = *at_c<results>(all);
    (start_from<is_large_argument<Body, S>>(*at_c<S>(all), *at_c<first + S>(all)), ...);

    // No store of a step can alias these copies, so the compiler keeps them in registers. GCC does not, if
    // they are const.
    [[maybe_unused]] auto state = tuple_of(*at_c<S>(all)...);
    [[maybe_unused]] auto stacks = tuple_of(*at_c<Carries + Y>(all)...);
    [[maybe_unused]] auto inputs = tuple_of(*at_c<first + Carries + X>(all)...);
    [[maybe_unused]] auto constants = tuple_of(body_source(*at_c<first + Carries + Sequences + C>(all))...);
    using Rotation = CarryRotation<Body, decltype(state)>;
    for (Index step = 0; step < count; ++step) {
      [[maybe_unused]] const Index i = Backward ? count - 1 - step : step;
      auto sources = tuple_of(shared_source<S, is_large_argument<Body, S>>(at_c<S>(state))...,
                              body_source(slice_of(at_c<X>(inputs), i))..., at_c<C>(constants)...);
      run_step<Body, Carries, typename Rotation::Run>(workspace, sources, at_c<S>(state)...,
                                                      slice_of(at_c<Y>(stacks), i)...);
      Rotation::advance(state);
    }
    Rotation::restore(state, count);
    (write_back(*at_c<S>(all), at_c<S>(state)), ...);
  }
};

/// The first entry of a sequence, or zeros if it has none.
constexpr int first_or_zeros(Builder& builder, int sequence) {
  List<int> window = builder.extents(sequence);
  const List<int> entry = window.slice(1, window.size);
  window[0] = builder.extent_arithmetic(ExtentArithmetic::min, window[0], builder.index(1));
  List<int> operands{sequence, builder.shape_node(window)};
  operands.append(List<int>(window.size, builder.index(0)));
  const int head = builder.add(op_info<op::Slice, 0>, builder.dtype(sequence), operands, window);
  return builder.with_shape<op::Sum>(head, entry);
}

/// The extents of one step's outputs. The operands from `first` up to `last` are sequences. Untraced code is run to
/// find its extents, and so must get an entry that it can take.
constexpr List<List<int>> step_extents(Builder& builder, const Program& body, List<int> operands, int first, int last) {
  for (int k = first; k < last; ++k) {
    const List<int> extents = builder.extents(operands[k]);
    const bool is_read = body.has(Role::untraced) && builder.dtype(operands[k]) != dtype_of<bool>;
    operands[k] = is_read ? first_or_zeros(builder, operands[k])
                          : builder.filled(0, builder.dtype(operands[k]), extents.slice(1, extents.size));
  }
  return output_extents(builder, body, operands.data);
}

/// A body that is reversed from whole states, however little of them is read: a block between two checkpoints.
template <class Maker> struct Checkpointed : BuiltProgram<Maker> {};
template <class Body> inline constexpr bool is_checkpointed = false;
template <class Maker> inline constexpr bool is_checkpointed<Checkpointed<Maker>> = true;
template <class Body> inline constexpr bool is_checkpointed<WithinLoop<Body>> = is_checkpointed<Body>;

/// Whether a loop's own ops must be marked as WithinLoop.
template <StaticProgram Body, int Carries> constexpr bool needs_marks() {
  bool has_large_state = false;
  for (int k = 0; k < Carries; ++k)
    has_large_state = has_large_state ||
                      (is_large(Body::program, Body::program.argument(k)) && !is_running_total(Body::program, k, k));
  return has_large_state && has_inner_bodies<Body> && !is_checkpointed<Body> && !is_within_loop<Body>;
}

/// Records a Scan on `operands`, which leave out the number of steps. Returns its results.
template <StaticProgram Body, int Carries, int Sequences, bool Backward>
constexpr List<int> record_scan(Builder& builder, int count, const List<int>& operands) {
  if constexpr (Body::program.output_count == 0) {
    return {};
  } else {
    List<List<int>> extents = step_extents(builder, Body::program, operands, Carries, Carries + Sequences);
    for (int k = 0; k < Carries; ++k) extents[k] = builder.extents(operands[k]);
    for (int k = Carries; k < extents.size; ++k) extents[k] = prepended(count, extents[k]);
    using Marked = std::conditional_t<needs_marks<Body, Carries>(), AroundOps<Body>, Body>;
    return record_with_body(builder, op_info<Scan<Marked, Carries, Sequences, Backward>>, Body::program,
                            prepended(count, operands), extents);
  }
}

}  // namespace constgrad::detail
