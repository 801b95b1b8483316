// The derivative of an op with a body is an op of the same sort, whose body is a sweep through the first one's.
//
// The order of the new op's operands is written once, as a BodySignature. The body reads it to declare its arguments,
// and the rule reads it to pass them.
#pragma once
#include <constgrad/autodiff/activity_analysis.hpp>
#include <constgrad/autodiff/sweep.hpp>
#include <constgrad/control/body.hpp>
#include <constgrad/control/edges.hpp>

namespace constgrad::detail {

/// The carry's activity is a fixed point: this flags every carry that a flagged argument reaches after any number of
/// steps.
template <StaticProgram Body, int Carries, class Arguments> struct CarryActivity {
  static constexpr bool is_reached(int k) {
    return Flags<Arguments>::values[k] ||
           (k < Carries && is_floating(Body::program.nodes[Body::program.outputs[k]].dtype) &&
            ActivityAnalysis<Mode::reverse, Body, Arguments, Ints<>>::varies(k));
  }
  using Next = FlagsFrom<Flags<Arguments>::size, &is_reached>;
  using type = typename std::conditional_t<std::is_same_v<Next, Arguments>, std::type_identity<Arguments>,
                                           CarryActivity<Body, Carries, Next>>::type;
};
template <StaticProgram Body, class Arguments>
struct CarryActivity<Body, 0, Arguments> : std::type_identity<Arguments> {};

/// Which of a body's arguments and outputs have a derivative, for what is Asked of its op. The first Carries of each
/// pass from one step to the next.
template <StaticProgram Body, int Carries, class Asked> struct BodyActivity {
  static constexpr int argument_count = Body::program.argument_count(), output_count = Body::program.output_count;

  static constexpr bool is_given(int k) { return Asked::inputs[k + 1]; }
  using Arguments = typename CarryActivity<Body, Carries, FlagsFrom<argument_count, &is_given>>::type;
  static constexpr bool is_varied(int k) { return Flags<Arguments>::values[k]; }

  static constexpr bool is_wanted(int k) { return k < Carries ? is_varied(k) : Asked::results[k]; }
  using Outputs = FlagsFrom<output_count, &is_wanted>;

  /// An integer carry is analysed too, so that a cast to it is refused.
  static constexpr bool is_analysed(int k) {
    return is_wanted(k) || (k < Carries && !is_floating(Body::program.nodes[Body::program.outputs[k]].dtype));
  }
  template <Mode M>
  using Analysis = ActivityAnalysis<M, std::conditional_t<M == Mode::reverse, Merged<Body>, Body>, Arguments,
                                    FlagsFrom<output_count, &is_analysed>>;
  template <Mode M> using Diagnostic = typename Analysis<M>::template Diagnostic<>;

  /// The positions from `first` up to `last` of the varied arguments, or of the wanted outputs.
  static constexpr List<int> varied(int first, int last) { return flagged(first, last, &is_varied); }
  static constexpr List<int> wanted(int first, int last) { return flagged(first, last, &is_wanted); }

 private:
  static constexpr List<int> flagged(int first, int last, bool (*flag)(int)) {
    List<int> positions;
    for (int k = first; k < last; ++k)
      if (flag(k)) positions.push(k);
    return positions;
  }
};

/// One argument of a derivative's body, in terms of the original body.
struct Port {
  enum Kind {
    primal,           ///< its argument k
    tangent,          ///< of its argument k
    cotangent,        ///< of its output k
    carry_cotangent,  ///< of its carry k
    running_total,    ///< the cotangent of its constant k, from the steps so far
  };
  Kind kind = primal;
  int k = 0;
};

struct Ports : List<Port> {
  constexpr Ports& add(Port::Kind kind, const List<int>& positions) {
    for (const int k : positions) push({kind, k});
    return *this;
  }
  constexpr Ports& add_primals(int first, int last) { return add(Port::primal, consecutive(first, last - first)); }
};

struct BodySignature {
  constexpr List<Port> ports() const {
    List<Port> all = carries;
    all.append(sequences);
    all.append(constants);
    return all;
  }

