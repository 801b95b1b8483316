// Second derivatives at a kink of abs, copysign, relu, min or max.
//
// There a first derivative follows a convention, such as the slope 0 for abs. A second derivative multiplies by that
// slope twice, so it would lose the curvature of a smooth function that is spelled with kinks:
//
//   max(z, 0) + log1p(exp(-abs(z)))
//
// So a second derivative takes one side of each kink, while values and first derivatives keep the convention. The kinks
// of one quantity must all take the same side, whichever way each is spelled. That side is fixed when the op is traced,
// as the one on which the quantity without its signs is positive.
#pragma once
#include <constgrad/ir/builder.hpp>

namespace constgrad {
template <class O> struct Gradient;

namespace detail {

/// The op O, on the side where its operand is negative, or where its first operand is less than its second.
template <class O> struct Falling : O {
  static constexpr Kink kink = Kink::falling;
};

/// Whether the op's kink is at a tie. Any other is where its first operand is 0.
constexpr bool compares_operands(const OpInfo& op) { return op.role == Role::min || op.role == Role::max; }

/// Any body counts as having one.
constexpr bool may_have_kink(const Program& program) {
  for (int id = 0; id < program.size; ++id)
    if (program.nodes[id].op->kink != Kink::none || program.nodes[id].op->runs_bodies) return true;
  return false;
}

constexpr bool difference_falls(const Builder& builder, int a, int b, int depth);

/// Whether the node has an odd number of signs. The search gives up `depth` operations below it.
constexpr bool falls(const Builder& builder, int id, int depth) {
  const Node& node = builder.nodes[id];
  if (node.op->role == Role::literal) return node.payload == node.payload && node.payload < 0;
  if (depth == 0 || node.arity == 0) return false;
  const auto operand_falls = [&](int k) { return falls(builder, builder.input(id, k), depth - 1); };
  switch (node.op->role) {
    case Role::neg: return !operand_falls(0);
    case Role::mul:
    case Role::matmul:
    case Role::div: return operand_falls(0) != operand_falls(1);
    case Role::sub: return difference_falls(builder, builder.input(id, 0), builder.input(id, 1), depth - 1);
    case Role::add:
    case Role::min:
    case Role::max: return operand_falls(builder.is_literal(builder.input(id, 0)) ? 1 : 0);
    default: return (node.op->category == Category::view || node.op->role == Role::cast) && operand_falls(0);
  }
}

/// The same for a - b, which takes its sign from the older of the two that is no constant.
constexpr bool difference_falls(const Builder& builder, int a, int b, int depth) {
  const bool follows_first = builder.is_literal(b) || (a < b && !builder.is_literal(a));
  return follows_first ? falls(builder, a, depth) : !falls(builder, b, depth);
}

/// The op O with a kink, on the side for these operands.
template <class O> constexpr const OpInfo* on_its_side(const Builder& builder, const int* operands) {
  constexpr int depth = 6;
  const bool is_falling = compares_operands(*op_info<O>) ? difference_falls(builder, operands[0], operands[1], depth)
                                                         : falls(builder, operands[0], depth);
  return is_falling && family(builder.dtype(operands[0])) == Family::real ? op_info<Falling<O>> : op_info<O>;
}

}  // namespace detail

template <class O> struct Gradient<detail::Falling<O>> : Gradient<O> {};

}  // namespace constgrad
