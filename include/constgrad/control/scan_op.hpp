// The one loop op, behind `scan`, `repeat`, an unbatched `vmap` and run-time Jacobians. Its derivatives are loops too.
#pragma once
#include <constgrad/control/body.hpp>

namespace constgrad {
namespace detail {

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

/// Operands: the number of steps, the state, the sequences, and the constants.
/// The body maps (state, an entry of each sequence, constants) to (state, outputs). Results: the last state, and the
/// outputs stacked on axis 0.
template <StaticProgram Body, int States, int Sequences, bool Backward> struct Scan : BodyOp {
  static constexpr std::string_view name = "Scan";
  static constexpr Role role = Backward ? Role::backward_loop : Role::forward_loop;
  static constexpr int results = Body::program.output_count, states = States, sequences = Sequences;
  static constexpr int body_size = Body::program.size;
  static constexpr Program body() { return Body::program; }
  static constexpr bool holds_norm_slope = count_norm_slopes(Body::program) > 0;
  template <template <class> class Map> using WithBodies = Scan<Map<Body>, States, Sequences, Backward>;
  template <class Maker, int S, int X> using With = Scan<BuiltProgram<Maker>, S, X, Backward>;

  template <class... X> CONSTGRAD_INLINE static void eval(Workspace& workspace, X&... x) {
    loop(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<States>{}, Count<results - States>{},
         Count<Sequences>{}, Count<int{sizeof...(X)} - results - 1 - States - Sequences>{});
  }

 private:
  template <class All, int... S, int... Y, int... X, int... C>
  CONSTGRAD_INLINE static void loop(Workspace& workspace, const All& all, Ints<S...> /*states*/, Ints<Y...> /*outputs*/,
                                    Ints<X...> /*sequences*/, Ints<C...> /*constants*/) {
    using boost::hana::at_c;
    constexpr int first = results + 1;
    const Index count = *at_c<results>(all);
    (Sink<std::remove_reference_t<decltype(*at_c<S>(all))>, true>(*at_c<S>(all)).write(*at_c<first + S>(all)), ...);
    for (Index step = 0; step < count; ++step) {
      [[maybe_unused]] const Index i = Backward ? count - 1 - step : step;
      const auto sources =
          tuple_of(body_source(*at_c<S>(all))..., body_source(slice_of(*at_c<first + States + X>(all), i))...,
                   body_source(*at_c<first + States + Sequences + C>(all))...);
      // The state is both read and written, which the body treats as any other alias.
      run_step(workspace, sources, *at_c<S>(all)..., slice_of(*at_c<States + Y>(all), i)...);
    }
  }

  template <class Sources, class... Out>
  CONSTGRAD_INLINE static void run_step(Workspace& workspace, const Sources& sources, Out&&... out) {
    run_body<Body>(workspace, tuple_of(Sink<std::remove_reference_t<Out>, false>(out)...), sources);
  }
};

/// The extents of one step's outputs. The operands from `first` up to `last` are sequences.
constexpr List<List<int>> step_extents(Trace& trace, const Program& body, List<int> operands, int first, int last) {
  for (int k = first; k < last; ++k) {
    List<int> entry;
    for (int axis = 1; axis < trace.rank(operands[k]); ++axis) entry.push(trace.extent(operands[k], axis));
    operands[k] = trace.filled(0, trace.dtype(operands[k]), entry);
  }
  return output_extents(trace, body, operands.data);
}

/// Records a Scan on `operands`, which leave out the number of steps. Returns its results.
template <StaticProgram Body, int States, int Sequences, bool Backward>
constexpr List<int> record_scan(Trace& trace, int count, const List<int>& operands) {
  if constexpr (Body::program.output_count == 0) {
    return {};
  } else {
    List<List<int>> extents = step_extents(trace, Body::program, operands, States, States + Sequences);
    for (int k = 0; k < States; ++k) extents[k] = trace.extents(operands[k]);
    for (int k = States; k < extents.size; ++k) extents[k] = prepended(count, extents[k]);
    return record_with_body(trace, op_info<Scan<Body, States, Sequences, Backward>>, Body::program,
                            prepended(count, operands), extents);
  }
}

/// Flags every state that a flagged argument reaches after any number of steps.
template <StaticProgram Body, int States, class Arguments> struct Contagion {
  static constexpr bool reached(int k) {
    return Flags<Arguments>::values[k] ||
           (k < States && is_floating(Body::program.nodes[Body::program.outputs[k]].dtype) &&
            ActivityAnalysis<Mode::reverse, Body, Arguments, Ints<>>::varies(k));
  }
  using Next = FlagsFrom<Flags<Arguments>::size, &reached>;
  using type = typename std::conditional_t<std::is_same_v<Next, Arguments>, std::type_identity<Arguments>,
                                           Contagion<Body, States, Next>>::type;
};

/// The bodies of a Scan's derivatives, for what is Asked of it.
template <StaticProgram Body, int States, int Sequences, class Asked> struct ScanDerivative {
  static constexpr int arguments = argument_count(Body::program), outputs = Body::program.output_count;
  static constexpr int constants = States + Sequences;  ///< the first of them
  static constexpr int groups[4] = {0, States, constants, arguments};

  static constexpr bool given(int k) { return Asked::inputs[k + 1]; }
  using Arguments = typename Contagion<Body, States, FlagsFrom<arguments, &given>>::type;
  static constexpr bool varied(int k) { return Flags<Arguments>::values[k]; }
  /// The outputs that carry a derivative.
  static constexpr bool wanted(int k) { return k < States ? varied(k) : Asked::results[k]; }
  /// An integer state is watched too, so that a cast to it is refused.
  static constexpr bool watched(int k) {
    return wanted(k) || (k < States && !is_floating(Body::program.nodes[Body::program.outputs[k]].dtype));
  }
  template <Mode M> using InMode = ActivityAnalysis<M, Body, Arguments, FlagsFrom<outputs, &watched>>;

  static constexpr int count(int first, int last, bool (*flag)(int)) {
    int total = 0;
    for (int k = first; k < last; ++k) total += flag(k) ? 1 : 0;
    return total;
  }
  static constexpr int varied_states = count(0, States, &varied), varied_sequences = count(States, constants, &varied),
                       varied_constants = count(constants, arguments, &varied),
                       wanted_outputs = count(States, outputs, &wanted);

  /// (state, entries, constants) to (state, the state before the step).
  struct History {
    static constexpr void make(Trace& trace) {
      List<int> in;
      Parameters{trace, Body::program}.take(0, arguments, in);
      const List<int> out = trace.call(Body::program, in.data);
      for (int k = 0; k < States; ++k) trace.outputs.push(out[k]);
      for (int k = 0; k < States; ++k) trace.outputs.push(in[k]);
    }
  };

  /// State: the cotangents of the state, and the constants' so far. Sequences: the history, the entries, and the
  /// outputs' cotangents. Outputs: the entries' cotangents.
  struct Pull {
    static constexpr void make(Trace& trace) {
      Parameters next{trace, Body::program};
      List<Differential> seeds(outputs), totals(arguments);
      List<int> in;
      for (int k = 0; k < States; ++k)
        if (varied(k)) seeds[k] = {next.like_argument(k), true};
      for (int k = constants; k < arguments; ++k)
        if (varied(k)) totals[k].id = next.like_argument(k);
      next.take(0, constants, in);
      for (int k = States; k < outputs; ++k)
        if (wanted(k)) seeds[k] = {next.like_output(k), true};
      next.take(constants, arguments, in);

      const List<Differential> flows =
          Sweep(trace, InMode<Mode::reverse>::derivation, in.data).reverse(seeds, arguments);
      trace.in_gradient = true;
      for (int k = 0; k < States; ++k)
        if (varied(k)) trace.outputs.push(or_zeros(trace, flows[k], in[k]));
      for (int k = constants; k < arguments; ++k)
        if (varied(k))
          trace.outputs.push(flows[k].id < 0 ? totals[k].id : trace.emit<op::Add>(totals[k].id, flows[k].id));
      for (int k = States; k < constants; ++k)
        if (varied(k)) trace.outputs.push(or_zeros(trace, flows[k], in[k]));
    }
  };

  /// The operands of Push. The first tangent is that of the number of steps.
  static constexpr List<int> push_operands(const List<int>& in, const List<int>& given_tangents) {
    List<int> operands;
    for (int group = 0; group < 3; ++group) {
      for (int k = groups[group]; k < groups[group + 1]; ++k) operands.push(in[k]);
      for (int k = groups[group]; k < groups[group + 1]; ++k)
        if (varied(k)) operands.push(given_tangents[k + 1]);
    }
    return operands;
  }

  /// A jvp rule's result, from the tangents of the wanted outputs.
  template <class Z> static constexpr auto tangents(InsertionPoint& point, const List<int>& ids) {
    return [&]<class... R>(Types<R...>) {
      return flagged_entries<FlagsFrom<outputs, &wanted>, R...>(point, ids);
    }(Leaves<Z>{});
  }

  /// The state, the entries and the constants, each followed by their tangents. Outputs: the outputs' tangents.
  struct Push {
    static constexpr void make(Trace& trace) {
      Parameters next{trace, Body::program};
      List<Differential> seeds(arguments);
      List<int> in;
      for (int group = 0; group < 3; ++group) {
        next.take(groups[group], groups[group + 1], in);
        for (int k = groups[group]; k < groups[group + 1]; ++k)
          if (varied(k)) seeds[k] = {next.like_argument(k), true};
      }
      Sweep sweep(trace, InMode<Mode::forward>::derivation, in.data);
      const List<Differential> flows = sweep.forward(seeds);
      for (int k = 0; k < States; ++k) trace.outputs.push(sweep.output(k));
      for (int k = 0; k < outputs; ++k)
        if (wanted(k)) trace.outputs.push(or_zeros(trace, flows[k], sweep.output(k)));
    }
  };
};

}  // namespace detail

template <class Body, int States, int Sequences, bool Backward>
struct Gradient<detail::Scan<Body, States, Sequences, Backward>> {
  template <class Asked> using Parts = detail::ScanDerivative<Body, States, Sequences, Asked>;
  template <detail::Mode M, class Asked>
  using Diagnostic = typename Parts<Asked>::template InMode<M>::template Diagnostic<>;

