// The derivative of an op with a body is an op of the same sort, whose body is a sweep through the first one's.
//
// The order of the new op's operands is written once, as a BodySignature. The body reads it to declare its arguments,
// and the rule reads it to pass them.
#pragma once
#include <algorithm>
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

/// In a list of positions, this stands for the mask of the differential at `k`, and follows it. It is its own inverse.
constexpr int mask_at(int k) { return -1 - k; }
constexpr bool names_mask(int position) { return position < 0; }

/// Which of a body's arguments and outputs have a derivative, for what is Asked of its op. The first Carries of each
/// pass from one step to the next. Twin is the other side of a branch, which must take the same operands.
template <StaticProgram Body, int Carries, class Asked, StaticProgram Twin = Body> struct BodyActivity {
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
  using Analysed = FlagsFrom<output_count, &is_analysed>;

  /// Which differentials have a mask beside them. For a carry that is a fixed point too.
  struct Tracked {
    bool arguments[argument_count + 1]{}, outputs[output_count + 1]{};
  };
  static constexpr Tracked tracked = [] {
    Tracked found;
    using Ends = Flags<typename Asked::TrackedEnds>;
    for (int k = 0; k < argument_count && !Asked::is_forward; ++k)
      found.arguments[k] = k + 1 < Ends::size && Ends::values[k + 1];
    for (int k = 0; k < output_count && Asked::is_forward; ++k) found.outputs[k] = Ends::values[k];
    const auto follow = [&]<class P>(std::type_identity<P>) {
      const Program& body = P::program;
      const bool* const active = ActivityAnalysis<Mode::reverse, P, Arguments, Ints<>>::may_be_active();
      List<bool> tracks(body.size);
      if (Asked::is_forward) {
        find_tracked(body, Mode::forward, active, {found.outputs, output_count}, tracks.data);
        for (int k = 0; k < argument_count; ++k) found.arguments[k] = found.arguments[k] || tracks[body.argument(k)];
      } else {
        find_tracked(body, Mode::reverse, active, {found.arguments, argument_count}, tracks.data);
        for (int k = 0; k < output_count; ++k) found.outputs[k] = found.outputs[k] || tracks[body.outputs[k]];
      }
    };
    for (bool has_grown = true; has_grown;) {
      follow(std::type_identity<Body>{});
      has_grown = false;
      for (int k = 0; k < Carries; ++k) {
        if (found.arguments[k] == found.outputs[k]) continue;
        found.arguments[k] = found.outputs[k] = has_grown = true;
      }
    }
    if (!std::is_same_v<Twin, Body>) follow(std::type_identity<Twin>{});
    return found;
  }();
  static constexpr bool is_tracked_end(int k) { return Asked::is_forward ? tracked.outputs[k] : tracked.arguments[k]; }
  using Outer =
      OuterSweep<FlagsFrom<(Asked::is_forward ? output_count : argument_count), &is_tracked_end>, Asked::takes_sides>;

  template <Mode M>
  using Analysis =
      ActivityAnalysis<M, std::conditional_t<M == Mode::reverse, Merged<Body>, Body>, Arguments, Analysed, Outer>;
  template <Mode M> using Diagnostic = typename Analysis<M>::template Diagnostic<>;

  /// The positions from `first` up to `last` of the varied arguments, or of the wanted outputs, and of their masks.
  static constexpr List<int> varied(int first, int last) { return flagged(first, last, &is_varied, tracked.arguments); }
  static constexpr List<int> wanted(int first, int last) { return flagged(first, last, &is_wanted, tracked.outputs); }

 private:
  static constexpr List<int> flagged(int first, int last, bool (*flag)(int), const bool* has_mask) {
    List<int> positions;
    for (int k = first; k < last; ++k) {
      if (flag(k)) positions.push(k);
      if (flag(k) && has_mask[k]) positions.push(mask_at(k));
    }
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
  int k = 0;  ///< or the mask of that differential

  constexpr int position() const { return names_mask(k) ? mask_at(k) : k; }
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
        ids.push(builder.zeros_like(primals[port.position()]));
      } else if (names_mask(port.k)) {
        ids.push(builder.emit<MaskOf>(seeds[port.position()]));
      } else {
        ids.push(port.kind == Port::primal ? primals[port.k] : seeds[port.k]);
      }
    }
    return ids;
  }

  /// The derivatives among the op's results, in the order of what they are the derivatives of.
  constexpr List<int> sorted_derivatives(Builder& builder, const List<int>& results) const {
    List<int> sorted(
        static_cast<int>(std::count_if(derivatives.begin(), derivatives.end(), [](int k) { return !names_mask(k); })));
    for (int i = 0, rank = 0; i < derivatives.size; ++i) {
      const int result = results[primal_outputs + i];
      if (names_mask(derivatives[i])) {
        sorted[rank] = builder.emit<WithMask>(sorted[rank], result);
        continue;
      }
      rank = 0;
      for (const int other : derivatives) rank += !names_mask(other) && other < derivatives[i] ? 1 : 0;
      sorted[rank] = result;
    }
    return sorted;
  }

  Ports carries, sequences, constants;
  int primal_outputs = 0;  ///< the body first returns this many of the original's outputs
  List<int> derivatives;   ///< and then the cotangents of these of its arguments, or the tangents of these outputs
};

