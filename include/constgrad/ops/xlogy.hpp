// x log y, as in an entropy.
//
// At x = y = 0 its slope in x is -inf. If x is a probability that underflowed, then the slope of x itself is 0, and the
// chain rule gives NaN where the limit of the product is 0. So such an x is masked there. Any other x keeps the -inf.
#pragma once
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/special.hpp>

namespace constgrad {
namespace detail {

/// Whether the node is built from exponentials, so that wherever it is 0 all its derivatives have underflowed too.
/// The search gives up `depth` operations below the node.
constexpr bool decays_to_zero(const Builder& builder, int id, int depth = 8) {
  const OpInfo* const op = builder.nodes[id].op;
  const auto decays = [&](int k) { return depth > 0 && decays_to_zero(builder, builder.input(id, k), depth - 1); };
  const auto is_scale = [&](int k) { return builder.is_literal(builder.input(id, k)); };
  for (const OpInfo* exponential :
       {op_info<op::Exp>, op_info<op::Exp2>, op_info<op::Sigmoid>, op_info<op::Softplus>, op_info<op::Erfc>})
    if (same(op, exponential)) return true;
  switch (op->role) {
    case Role::add: return decays(0) && decays(1);
    case Role::mul: return (is_scale(0) || decays(0)) && (is_scale(1) || decays(1));
    case Role::where: return (is_scale(1) || decays(1)) && (is_scale(2) || decays(2));
    case Role::sub:
      return builder.is(builder.input(id, 0), 1) && same(builder.nodes[builder.input(id, 1)].op, op_info<op::Sigmoid>);
    case Role::div:
    case Role::square:
    case Role::sum:
    case Role::gather:
    case Role::cast: return decays(0);
    default: return op->category == Category::view && decays(0);
  }
}

struct XLogY {
  template <class X, class Y> constexpr auto operator()(const X& x, const Y& y) const {
    const auto plain = mul_no_nan(constgrad::log(y), x);
    if constexpr (!IsRefused<decltype(plain)>) {
      if (x.ref().id != absent && decays_to_zero(*x.ref().trace, x.ref().id))
        return as_kind<result_kind<X, Y>()>(where(logical_and(equal(y, 0), equal(x, 0)), 0, plain));
    }
    return as_kind<result_kind<X, Y>()>(plain);
  }
};

}  // namespace detail

/// x log y, but 0 wherever x is.
inline constexpr detail::Function<detail::Widened<detail::XLogY>> xlogy;

}  // namespace constgrad
