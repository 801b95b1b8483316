// Second derivatives at the origin of a norm.
//
// There the norm's slope x / n counts as 0, by convention. A second derivative would multiply by that 0 twice, and so
// find no curvature in a smooth function such as cos(n). Every term that it lacks passes through the slope. So a
// derivative of a Program that holds such a slope reads each of them as NaN at the origin, and only a mask removes it.
//
//   u = NormSlope(x, n)       ==>       u = NormSlope<strict>(x, n)
//
// The gradient that the slope is a factor of keeps its value (see NormPullback). So a norm whose operand is 0 for every
// value of the arguments, as on the diagonal of a kernel matrix, adds no NaN.
//
// A KinkTangent is made strict in the same way, and then takes one side of its kink. See trace/kinks.hpp.
#pragma once
#include <constgrad/autodiff/rule.hpp>
#include <constgrad/ir/built_program.hpp>

namespace constgrad::detail {

constexpr bool has_norm_slope(const Program& program) {
  return nodes_flagged(program, &OpInfo::holds_norm_slope).size > 0;
}

/// What is made strict. A rule's own NormPullback must let the NaN through.
enum class Strict { function, rule };

template <Strict What> struct MakeSlopesStrict;

/// P with every slope of a norm strict, also in the bodies of its ops.
template <class P, Strict What>
using StrictSlopes = std::conditional_t<has_norm_slope(P::program), WithOpsSwapped<P, MakeSlopesStrict<What>>, P>;

template <Strict What> struct MakeSlopesStrict {
  static constexpr bool OpInfo::* flag = &OpInfo::holds_norm_slope;
  template <class Body> using StrictBody = StrictSlopes<Body, What>;

  template <class C, class O = typename C::Op> static constexpr const OpInfo* op_for() {
    if constexpr (O::runs_bodies) {
      return op_info<typename O::template WithBodies<StrictBody>>;
    } else if constexpr (O::role == Role::norm_pullback && What == Strict::rule) {
      return info_of<C>;
    } else {
      return op_info<O, strict_at_origin>;
    }
  }
};

/// The rule `R::rule`, with strict slopes.
template <class R> struct StrictRule {
  struct Given {
    static constexpr Program program = R::rule.program;
  };
  static constexpr Program program = StrictSlopes<Given, Strict::rule>::program;

  static constexpr ActiveProgram transpose = [] {
    ActiveProgram copy{};
    if constexpr (R::rule.kind == Rule::transposed) copy = *R::rule.transpose;
    copy.program = program;
    return copy;
  }();

  static constexpr Rule rule = [] {
    Rule copy = R::rule;
    copy.program = program;
    copy.transpose = &transpose;
    return copy;
  }();
};

}  // namespace constgrad::detail
