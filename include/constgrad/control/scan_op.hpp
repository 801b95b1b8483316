// The one loop op, behind `scan`, `repeat`, an unbatched `vmap` and run-time Jacobians. Its derivatives are loops too.
//
//   value:     for i:           (carry, y[i]) = body(carry, x[i], c)
//
//   jvp:       for i:           (carry, d_carry, d_y[i]) = jvp(body)(carry, x[i], c; d_carry, d_x[i], d_c)
//
//   vjp:       for i:           saved[i] = carry;  carry = body(carry, x[i], c)
//              for i backward:  (d_carry, d_x[i], more) = vjp(body)(saved[i], x[i], c; d_carry, d_y[i]);  d_c += more
#pragma once
#include <constgrad/control/derivative_body.hpp>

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

/// Operands: the number of steps, the carries, the sequences, and the constants.
/// The body maps (carries, an entry of each sequence, constants) to (carries, outputs). Results: the last carries, and
/// the outputs stacked on axis 0.
template <StaticProgram Body, int Carries, int Sequences, bool Backward> struct Scan : BodyOp {
  static constexpr std::string_view name = "Scan";
  static constexpr Role role = Backward ? Role::backward_loop : Role::forward_loop;
  static constexpr int results = Body::program.output_count, carries = Carries, sequences = Sequences;
  static constexpr int body_size = Body::program.size;
  static constexpr Program body() { return Body::program; }
  static constexpr Passes passes = passes_of<Body>;
  static constexpr bool holds_norm_slope = has_norm_slope(Body::program);
  template <template <class> class Map> using WithBodies = Scan<Map<Body>, Carries, Sequences, Backward>;
  template <class Other, int OtherCarries, int OtherSequences>
  using With = Scan<Other, OtherCarries, OtherSequences, Backward>;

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
    (Sink<std::remove_reference_t<decltype(*at_c<S>(all))>, true>(*at_c<S>(all)).write(*at_c<first + S>(all)), ...);
    for (Index step = 0; step < count; ++step) {
      [[maybe_unused]] const Index i = Backward ? count - 1 - step : step;
      const auto sources =
          tuple_of(body_source(*at_c<S>(all))..., body_source(slice_of(*at_c<first + Carries + X>(all), i))...,
                   body_source(*at_c<first + Carries + Sequences + C>(all))...);
      // A carry is both read and written, which the body treats as any other alias.
      run_step(workspace, sources, *at_c<S>(all)..., slice_of(*at_c<Carries + Y>(all), i)...);
    }
  }

  template <class Sources, class... Out>
  CONSTGRAD_INLINE static void run_step(Workspace& workspace, const Sources& sources, Out&&... out) {
    run_body<Body>(workspace, tuple_of(Sink<std::remove_reference_t<Out>, false>(out)...), sources);
  }
};

/// The extents of one step's outputs. The operands from `first` up to `last` are sequences.
constexpr List<List<int>> step_extents(Builder& builder, const Program& body, List<int> operands, int first, int last) {
  for (int k = first; k < last; ++k) {
    const List<int> extents = builder.extents(operands[k]);
    operands[k] = builder.filled(0, builder.dtype(operands[k]), extents.slice(1, extents.size));
  }
  return output_extents(builder, body, operands.data);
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
    return record_with_body(builder, op_info<Scan<Body, Carries, Sequences, Backward>>, Body::program,
                            prepended(count, operands), extents);
  }
}

/// The loop that keeps the residuals: (carries, entries, constants) to (carries, the carries before the step).
template <StaticProgram Body, int Carries> struct ResidualMaker {
  static constexpr void make(Builder& builder) {
    const List<int> arguments = BodyArguments{builder, Body::program}.for_all_arguments();
    builder.outputs = builder.call(Body::program, arguments.data).slice(0, Carries);
    builder.outputs.append(arguments.slice(0, Carries));
  }
};

