// The derivatives of a loop, which are loops too.
//
//   value:     for i:           (carry, y[i]) = body(carry, x[i], c)
//
//   jvp:       for i:           (carry, d_carry, d_y[i]) = jvp(body)(carry, x[i], c; d_carry, d_x[i], d_c)
//
//   vjp:       for i:           saved[i] = what vjp(body) reads of carry;  carry = body(carry, x[i], c)
//              for i backward:  (d_carry, d_x[i], more) = vjp(body)(saved[i], x[i], c; d_carry, d_y[i]);  d_c += more
#pragma once
#include <constgrad/control/residuals.hpp>
#include <constgrad/control/scan_op.hpp>

namespace constgrad {
namespace detail {

template <StaticProgram Body, int Carries, int Sequences, class Asked> struct ScanVjp {
  using Active = BodyActivity<Body, Carries, Asked>;
  using Original = void;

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
  using Original = void;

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

/// The two bodies of a pullback over sequences. The forward one stacks the carries that the backward one reads, and its
/// residuals. Pullback is a ScanVjp, or the like for a batch.
template <StaticProgram Body, int Carries, int Sequences, class Pullback> struct TwoPasses {
  using Whole = DerivativeBody<Mode::reverse, Pullback>;

  static constexpr ResidualSplit split() {
    return {Whole::program,         Pullback::signature().ports(), Carries, Carries + Sequences,
            !is_checkpointed<Body>, is_within_loop<Body>,          false};
  }

  /// Ports, by position in the Whole body.
  struct Layout {
    List<int> saved_carries, sequences, constants, dropped;
    int residuals = 0;
  };
  static constexpr Layout layout() {
    const BodySignature signature = Pullback::signature();
    const List<Port> ports = signature.ports();
    const ResidualSplit parts = split();
    Layout found;
    found.residuals = parts.saved.size;
    for (int position = signature.carries.size; position < ports.size; ++position) {
      const bool is_carry = ports[position].kind == Port::primal && ports[position].k < Carries;
      if (parts.is_dropped(position)) {
        found.dropped.push(position);
      } else if (is_carry && parts.reads(position)) {
        found.saved_carries.push(position);
      } else if (!is_carry) {
        (position < signature.carries.size + signature.sequences.size ? found.sequences : found.constants)
            .push(position);
      }
    }
    return found;
  }

  struct Counts {
    int stacks, sequences;
    bool is_whole;
  };
  static constexpr Counts counts = [] {
    const Layout all = layout();
    const int stacks = all.saved_carries.size + all.residuals;
    return Counts{stacks, stacks + all.sequences.size,
                  all.saved_carries.size == Carries && all.dropped.size == 0 && all.residuals == 0};
  }();

  /// O is the loop of the value, whose place this one can take, or void.
  template <class O> struct Forward {
    using Original = O;

    static constexpr void make(Builder& builder) {
      const List<int> arguments = BodyArguments{builder, Body::program}.for_all_arguments();
      if (!std::is_void_v<O>) builder.outputs = builder.call(Body::program, arguments.data);
      const List<Port> ports = Pullback::signature().ports();
      for (const int position : layout().saved_carries) builder.outputs.push(arguments[ports[position].k]);
      builder.outputs.append(split().record_residuals(builder, arguments));
    }
  };

  struct BackwardMaker {
    static constexpr void make(Builder& builder) {
      const Layout all = layout();
      const ResidualSplit parts = split();
      BackwardArguments arguments(builder, Whole::program);
      for (const int position : consecutive(0, Pullback::signature().carries.size)) arguments.declare(position);
      for (const int position : all.saved_carries) arguments.declare(position);
      const List<int> residuals = arguments.declare_residuals(Whole::program, parts.saved);
      for (const int position : all.sequences) arguments.declare(position);
      for (const int position : all.constants) arguments.declare(position);
      for (const int position : all.dropped) arguments.declare_extents(position);
      parts.record_pullback(builder, arguments.by_port, arguments.extents, residuals);
    }
  };
  using Backward = std::conditional_t<counts.is_whole, Whole, BuiltProgram<BackwardMaker>>;

  /// The operands of the backward pass, from those of the Whole body's op and the stacks of the forward pass.
  static constexpr List<int> backward_operands(Builder& builder, const List<int>& whole, const List<int>& stacks) {
    const Layout all = layout();
    List<int> operands = whole.slice(0, Pullback::signature().carries.size);
    operands.append(stacks);
    for (const int position : all.sequences) operands.push(whole[position]);
    for (const int position : all.constants) operands.push(whole[position]);
    for (const int position : all.dropped) operands.append(builder.extents(whole[position]));
    return operands;
  }
};

/// The rules of a loop whose number of steps is the node `count`.
template <StaticProgram Body, int Carries, int Sequences, bool Backward, class Asked> struct ScanRules {
  using Active = BodyActivity<Body, Carries, Asked>;

  static constexpr List<int> pull(Builder& builder, int count, const List<int>& primals, const List<int>& cotangents) {
    using Pullback = ScanVjp<Body, Carries, Sequences, Asked>;
    using Passes = TwoPasses<Body, Carries, Sequences, Pullback>;
    List<int> stacks;
    if constexpr (Passes::counts.stacks > 0) {
      using Saving = BuiltProgram<typename Passes::template Forward<Scan<Body, Carries, Sequences, Backward>>>;
      stacks = record_scan<Saving, Carries, Sequences, Backward>(builder, count, primals)
                   .slice(Body::program.output_count, Saving::program.output_count);
    }
    constexpr int carries = Pullback::signature().carries.size;
    const BodySignature signature = Pullback::signature();
    const List<int> operands =
        Passes::backward_operands(builder, signature.operands(builder, primals, cotangents), stacks);
    return signature.sorted_derivatives(
        builder,
        record_scan<typename Passes::Backward, carries, Passes::counts.sequences, !Backward>(builder, count, operands));
  }

  // Transposing the vjp would keep every carry. This keeps none.
  static constexpr List<int> push(Builder& builder, int count, const List<int>& primals, const List<int>& tangents) {
    using Derivative = ScanJvp<Body, Carries, Sequences, Asked>;
    constexpr int carries = Derivative::signature().carries.size, sequences = Derivative::signature().sequences.size;
    const BodySignature signature = Derivative::signature();
    const List<int> operands = signature.operands(builder, primals, tangents);
    return signature.sorted_derivatives(
        builder,
        record_scan<DerivativeBody<Mode::forward, Derivative>, carries, sequences, Backward>(builder, count, operands));
  }
};

}  // namespace detail

template <class Body, int Carries, int Sequences, bool Backward>
struct Gradient<detail::Scan<Body, Carries, Sequences, Backward>> {
  template <detail::Mode M, class Asked>
  using Diagnostic = typename detail::BodyActivity<Body, Carries, Asked>::template Diagnostic<M>;

  template <class Asked, class N, class... X>
  static constexpr auto vjp(Asked /*asked*/, auto g, auto /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using Rules = ScanRules<Body, Carries, Sequences, Backward, Asked>;
    InsertionPoint point(g, n, x...);
    const List<int> cotangents =
        Rules::pull(point.trace(), node_at<Index>(point, n), leaf_nodes(point, x...), leaf_nodes(point, g));
    return vjp_result<typename Rules::Active, X...>(point, cotangents);
  }

  template <class Asked, class Z, class N, class... X>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, N n, X... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    using Rules = ScanRules<Body, Carries, Sequences, Backward, Asked>;
    InsertionPoint point(t, n, x...);
    const List<int> tangents =
        Rules::push(point.trace(), node_at<Index>(point, n), leaf_nodes(point, x...), argument_tangents(point, t));
    return jvp_result<typename Rules::Active, Z>(point, tangents);
  }
};

}  // namespace constgrad
