// A branch that runs only one of its two functions.
#pragma once
#include <constgrad/control/body.hpp>

namespace constgrad {
namespace detail {

/// Operands: the predicate, and the arguments of either body.
template <StaticProgram Then, StaticProgram Else> struct Cond : BodyOp {
  static constexpr std::string_view name = "Cond";
  static constexpr int results = Then::program.output_count;
  static constexpr bool holds_norm_slope = count_norm_slopes(Then::program) + count_norm_slopes(Else::program) > 0;
  template <template <class> class Map> using WithBodies = Cond<Map<Then>, Map<Else>>;

  template <class... X> CONSTGRAD_INLINE static constexpr void eval(Workspace& workspace, X&... x) {
    choose(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<results>{},
           Count<int{sizeof...(X)} - results - 1>{});
  }

 private:
  template <class All, int... R, int... A>
  CONSTGRAD_INLINE static constexpr void choose(Workspace& workspace, const All& all, Ints<R...> /*results*/,
                                                Ints<A...> /*arguments*/) {
    using boost::hana::at_c;
    const auto sinks = tuple_of(Sink<std::remove_reference_t<decltype(*at_c<R>(all))>, true>(*at_c<R>(all))...);
    const auto sources = tuple_of(body_source(*at_c<results + 1 + A>(all))...);
    if (*at_c<results>(all)) {
      run_body<Then>(workspace, sinks, sources);
    } else {
      run_body<Else>(workspace, sinks, sources);
    }
  }
};

template <StaticProgram Then, StaticProgram Else>
constexpr List<int> record_cond(Trace& trace, int predicate, const List<int>& arguments) {
  if constexpr (Then::program.output_count == 0) {
    return {};
  } else {
    List<List<int>> extents = output_extents(trace, Then::program, arguments.data);
    const List<List<int>> others = output_extents(trace, Else::program, arguments.data);
    for (int k = 0; k < extents.size; ++k)
      for (int axis = 0; axis < extents[k].size; ++axis)
        if (extents[k][axis] != others[k][axis])
          extents[k][axis] = trace.emit<op::Where>(predicate, extents[k][axis], others[k][axis]);
    return record_with_body(trace, op_info<Cond<Then, Else>>, Then::program, prepended(predicate, arguments), extents);
  }
}

/// The derivative of one branch. Its arguments are the branch's, and then the seeds.
template <Mode M, StaticProgram Body, class Asked> struct BranchDerivative {
  static constexpr int arguments = argument_count(Body::program), outputs = Body::program.output_count;
  static constexpr bool varied(int k) { return Asked::inputs[k + 1]; }
  static constexpr bool wanted(int k) { return Asked::results[k]; }
  using Arguments = FlagsFrom<arguments, &varied>;
  using Outputs = FlagsFrom<outputs, &wanted>;
  using D = ActivityAnalysis<M, Body, Arguments, Outputs>;

  static constexpr void make(Trace& trace) {
    constexpr bool reverse = M == Mode::reverse;
    Parameters next{trace, Body::program};
    List<int> in;
    next.take(0, arguments, in);
    List<Differential> seeds(reverse ? outputs : arguments);
    for (int k = 0; k < seeds.size; ++k)
      if (reverse ? wanted(k) : varied(k)) seeds[k] = {reverse ? next.like_output(k) : next.like_argument(k), true};
    Sweep sweep(trace, D::derivation, in.data);
    if constexpr (reverse) {
      const List<Differential> flows = sweep.reverse(seeds, arguments);
      for (int k = 0; k < arguments; ++k)
        if (varied(k)) trace.outputs.push(or_zeros(trace, flows[k], in[k]));
    } else {
      const List<Differential> flows = sweep.forward(seeds);
      for (int k = 0; k < outputs; ++k)
        if (wanted(k)) trace.outputs.push(or_zeros(trace, flows[k], sweep.output(k)));
    }
  }
};

template <class F, class Result> struct ResultAs : BuiltIn {
  constexpr auto operator()(const auto&... in) const { return assigned_tree<Result>(call_traced<F>(in...)); }
};

struct CondName {
  static constexpr std::string_view name = "cond";
};

template <class F, class G> struct Branching : BuiltIn {
  template <class P, class... A> constexpr auto operator()(const P& predicate, const A&... arguments) const {
    using Diagnostic = typename FirstOf<TraceDiagnostic<F, A...>, TraceDiagnostic<G, A...>>::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return refuse<Diagnostic>();
    } else if constexpr (rank_of<P> != 0) {
      return refuse<ShapeMisfit<CondName, StaticShapeOf<P>>>();
    } else if constexpr (!std::is_same_v<ElementOf<P>, bool>) {
      return (*this)(predicate != 0, arguments...);
    } else {
      using Other = typename Traced<G, A...>::Result;
      using Result = typename Widest<typename Traced<F, A...>::Result, Other, true>::type;
      if constexpr (!std::is_void_v<SeedDiagnostic<CondName, Other, Result>>) {
        return refuse<SeedDiagnostic<CondName, Other, Result>>();
      } else {
        InsertionPoint point;
        consider_trees(point, predicate, arguments...);
        const int chosen = node_at<bool>(point, predicate);
        return converted_tree<Result>(
            point,
            record_cond<BodyOf<ProgramOf<ResultAs<F, Result>, A...>>, BodyOf<ProgramOf<ResultAs<G, Result>, A...>>>(
                point.trace(), chosen, leaf_nodes(point, arguments...)));
      }
    }
  }
};

}  // namespace detail

