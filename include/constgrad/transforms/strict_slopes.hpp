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
// Only ops change, so the ids of the nodes, and all that is indexed by them, stay valid.
#pragma once
#include <constgrad/transforms/rule.hpp>

namespace constgrad::detail {

constexpr int count_norm_slopes(const Program& program) {
  int count = 0;
  for (int id = 0; id < program.size; ++id) count += program.nodes[id].op->holds_norm_slope ? 1 : 0;
  return count;
}

/// What is made strict. A rule's own NormPullback must let the NaN through.
enum class Strict { function, rule };

template <Holder H, Strict What> struct WithStrictSlopes;

/// The Program of H with every slope of a norm strict, also in the bodies of its ops.
template <class H, Strict What>
using StrictSlopes = std::conditional_t<count_norm_slopes(H::program) == 0, H, WithStrictSlopes<H, What>>;

template <Holder H, Strict What> struct WithStrictSlopes {
  template <class Body> using StrictBody = StrictSlopes<Body, What>;

  static constexpr int count = count_norm_slopes(H::program);
  static constexpr auto slopes = [] {
    FixedList<int, count> ids;
    for (int id = 0; id < H::program.size; ++id)
      if (H::program.nodes[id].op->holds_norm_slope) ids.data[ids.size++] = id;
    return ids;
  }();

  template <class C, class O = typename C::Op> static constexpr const OpInfo* strict_op() {
    if constexpr (O::has_body) {
      return op_info<typename O::template WithBodies<StrictBody>>;
    } else if constexpr (O::role == Role::norm_pullback && What == Strict::rule) {
      return info_of<C>;
    } else {
      return op_info<O, strict_at_origin>;
    }
  }

  template <int... Id> static constexpr auto swapped(Ints<Id...> /*slopes*/) {
    const OpInfo* const ops[] = {strict_op<CallAt<H::program.nodes[Id].op>>()...};
    FixedList<Node, H::program.size> all;
    std::copy_n(H::program.nodes, H::program.size, all.data);
    for (int k = 0; k < count; ++k) all.data[slopes[k]].op = ops[k];
    return all;
  }

  static constexpr auto nodes = swapped(IntsOf<&slopes>{});
  static constexpr Program program = [] {
    Program copy = H::program;
    copy.nodes = nodes.data;
    return copy;
  }();
};

/// The rule `R::rule`, with strict slopes.
template <class R> struct StrictRule {
  struct Given {
    static constexpr Program program = R::rule.program;
  };
  static constexpr Program program = StrictSlopes<Given, Strict::rule>::program;

  static constexpr Derivation transpose = [] {
    Derivation copy{};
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

constexpr bool passes_through_norm_slope(const Program& program, const bool* active) {
  for (int id = 0; id < program.size; ++id)
    if (program.nodes[id].op->holds_norm_slope && active[id]) return true;
  return false;
}

}  // namespace constgrad::detail
