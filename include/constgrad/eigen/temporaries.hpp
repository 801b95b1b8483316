// Eigen's arithmetic functors take references, so a tape could not tell the temporaries of an expression, whose
// statements it merges. These take them by value.
#pragma once
#include <constgrad/core/config.hpp>
#include <constgrad/eigen/nodes/call.hpp>

namespace constgrad::detail::active {

/// Scalars of one tape, of which one may be a plain number.
template <class A, class B>
concept MergingOperands =
    (HasNodes<A> && (std::same_as<B, A> || std::same_as<B, Plain<A>>)) || (HasNodes<B> && std::same_as<A, Plain<B>>);

/// A parameter, as the temporary that it was given as.
template <class X> CONSTGRAD_HOST_INLINE X passed_on(const X& parameter) {
  if constexpr (HasNodes<X>) {
    return Traits<X>::passed_on(parameter);
  } else {
    return parameter;
  }
}

}  // namespace constgrad::detail::active

namespace Eigen::internal {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are a name and an operator
#define CONSTGRAD_FUNCTOR(name, symbol)                                                              \
  template <class A, class B>                                                                        \
    requires constgrad::detail::active::MergingOperands<A, B>                                        \
  struct name<A, B> : binary_op_base<A, B> {                                                         \
    using result_type = std::conditional_t<constgrad::detail::active::HasNodes<A>, A, B>;            \
    CONSTGRAD_HOST_INLINE result_type operator()(A a, B b) const {                                   \
      return constgrad::detail::active::passed_on(a) symbol constgrad::detail::active::passed_on(b); \
    }                                                                                                \
  };
CONSTGRAD_FUNCTOR(scalar_sum_op, +)
CONSTGRAD_FUNCTOR(scalar_difference_op, -)
CONSTGRAD_FUNCTOR(scalar_product_op, *)
CONSTGRAD_FUNCTOR(scalar_quotient_op, /)
#undef CONSTGRAD_FUNCTOR
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace Eigen::internal
