// The op that `vmap` records. Its derivatives are batches too.
#pragma once
#include <algorithm>
#include <constgrad/control/scan_op.hpp>

namespace constgrad {
namespace detail {

/// Operands: the count, the sequences, and the shared values. The first Summed of the body's outputs are added up over
/// the batch, and the others are stacked. The batching pass replaces it wherever it can, and otherwise it is a loop.
template <StaticProgram Body, int Sequences, int Summed> struct Batch : BodyOp {
  static constexpr std::string_view name = "Batch";
  static constexpr Role role = Role::batch;
  static constexpr int results = Body::program.output_count, sequences = Sequences, summed = Summed;
  static constexpr Program body() { return Optimised<Body, Passes{}>::program; }
  static constexpr bool holds_norm_slope = count_norm_slopes(Body::program) > 0;
  template <template <class> class Map> using WithBodies = Batch<Map<Body>, Sequences, Summed>;

  template <class... X> CONSTGRAD_DEVICE static void eval(Workspace& workspace, X&... x) {
    loop(workspace, boost::hana::basic_tuple<X*...>{&x...}, Count<Summed>{}, Count<results - Summed>{},
         Count<int{sizeof...(X)} - results>{});
  }

 private:
  /// The body, with the sums so far as a loop's state.
  struct Adding {
    static constexpr void make(Trace& trace) {
      Parameters next{trace, Body::program};
      List<int> totals, in;
      for (int k = 0; k < Summed; ++k) totals.push(next.like_output(k));
      next.take(0, argument_count(Body::program), in);
      trace.outputs = trace.call(Body::program, in.data);
      for (int k = 0; k < Summed; ++k) trace.outputs[k] = trace.emit<op::Add>(totals[k], trace.outputs[k]);
    }
  };

  template <class Z> CONSTGRAD_DEVICE static Z cleared(Z z) {
    if constexpr (Scalar<Z>) {
      return Z(0);
    } else {
      return std::fill_n(z.data, z.size(), typename Z::Scalar(0)), z;
    }
  }

  template <class All, int... S, int... Y, int First, int... X>
  CONSTGRAD_DEVICE static void loop(Workspace& workspace, const All& all, Ints<S...> /*sums*/, Ints<Y...> /*stacks*/,
                                    Ints<First, X...> /*operands*/) {
    using boost::hana::at_c;
    [&](auto... start) {
      Scan<BuiltProgram<Adding>, Summed, Sequences, false>::eval(workspace, *at_c<S>(all)..., *at_c<Summed + Y>(all)...,
                                                                 *at_c<results>(all), start...,
                                                                 *at_c<results + X>(all)...);
    }(cleared(*at_c<S>(all))...);
  }
};

template <StaticProgram Body, int Sequences, int Summed>
constexpr List<int> record_batch(Trace& trace, int count, const List<int>& operands) {
  if constexpr (Body::program.output_count == 0) {
    return {};
  } else {
    List<List<int>> extents = step_extents(trace, Body::program, operands, 0, Sequences);
    for (int k = Summed; k < extents.size; ++k) extents[k] = prepended(count, extents[k]);
    return record_with_body(trace, op_info<Batch<Body, Sequences, Summed>>, Body::program, prepended(count, operands),
                            extents);
  }
}

/// The bodies of a Batch's derivatives. What was shared gets a sum, and the cotangent of a sum is shared.
template <StaticProgram Body, int Sequences, int Summed, class Asked> struct BatchDerivative {
  using Steps = ScanDerivative<Body, 0, Sequences, Asked>;
  static constexpr int arguments = Steps::arguments, outputs = Steps::outputs;
  static constexpr int wanted_sums = Steps::count(0, Summed, &Steps::wanted);

  /// Sequences: the entries, and the stacks' cotangents. Shared: the shared values, and the sums' cotangents.
  struct Pull {
    static constexpr void make(Trace& trace) {
      Parameters next{trace, Body::program};
      List<Differential> seeds(outputs);
      List<int> in;
      const auto take_seeds = [&](int first, int last) {
        for (int k = first; k < last; ++k)
          if (Steps::wanted(k)) seeds[k] = {next.like_output(k), true};
      };
      next.take(0, Sequences, in), take_seeds(Summed, outputs);
      next.take(Sequences, arguments, in), take_seeds(0, Summed);
      const List<Differential> flows =
          Sweep(trace, Steps::template InMode<Mode::reverse>::derivation, in.data).reverse(seeds, arguments);
      for (int i = 0, k = 0; i < arguments; ++i)
        if (k = (i + Sequences) % arguments; Steps::varied(k)) trace.outputs.push(or_zeros(trace, flows[k], in[k]));
    }
  };
};

}  // namespace detail

template <class Body, int Sequences, int Summed> struct Gradient<detail::Batch<Body, Sequences, Summed>> {
  template <class Asked> using Parts = detail::BatchDerivative<Body, Sequences, Summed, Asked>;
  template <detail::Mode M, class Asked>
  using Diagnostic = typename Parts<Asked>::Steps::template InMode<M>::template Diagnostic<>;

  template <class Asked, class N, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, N n, X... x) {
    using D = typename Parts<Asked>::Steps;
    detail::InsertionPoint point;
    detail::consider_trees(point, g, n, x...);
    const detail::List<int> in = detail::leaf_nodes(point, x...), cotangents = detail::leaf_nodes(point, g);
    detail::List<int> operands, ids;
    const auto append = [&](int first, int last, int first_seed, int last_seed) {
      for (int k = first; k < last; ++k) operands.push(in[k]);
      for (int k = first_seed; k < last_seed; ++k)
        if (D::wanted(k)) operands.push(cotangents[k]);
    };
    append(0, Sequences, Summed, D::outputs), append(Sequences, D::arguments, 0, Summed);
    const detail::List<int> out =
        detail::record_batch<detail::BuiltProgram<typename Parts<Asked>::Pull>,
                             Sequences + D::wanted_outputs - Parts<Asked>::wanted_sums, D::varied_constants>(
            point.trace(), detail::node_at<Index>(point, n), operands);
    for (int k = 0; k < out.size; ++k) ids.push(out[(k + D::varied_constants) % out.size]);
    return std::tuple_cat(std::tuple{zero}, detail::flagged_entries<typename D::Arguments, X...>(point, ids));
  }

  template <class Asked, class Z, class N, class... X>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, N n, X... x) {
    using D = typename Parts<Asked>::Steps;
    detail::InsertionPoint point;
    detail::consider_trees(point, t, n, x...);
    const detail::List<int> ids = detail::record_batch<detail::BuiltProgram<typename D::Push>,
                                                       Sequences + D::varied_sequences, Parts<Asked>::wanted_sums>(
        point.trace(), detail::node_at<Index>(point, n),
        D::push_operands(detail::leaf_nodes(point, x...), detail::leaf_nodes(point, t)));
    return D::template tangents<Z>(point, ids);
  }
};

}  // namespace constgrad