  /// The op's operands after the first. `seeds` is by argument in forward mode, and by output in reverse mode.
  constexpr List<int> operands(Builder& builder, const List<int>& primals, const List<int>& seeds) const {
    List<int> ids;
    for (const Port port : ports()) {
      if (port.kind == Port::running_total) {
        ids.push(builder.zeros_like(primals[port.k]));
      } else {
        ids.push(port.kind == Port::primal ? primals[port.k] : seeds[port.k]);
      }
    }
    return ids;
  }

  /// The derivatives among the op's results, in the order of what they are the derivatives of.
  constexpr List<int> sorted_derivatives(const List<int>& results) const {
    List<int> sorted(derivatives.size);
    for (int i = 0; i < derivatives.size; ++i) {
      int rank = 0;
      for (const int other : derivatives) rank += other < derivatives[i] ? 1 : 0;
      sorted[rank] = results[primal_outputs + i];
    }
    return sorted;
  }

  Ports carries, sequences, constants;
  int primal_outputs = 0;  ///< the body first returns this many of the original's outputs
  List<int> derivatives;   ///< and then the cotangents of these of its arguments, or the tangents of these outputs
};

/// Records the body that has this signature. Seeds come from outside it, so their zeros may be masks.
constexpr void make_derivative_body(Builder& builder, Mode mode, const ActiveProgram& source,
                                    const BodySignature& signature) {
  const Program& body = source.original;
  BodyArguments next{builder, body};
  List<int> primals(body.argument_count()), totals(primals.size, absent);
  List<Differential> seeds(mode == Mode::reverse ? body.output_count : primals.size);
  for (const Port port : signature.ports()) {
    switch (port.kind) {
      case Port::primal: primals[port.k] = next.for_argument(port.k); break;
      case Port::running_total: totals[port.k] = next.like_argument(port.k); break;
      case Port::cotangent: seeds[port.k] = {next.like_output(port.k), true}; break;
      default: seeds[port.k] = {next.like_argument(port.k), true};
    }
  }

  Sweep sweep(builder, source, primals.data);
  List<int> derivatives;
  if (mode == Mode::reverse) {
    derivatives = sweep.vjp(seeds, signature.derivatives);
  } else {
    derivatives = sweep.jvp(seeds, signature.derivatives);
  }
  for (int k = 0; k < signature.primal_outputs; ++k) builder.outputs.push(sweep.output(k));
  const GradientScope scope(builder);
  for (int i = 0; i < derivatives.size; ++i) {
    const int total = mode == Mode::reverse ? totals[signature.derivatives[i]] : absent;
    builder.outputs.push(total == absent ? derivatives[i] : builder.emit<op::Add>(total, derivatives[i]));
  }
}

/// The body of `Derivative::signature()`, for the BodyActivity `Derivative::Active`.
template <Mode M, class Derivative> struct DerivativeMaker {
  using Original = typename Derivative::Original;
  static constexpr void make(Builder& builder) {
    make_derivative_body(builder, M, Derivative::Active::template Analysis<M>::result, Derivative::signature());
  }
};
template <Mode M, class Derivative> using DerivativeBody = BuiltProgram<DerivativeMaker<M, Derivative>>;

/// A vjp rule's result. The op's first operand, its count or its predicate, has no derivative.
template <class Active, class... X> constexpr auto vjp_result(InsertionPoint& point, const List<int>& cotangents) {
  return std::tuple_cat(std::tuple{zero}, rule_result<typename Active::Arguments, X...>(point, cotangents));
}

/// A jvp rule's result, for the op's results Z.
template <class Active, class Z> constexpr auto jvp_result(InsertionPoint& point, const List<int>& tangents) {
  return [&]<class... R>(Types<R...>) {
    return rule_result<typename Active::Outputs, R...>(point, tangents);
  }(Leaves<Z>{});
}

/// The nodes of a jvp rule's tangents, without that of the op's first operand.
template <class Tangents> constexpr List<int> argument_tangents(InsertionPoint& point, const Tangents& tangents) {
  return leaf_nodes(point, tangents).slice(1, leaf_count<Tangents>);
}

}  // namespace constgrad::detail