template <class Then, class Else> struct Gradient<detail::Cond<Then, Else>> {
  template <detail::Mode M, class Asked>
  using Diagnostic =
      typename detail::FirstOf<typename detail::BranchDerivative<M, Then, Asked>::D::template Diagnostic<>,
                               typename detail::BranchDerivative<M, Else, Asked>::D::template Diagnostic<>>::type;

  template <class Asked, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, auto predicate, X... x) {
    using D = detail::BranchDerivative<detail::Mode::reverse, Then, Asked>;
    detail::InsertionPoint point;
    const detail::List<int> ids = derive<detail::Mode::reverse, Asked>(point, g, Asked::results, predicate, x...);
    return std::tuple_cat(std::tuple{zero}, detail::flagged_entries<typename D::Arguments, X...>(point, ids));
  }

  template <class Asked, class Z>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, auto predicate, auto... x) {
    using D = detail::BranchDerivative<detail::Mode::forward, Then, Asked>;
    detail::InsertionPoint point;
    const detail::List<int> ids = derive<detail::Mode::forward, Asked>(point, t, Asked::inputs, predicate, x...);
    return [&]<class... R>(detail::Types<R...>) {
      return detail::flagged_entries<typename D::Outputs, R...>(point, ids);
    }(detail::Leaves<Z>{});
  }

 private:
  template <detail::Mode M, class Asked>
  static constexpr detail::List<int> derive(detail::InsertionPoint& point, const auto& seeds, const bool* used,
                                            const auto& predicate, const auto&... x) {
    detail::consider_trees(point, seeds, predicate, x...);
    detail::List<int> operands = detail::leaf_nodes(point, x...);
    for (const int seed : detail::leaf_nodes(point, seeds))
      if (*used++) operands.push(seed);
    return detail::record_cond<detail::BuiltProgram<detail::BranchDerivative<M, Then, Asked>>,
                               detail::BuiltProgram<detail::BranchDerivative<M, Else, Asked>>>(
        point.trace(), detail::node_at<bool>(point, predicate), operands);
  }
};

/// `f(args...)` if `predicate` holds, and otherwise `g(args...)`. The other one does not run.
template <Value P, Transformable F, Transformable G, class... Args>
constexpr auto cond(const P& predicate, const F& /*f*/, const G& /*g*/, const Args&... args) {
  return detail::Transformed<detail::Branching<detail::FunctionIn<F>, detail::FunctionIn<G>>>{}(predicate, args...);
}

}  // namespace constgrad