  // The loop runs again to keep each state, and then backward through them.
  template <class Asked, class N, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using D = Parts<Asked>;
    InsertionPoint point;
    consider_trees(point, g, n, x...);
    const int count = node_at<Index>(point, n);
    const List<int> in = leaf_nodes(point, x...), cotangents = leaf_nodes(point, g);
    List<int> history, operands;
    if constexpr (States > 0)
      history = record_scan<BuiltProgram<typename D::History>, States, Sequences, Backward>(point.trace(), count, in);

    for (int k = 0; k < States; ++k)
      if (D::varied(k)) operands.push(cotangents[k]);
    for (int k = D::constants; k < D::arguments; ++k)
      if (D::varied(k)) operands.push(point.trace().zeros_like(in[k]));
    for (int k = 0; k < D::constants; ++k) operands.push(k < States ? history[States + k] : in[k]);
    for (int k = States; k < D::outputs; ++k)
      if (D::wanted(k)) operands.push(cotangents[k]);
    for (int k = D::constants; k < D::arguments; ++k) operands.push(in[k]);

    constexpr int carried = D::varied_states + D::varied_constants;
    const List<int> out =
        record_scan<BuiltProgram<typename D::Pull>, carried, D::constants + D::wanted_outputs, !Backward>(
            point.trace(), count, operands);
    List<int> ids;
    for (int k = 0; k < D::varied_states; ++k) ids.push(out[k]);
    for (int k = carried; k < out.size; ++k) ids.push(out[k]);
    for (int k = D::varied_states; k < carried; ++k) ids.push(out[k]);
    return std::tuple_cat(std::tuple{zero}, flagged_entries<typename D::Arguments, X...>(point, ids));
  }

  // Transposing the vjp would keep every state. This keeps none.
  template <class Asked, class Z, class N, class... X>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using D = Parts<Asked>;
    InsertionPoint point;
    consider_trees(point, t, n, x...);
    const List<int> operands = D::push_operands(leaf_nodes(point, x...), leaf_nodes(point, t));
    List<int> ids;
    const List<int> out =
        record_scan<BuiltProgram<typename D::Push>, States + D::varied_states, Sequences + D::varied_sequences,
                    Backward>(point.trace(), node_at<Index>(point, n), operands);
    for (int k = States; k < out.size; ++k) ids.push(out[k]);
    return D::template tangents<Z>(point, ids);
  }
};

}  // namespace constgrad
