// The op that `vmap` records. Its derivatives are batches too.
#pragma once
#include <algorithm>
#include <constgrad/control/lane_blocks.hpp>
#include <constgrad/control/scan_rules.hpp>

namespace constgrad {
namespace detail {

/// Operands: the count, the sequences, and the shared values. The first Summed of the body's outputs are added up over
/// the batch, and the others are stacked. The batching pass replaces it wherever it can, and otherwise it is a plain
/// loop.
template <StaticProgram Body, int Sequences, int Summed> struct Batch : OpOfBodies<Body> {
  static constexpr std::string_view name = "Batch";
  static constexpr Role role = Role::batch;
  static constexpr int results = Body::program.output_count, sequences = Sequences, summed = Summed;
  using Written = Body;
  using Origin =
      std::conditional_t<std::is_void_v<typename OriginalOf<Body>::type>, Batch, typename OriginalOf<Body>::type>;
  template <class Other, int OtherSequences, int OtherSummed> using With = Batch<Other, OtherSequences, OtherSummed>;
  static constexpr Program body() { return OptimisedBody<Body>::program; }
  template <template <class> class Map> using WithBodies = Batch<Map<Body>, Sequences, Summed>;

  /// The body, with the sums so far as a loop's carries.
  struct Adding {
    static constexpr void make(Builder& builder) {
      BodyArguments next{builder, Body::program};
      List<int> totals;
      for (int k = 0; k < Summed; ++k) totals.push(next.like_output(k));
      builder.outputs = builder.call(Body::program, next.for_all_arguments().data);
      const GradientScope scope(builder);
      for (int k = 0; k < Summed; ++k) builder.outputs[k] = builder.emit<op::Add>(totals[k], builder.outputs[k]);
    }
  };
  /// The same op, with the sums to start from as its first operands after the count.
  template <class Maker = Adding>
  using AsLoop = Scan<typename BodyUnder<BuiltProgram<Maker>, passes_of<Body>>::type, Summed, Sequences, false>;
  template <Index Width> using Blocks = BatchInLanes<Body, Sequences, Summed, Width>;
  static constexpr Passes passes = passes_of<Body>;

  /// Records it as that loop, from zeros. Returns the results.
  template <class Maker = Adding>
  static constexpr List<int> record_as_loop(Builder& builder, const List<int>& operands) {
    const List<int> arguments = operands.slice(1, operands.size);
    List<List<int>> extents = step_extents(builder, Body::program, arguments, 0, Sequences);
    List<int> given{operands[0]};
    for (int k = 0; k < Summed; ++k)
      given.push(builder.filled(0, Body::program.nodes[Body::program.outputs[k]].dtype, extents[k]));
    for (int k = Summed; k < results; ++k) extents[k] = prepended(operands[0], extents[k]);
    given.append(arguments);
    return record_with_body(builder, op_info<AsLoop<Maker>>, Body::program, given, extents);
  }

  template <class... X> CONSTGRAD_DEVICE static void eval(Workspace& workspace, X&... x) {
    loop(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<Summed>{}, Count<results - Summed>{},
         Count<int{sizeof...(X)} - results>{});
  }

 private:
  template <class Z> CONSTGRAD_DEVICE static Z cleared(Z z) {
    if constexpr (Scalar<Z>) {
      return Z(0);
    } else {
      std::fill_n(z.data, z.size(), typename Z::Scalar(0));
      return z;
    }
  }

  template <class All, int... S, int... Y, int First, int... X>
  CONSTGRAD_DEVICE static void loop(Workspace& workspace, const All& all, Ints<S...> /*sums*/, Ints<Y...> /*stacks*/,
                                    Ints<First, X...> /*operands*/) {
    using boost::hana::at_c;
    [&](auto... start) {
      AsLoop<>::eval(workspace, *at_c<S>(all)..., *at_c<Summed + Y>(all)..., *at_c<results>(all), start...,
                     *at_c<results + X>(all)...);
    }(cleared(*at_c<S>(all))...);
  }
};

template <StaticProgram Body, int Sequences, int Summed>
constexpr List<int> record_batch(Builder& builder, int count, const List<int>& operands) {
  if constexpr (Body::program.output_count == 0) {
    return {};
  } else {
    List<List<int>> extents = step_extents(builder, Body::program, operands, 0, Sequences);
    for (int k = Summed; k < extents.size; ++k) extents[k] = prepended(count, extents[k]);
    return record_with_body(builder, op_info<Batch<Body, Sequences, Summed>>, Body::program, prepended(count, operands),
                            extents);
  }
}

/// The Original of a batch's derivative. A body with no loop is inlined, and then shares its work in any case.
template <StaticProgram Body, int Sequences, int Summed>
using BatchOfLoops = std::conditional_t<has_inner_bodies<Body>, Batch<Body, Sequences, Summed>, void>;

/// What was shared gets a sum, and the cotangent of a sum is shared.
template <StaticProgram Body, int Sequences, int Summed, class Asked> struct BatchVjp {
  using Active = BodyActivity<Body, 0, Asked>;
  using Original = BatchOfLoops<Body, Sequences, Summed>;
  static constexpr int summed = Active::varied(Sequences, Active::argument_count).size;

  static constexpr BodySignature signature() {
    constexpr int end = Active::argument_count;
    BodySignature batch;
    batch.sequences.add_primals(0, Sequences).add(Port::cotangent, Active::wanted(Summed, Active::output_count));
    batch.constants.add_primals(Sequences, end).add(Port::cotangent, Active::wanted(0, Summed));
    batch.derivatives = Active::varied(Sequences, end);
    batch.derivatives.append(Active::varied(0, Sequences));
    return batch;
  }
};

/// That of a loop with no carry. The tangent of a sum is a sum.
template <StaticProgram Body, int Sequences, int Summed, class Asked>
struct BatchJvp : ScanJvp<Body, 0, Sequences, Asked> {
  using Original = BatchOfLoops<Body, Sequences, Summed>;
  static constexpr int summed = BodyActivity<Body, 0, Asked>::wanted(0, Summed).size;
};

/// Records the batch of a BatchJvp, and returns the tangents.
template <class Derivative>
constexpr List<int> record_batch_jvp(Builder& builder, int count, const List<int>& primals, const List<int>& seeds) {
  constexpr int sequences = Derivative::signature().sequences.size;
  const BodySignature signature = Derivative::signature();
  const List<int> operands = signature.operands(builder, primals, seeds);
  return signature.sorted_derivatives(
      builder,
      record_batch<DerivativeBody<Mode::forward, Derivative>, sequences, Derivative::summed>(builder, count, operands));
}

/// The same for a BatchVjp. Only within a loop does it pay to keep residuals.
template <StaticProgram Body, int Sequences, class Derivative>
constexpr List<int> record_batch_vjp(Builder& builder, int count, const List<int>& primals, const List<int>& seeds) {
  const BodySignature signature = Derivative::signature();
  const List<int> operands = signature.operands(builder, primals, seeds);
  if constexpr (is_within_loop<Body>) {
    using Passes = TwoPasses<Body, 0, Sequences, Derivative>;
    const List<int> stacks =
        record_batch<BuiltProgram<typename Passes::template Forward<void>>, Sequences, 0>(builder, count, primals);
    return signature.sorted_derivatives(
        builder, record_batch<typename Passes::Backward, Passes::counts.sequences, Derivative::summed>(
                     builder, count, Passes::backward_operands(builder, operands, stacks)));
  } else {
    constexpr int sequences = Derivative::signature().sequences.size;
    return signature.sorted_derivatives(
        builder, record_batch<DerivativeBody<Mode::reverse, Derivative>, sequences, Derivative::summed>(builder, count,
                                                                                                        operands));
  }
}

}  // namespace detail

template <class Body, int Sequences, int Summed> struct Gradient<detail::Batch<Body, Sequences, Summed>> {
  template <detail::Mode M, class Asked>
  using Diagnostic = typename detail::BodyActivity<Body, 0, Asked>::template Diagnostic<M>;

  template <class Asked, class N, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using Derivative = BatchVjp<Body, Sequences, Summed, Asked>;
    InsertionPoint point(g, n, x...);
    const List<int> cotangents = record_batch_vjp<Body, Sequences, Derivative>(
        point.trace(), node_at<Index>(point, n), leaf_nodes(point, x...), leaf_nodes(point, g));
    return vjp_result<typename Derivative::Active, X...>(point, cotangents);
  }

  template <class Asked, class Z, class N, class... X>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using Derivative = BatchJvp<Body, Sequences, Summed, Asked>;
    InsertionPoint point(t, n, x...);
    const List<int> tangents = record_batch_jvp<Derivative>(point.trace(), node_at<Index>(point, n),
                                                            leaf_nodes(point, x...), argument_tangents(point, t));
    return jvp_result<typename Derivative::Active, Z>(point, tangents);
  }
};

}  // namespace constgrad