/// The mask of a derivative, as the output of a body. Sums of masks would grow from step to step, so they are reset,
/// unless that would undo an update in place.
constexpr int mask_to_return(Builder& builder, Differential derivative, int like) {
  if (derivative.mask != absent) {
    const OpInfo& op = *builder.nodes[derivative.mask].op;
    const bool is_in_parts = op.category == Category::update || op.category == Category::opaque || op.role == Role::add;
    if (op.computes_values && !(is_in_parts && is_large(builder.view(), derivative.mask)))
      derivative.mask = builder.emit<MaskOfSeed>(derivative.mask);
  }
  return mask_like(builder, derivative, like);
}

/// Records the body that has this signature. Seeds come from outside it, so they may be masked.
constexpr void make_derivative_body(Builder& builder, Mode mode, const ActiveProgram& source,
                                    const BodySignature& signature) {
  const Program& body = source.original;
  const bool is_reverse = mode == Mode::reverse;
  BodyArguments next{builder, body};
  List<int> primals(body.argument_count());
  List<Differential> seeds(is_reverse ? body.output_count : primals.size), totals(primals.size);
  for (const Port port : signature.ports()) {
    const int k = port.position();
    if (port.kind == Port::primal) {
      primals[k] = next.for_argument(k);
      continue;
    }
    Differential& given = port.kind == Port::running_total ? totals[k] : seeds[k];
    given.may_be_masked = true;
    (names_mask(port.k) ? given.mask : given.id) =
        port.kind == Port::cotangent ? next.like_output(k) : next.like_argument(k);
  }

  Sweep sweep(builder, source, primals.data);
  List<Differential> derivatives;
  if (is_reverse) {
    derivatives = sweep.reverse(seeds, primals.size);
  } else {
    derivatives = sweep.forward(seeds);
  }
  for (int k = 0; k < signature.primal_outputs; ++k) builder.outputs.push(sweep.output(k));
  const GradientScope scope(builder);
  for (const int position : signature.derivatives) {
    const int k = names_mask(position) ? mask_at(position) : position;
    const int like = is_reverse ? primals[k] : sweep.output(k);
    const int total = !is_reverse ? absent : names_mask(position) ? totals[k].mask : totals[k].id;
    int more = or_zeros(builder, derivatives[k], like);
    if (names_mask(position))
      more = total == absent ? mask_to_return(builder, derivatives[k], like) : mask_like(builder, derivatives[k], like);
    builder.outputs.push(total == absent ? more : builder.emit<op::Add>(total, more));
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
