// The derivative of a branch is a branch between the derivatives of its two bodies.
#pragma once
#include <constgrad/control/cond_op.hpp>
#include <constgrad/control/residuals.hpp>

namespace constgrad {
namespace detail {

/// Whether a large argument is only read in parts, so that its cotangent is a few parts in zeros.
constexpr bool is_read_in_parts(const Program& body, int position) {
  const int argument = body.argument(position);
  for (int k = 0; k < body.output_count; ++k)
    if (body.outputs[k] == argument) return false;
  for (int id = argument + 1; id < body.size; ++id) {
    const OpInfo& op = *body.nodes[id].op;
    const bool takes_parts = op.category == Category::view || op.role == Role::gather || op.runs_bodies;
    for (int k = 0; k < body.nodes[id].arity; ++k)
      if (body.input(id, k) == argument && !takes_parts) return false;
    const Use updated = updated_use(body, id);
    if (updated.user != absent && body.input(updated.user, updated.k) == argument) return false;
  }
  return is_large(body, argument);
}

/// Asked, with a tangent for each large total that the branch O adds into. The tangents of the terms then go into a
/// total too, and not into zeros of that size.
template <class O, class Asked> struct WithVariedTotals : Asked {
  static constexpr auto varied_inputs = [] {
    std::array<bool, O::branch(true).argument_count() + 1> varied{};
    for (int k = 0; k < int{varied.size()}; ++k) varied.data()[k] = Asked::inputs[k];
    for (int k = 0; k < O::results; ++k)
      if (Asked::results[k] && O::updated_operand(k) != absent && O::accumulates(k))
        varied.data()[O::updated_operand(k)] = true;
    return varied;
  }();
  static constexpr const bool* inputs = varied_inputs.data();
};

template <StaticProgram Then, StaticProgram Else, class Asked> class CondRules {
  using Flags = BodyActivity<Then, 0, Asked, Else>;
  static constexpr int argument_count = Flags::argument_count, output_count = Flags::output_count;
  /// There a derivative gives the values too, so that the loop's state is updated only once.
  static constexpr bool within_loop = is_within_loop<Then>;

  /// The derivative of one branch. Its arguments are the branch's, and then the seeds.
  template <Mode M, StaticProgram Body> struct Derivative {
    using Active = BodyActivity<Body, 0, Asked>;
    using Original = std::conditional_t<M == Mode::forward && within_loop, Cond<Then, Else>, void>;

    static constexpr BodySignature signature() {
      const List<int> varied = Flags::varied(0, argument_count), wanted = Flags::wanted(0, output_count);
      BodySignature branch;
      branch.constants.add_primals(0, argument_count);
      if constexpr (M == Mode::reverse) {
        branch.constants.add(Port::cotangent, wanted);
        for (const int k : varied) {
          const Port total{Port::running_total, k};
          if (is_read_in_parts(Then::program, total.position()) && is_read_in_parts(Else::program, total.position()))
            branch.constants.push(total);
        }
        branch.derivatives = varied;
      } else {
        branch.constants.add(Port::tangent, varied);
        branch.primal_outputs = within_loop ? output_count : 0;
        branch.derivatives = wanted;
      }
      return branch;
    }
  };

  template <StaticProgram Body> using Pullback = DerivativeBody<Mode::reverse, Derivative<Mode::reverse, Body>>;
  static constexpr List<Port> ports() { return Derivative<Mode::reverse, Then>::signature().ports(); }
  template <StaticProgram Body> static constexpr ResidualSplit split() {
    return {Pullback<Body>::program, ports(), 0, 0, false, true, true};
  }

  /// The ports that neither pullback reads whole, or the others.
  static constexpr List<int> positions(bool dropped) {
    const ResidualSplit first = split<Then>(), second = split<Else>();
    List<int> found;
    for (int position = 0, count = ports().size; position < count; ++position)
      if ((first.is_dropped(position) && second.is_dropped(position)) == dropped) found.push(position);
    return found;
  }

  /// The outputs of a branch, and the residuals of both. Those of the other branch are zeros.
  template <bool IsThen> struct Forward {
    using Original = Cond<Then, Else>;
    static constexpr void make(Builder& builder) {
      const Program& body = IsThen ? Then::program : Else::program;
      const List<int> arguments = BodyArguments{builder, body}.for_all_arguments();
      builder.outputs = builder.call(body, arguments.data);
      builder.outputs.append(split<Then>().record_residuals(builder, arguments, !IsThen));
      builder.outputs.append(split<Else>().record_residuals(builder, arguments, IsThen));
    }
  };

  template <bool IsThen> struct Backward {
    static constexpr void make(Builder& builder) {
      const ResidualSplit first = split<Then>(), second = split<Else>();
      BackwardArguments arguments(builder, Pullback<Then>::program);
      for (const int position : positions(false)) arguments.declare(position);
      for (const int position : positions(true)) arguments.declare_extents(position);
      const List<int> of_first = arguments.declare_residuals(Pullback<Then>::program, first.saved);
      const List<int> of_second = arguments.declare_residuals(Pullback<Else>::program, second.saved);
      if constexpr (IsThen) {
        first.record_pullback(builder, arguments.by_port, arguments.extents, of_first);
      } else {
        second.record_pullback(builder, arguments.by_port, arguments.extents, of_second);
      }
    }
  };

 public:
  static constexpr List<int> pull(Builder& builder, int predicate, const List<int>& primals, const List<int>& seeds) {
    const BodySignature signature = Derivative<Mode::reverse, Then>::signature();
    const List<int> whole = signature.operands(builder, primals, seeds);
    if constexpr (within_loop) {
      const List<int> forward =
          record_cond<BuiltProgram<Forward<true>>, BuiltProgram<Forward<false>>>(builder, predicate, primals);
      List<int> operands;
      for (const int position : positions(false)) operands.push(whole[position]);
      for (const int position : positions(true)) operands.append(builder.extents(whole[position]));
      operands.append(forward.slice(output_count, forward.size));
      return signature.sorted_derivatives(
          builder,
          record_cond<BuiltProgram<Backward<true>>, BuiltProgram<Backward<false>>>(builder, predicate, operands));
    } else {
      return signature.sorted_derivatives(builder,
                                          record_cond<Pullback<Then>, Pullback<Else>>(builder, predicate, whole));
    }
  }

  static constexpr List<int> push(Builder& builder, int predicate, const List<int>& primals, const List<int>& seeds) {
    using OfThen = Derivative<Mode::forward, Then>;
    using OfElse = Derivative<Mode::forward, Else>;
    const BodySignature signature = OfThen::signature();
    return signature.sorted_derivatives(
        builder, record_cond<DerivativeBody<Mode::forward, OfThen>, DerivativeBody<Mode::forward, OfElse>>(
                     builder, predicate, signature.operands(builder, primals, seeds)));
  }
};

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
    const List<int> cotangents = CondRules<Then, Else, Asked>::pull(point.trace(), node_at<bool>(point, predicate),
                                                                    leaf_nodes(point, x...), leaf_nodes(point, g));
    return vjp_result<BodyActivity<Then, 0, Asked>, X...>(point, cotangents);
  }

  template <class Asked, class Z>
  static constexpr auto jvp(Asked /*asked*/, auto t, Z /*z*/, auto predicate, auto... x) {
    using namespace detail;  // NOLINT(google-build-using-namespace)
    InsertionPoint point(t, predicate, x...);
    using Wider = WithVariedTotals<Cond<Then, Else>, Asked>;
    const List<int> primals = leaf_nodes(point, x...);
    List<int> seeds = argument_tangents(point, t);
    for (int k = 0; k < seeds.size; ++k)
      if (Wider::inputs[k + 1] && !Asked::inputs[k + 1]) seeds[k] = point.trace().zeros_like(primals[k]);
    const List<int> tangents =
        CondRules<Then, Else, Wider>::push(point.trace(), node_at<bool>(point, predicate), primals, seeds);
    return jvp_result<BodyActivity<Then, 0, Asked>, Z>(point, tangents);
  }
};

}  // namespace constgrad
