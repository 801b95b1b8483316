// A tangent or a cotangent, and what is known of its zeros.
//
// A zero that a mask made, or that a seed had, stays zero through an infinite or NaN partial. A zero that arithmetic
// made is a limit, and its product with an infinity is NaN. The two need telling apart only on the way to a *steep* op,
// whose slope can be infinite where its operands are finite. On that way a differential has a mask beside it, and
// elsewhere its guards just test for zero. Speculation drops either sort of guard from the first attempt.
//
//   t0 = log(x)                     dt1 = where(c, 1, 0)          mask = where(c, 1, 0)
//   t1 = exp(t0)                    dt0 = MulMasked(t1, dt1, mask)
//   return where(c, t1, 0)          dx = MulMasked(1 / x, dt0, mask)
#pragma once
#include <constgrad/ops/internal/masks.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad::detail {

struct Differential {
  int id = absent;             ///< one that is zero by structure has no node
  bool may_be_masked = false;  ///< so its products are guarded
  int mask = absent;           ///< a scalar, or of its shape. Without one, each of its zeros may be masked
};

/// Only here does a zero get a node, shaped like the node `like`.
constexpr int or_zeros(Builder& builder, Differential given, int like) {
  return given.id != absent ? given.id : builder.zeros_like(like);
}

constexpr int mask_of(Builder& builder, Differential given) {
  if (given.mask != absent) return given.mask;
  if (!given.may_be_masked) return builder.literal(1, builder.dtype(given.id));
  return mask_of_seed(builder, given.id);
}

constexpr Differential with_mask(const Builder& builder, int id, int mask) {
  return masks_nothing(builder, mask) ? Differential{id} : Differential{id, true, mask};
}

/// A mask, in the shape of the node `like`.
constexpr int spread_like(Builder& builder, int mask, int like) {
  return builder.rank(mask) == builder.rank(like) ? mask
                                                  : builder.with_shape<op::Broadcast>(mask, builder.extents(like));
}

/// The whole mask of a differential for the node `like`.
constexpr int mask_like(Builder& builder, Differential given, int like) {
  return given.id == absent ? builder.zeros_like(like) : spread_like(builder, mask_of(builder, given), like);
}

/// The mask, further masked where `weight` is zero or false.
constexpr int mask_by(Builder& builder, int weight, int mask) {
  int operands[] = {weight, builder.literal(0, builder.dtype(weight))};
  const bool is_bool = builder.dtype(weight) == dtype_of<bool>;
  const int passes = is_bool ? weight : builder.elementwise(op_info<op::NotEqual>, dtype_of<bool>, operands, 2);
  return builder.emit<op::Where>(passes, mask, builder.literal(0, builder.dtype(mask)));
}

/// The node `id` and its mask as one number. See MarkMask. Where the two were moved alike, they are moved once.
template <class Mark> constexpr int marked(Builder& builder, int id, int mask) {
  if (is_op<MaskOfMarked>(*builder.nodes[mask].op) && builder.input(mask, 0) == id) return id;
  if (builder.is(id, 0) && builder.is(mask, 0)) return builder.literal(-0.0L, builder.dtype(id));
  const Node node = builder.nodes[id];
  // A sum starts from +0.
  bool are_alike = node.op->moves_entries && node.op->role != Role::sum && node.op->results == 1 && node.arity > 1 &&
                   same(node.op, builder.nodes[mask].op);
  are_alike = are_alike &&
              (node.op->category != Category::opaque || node.op->role == Role::gather || node.op->updates_operands);
  for (int k = 0; are_alike && k < node.arity; ++k)
    are_alike = is_floating(builder.dtype(builder.input(id, k))) || builder.input(id, k) == builder.input(mask, k);
  if (!are_alike) return builder.emit<Mark>(id, mask);

  List<int> operands;
  for (int k = 0; k < node.arity; ++k) {
    const int operand = builder.input(id, k);
    operands.push(is_floating(builder.dtype(operand)) ? marked<Mark>(builder, operand, builder.input(mask, k))
                                                      : operand);
  }
  return builder.rebuild(node, operands, builder.extents(id));
}

/// The same, of a differential for the node `like`.
template <class Mark> constexpr int marked_like(Builder& builder, Differential given, int like) {
  if (given.id == absent) return builder.filled(-0.0L, builder.dtype(like), builder.extents(like));
  return marked<Mark>(builder, given.id, mask_of(builder, given));
}
constexpr Differential from_marked(Builder& builder, int id) { return {id, true, builder.emit<MaskOfMarked>(id)}; }

/// A differential that comes from outside, for the node `primal`. Its zeros are masks. An error names the op O.
template <class O> constexpr Differential outside_seed(Builder& builder, int given, int primal) {
  builder.require_same_shape<O>(given, primal);
  return {builder.convert(given, builder.dtype(primal)), true};
}

}  // namespace constgrad::detail