template <StaticProgram Body, int Carries, int Sequences, class Asked> struct ScanVjp {
  using Active = BodyActivity<Body, Carries, Asked>;

  static constexpr BodySignature signature() {
    constexpr int first_constant = Carries + Sequences, end = Active::argument_count;
    BodySignature loop;
    loop.carries.add(Port::carry_cotangent, Active::varied(0, Carries));
    loop.carries.add(Port::running_total, Active::varied(first_constant, end));
    // The saved carries are sequences here.
    loop.sequences.add_primals(0, first_constant).add(Port::cotangent, Active::wanted(Carries, Active::output_count));
    loop.constants.add_primals(first_constant, end);
    for (const Port carry : loop.carries) loop.derivatives.push(carry.k);
    loop.derivatives.append(Active::varied(Carries, first_constant));
    return loop;
  }
};

/// Each group of operands is followed by its tangents.
template <StaticProgram Body, int Carries, int Sequences, class Asked> struct ScanJvp {
  using Active = BodyActivity<Body, Carries, Asked>;

  static constexpr BodySignature signature() {
    constexpr int first_constant = Carries + Sequences, end = Active::argument_count;
    BodySignature loop;
    loop.carries.add_primals(0, Carries).add(Port::tangent, Active::varied(0, Carries));
    loop.sequences.add_primals(Carries, first_constant).add(Port::tangent, Active::varied(Carries, first_constant));
    loop.constants.add_primals(first_constant, end).add(Port::tangent, Active::varied(first_constant, end));
    loop.primal_outputs = Carries;
    loop.derivatives = Active::wanted(0, Active::output_count);
    return loop;
  }
};

/// Records the loop of a ScanVjp or a ScanJvp, and returns the derivatives.
template <Mode M, class Derivative, bool Backward>
constexpr List<int> record_scan_derivative(Builder& builder, int count, const List<int>& primals,
                                           const List<int>& seeds) {
  constexpr int carries = Derivative::signature().carries.size, sequences = Derivative::signature().sequences.size;
  const BodySignature signature = Derivative::signature();
  const List<int> operands = signature.operands(builder, primals, seeds);
  return signature.sorted_derivatives(
      record_scan<DerivativeBody<M, Derivative>, carries, sequences, Backward>(builder, count, operands));
}

}  // namespace detail

template <class Body, int Carries, int Sequences, bool Backward>
struct Gradient<detail::Scan<Body, Carries, Sequences, Backward>> {
  template <detail::Mode M, class Asked>
  using Diagnostic = typename detail::BodyActivity<Body, Carries, Asked>::template Diagnostic<M>;

  template <class Asked, class N, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using Derivative = ScanVjp<Body, Carries, Sequences, Asked>;
    InsertionPoint point(g, n, x...);
    const int count = node_at<Index>(point, n);
    List<int> primals = leaf_nodes(point, x...);
    if constexpr (Carries > 0) {
      using Saving = BuiltProgram<ResidualMaker<Body, Carries>>;
      const List<int> results = record_scan<Saving, Carries, Sequences, Backward>(point.trace(), count, primals);
      for (int k = 0; k < Carries; ++k) primals[k] = results[Carries + k];
    }
    const List<int> cotangents = record_scan_derivative<Mode::reverse, Derivative, !Backward>(
        point.trace(), count, primals, leaf_nodes(point, g));
    return vjp_result<typename Derivative::Active, X...>(point, cotangents);
  }

  // Transposing the vjp would keep every carry. This keeps none.
  template <class Asked, class Z, class N, class... X>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using Derivative = ScanJvp<Body, Carries, Sequences, Asked>;
    InsertionPoint point(t, n, x...);
    const List<int> tangents = record_scan_derivative<Mode::forward, Derivative, Backward>(
        point.trace(), node_at<Index>(point, n), leaf_nodes(point, x...), argument_tangents(point, t));
    return jvp_result<typename Derivative::Active, Z>(point, tangents);
  }
};

}  // namespace constgrad
