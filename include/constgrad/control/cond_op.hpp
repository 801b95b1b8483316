// The op that `cond` records. Its derivative is a branch between the derivatives of its two bodies.
#pragma once
#include <constgrad/control/derivative_body.hpp>

namespace constgrad {
namespace detail {

/// Operands: the predicate, and the arguments of either body.
template <StaticProgram Then, StaticProgram Else> struct Cond : BodyOp {
  static constexpr std::string_view name = "Cond";
  static constexpr int results = Then::program.output_count;
  static constexpr bool holds_norm_slope = has_norm_slope(Then::program) || has_norm_slope(Else::program);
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
constexpr List<int> record_cond(Builder& builder, int predicate, const List<int>& arguments) {
  if constexpr (Then::program.output_count == 0) {
    return {};
  } else {
    List<List<int>> extents = output_extents(builder, Then::program, arguments.data);
    const List<List<int>> others = output_extents(builder, Else::program, arguments.data);
    for (int k = 0; k < extents.size; ++k)
      for (int axis = 0; axis < extents[k].size; ++axis)
        if (extents[k][axis] != others[k][axis])
          extents[k][axis] = builder.emit<op::Where>(predicate, extents[k][axis], others[k][axis]);
    return record_with_body(builder, op_info<Cond<Then, Else>>, Then::program, prepended(predicate, arguments),
                            extents);
  }
}

/// The derivative of one branch. Its arguments are the branch's, and then the seeds.
template <Mode M, StaticProgram Body, class Asked> struct BranchDerivative {
  using Active = BodyActivity<Body, 0, Asked>;

  static constexpr BodySignature signature() {
    const List<int> varied = Active::varied(0, Active::argument_count),
                    wanted = Active::wanted(0, Active::output_count);
    BodySignature branch;
    branch.constants.add_primals(0, Active::argument_count);
    if constexpr (M == Mode::reverse) {
      branch.constants.add(Port::cotangent, wanted);
      branch.derivatives = varied;
    } else {
      branch.constants.add(Port::tangent, varied);
      branch.derivatives = wanted;
    }
    return branch;
  }
};

/// Returns the derivatives. The two branches have one signature.
template <Mode M, StaticProgram Then, StaticProgram Else, class Asked>
constexpr List<int> record_cond_derivative(Builder& builder, int predicate, const List<int>& primals,
                                           const List<int>& seeds) {
  using OfThen = BranchDerivative<M, Then, Asked>;
  using OfElse = BranchDerivative<M, Else, Asked>;
  const List<int> operands = OfThen::signature().operands(builder, primals, seeds);
  return record_cond<DerivativeBody<M, OfThen>, DerivativeBody<M, OfElse>>(builder, predicate, operands);
}

}  // namespace detail

template <class Then, class Else> struct Gradient<detail::Cond<Then, Else>> {
  template <detail::Mode M, class Asked>
  using Diagnostic =
      typename detail::FirstOf<typename detail::BodyActivity<Then, 0, Asked>::template Diagnostic<M>,
                               typename detail::BodyActivity<Else, 0, Asked>::template Diagnostic<M>>::type;

  template <class Asked, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, auto predicate, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    InsertionPoint point(g, predicate, x...);
    const List<int> cotangents = record_cond_derivative<Mode::reverse, Then, Else, Asked>(
        point.trace(), node_at<bool>(point, predicate), leaf_nodes(point, x...), leaf_nodes(point, g));
    return vjp_result<BodyActivity<Then, 0, Asked>, X...>(point, cotangents);
  }

  template <class Asked, class Z>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, auto predicate, auto... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    InsertionPoint point(t, predicate, x...);
    const List<int> tangents = record_cond_derivative<Mode::forward, Then, Else, Asked>(
        point.trace(), node_at<bool>(point, predicate), leaf_nodes(point, x...), argument_tangents(point, t));
    return jvp_result<BodyActivity<Then, 0, Asked>, Z>(point, tangents);
  }
};

}  // namespace constgrad
