// += and its like, for handles and for Vars.
#pragma once
#include <constgrad/trace/expr.hpp>
#include <utility>

namespace constgrad::detail {

// tape/ specialises both.
/// Whether `a += b` is `a = a + b`.
template <class A, class B> inline constexpr bool takes_compound = Handle<A> && Traceable<B>;
/// Whether a plain number would lose the derivative of an X.
template <class X> inline constexpr bool has_derivative = Handle<X>;

namespace compound {

// A plain number refuses the assignment, as in `double total = 0; total += x`.
#define CONSTGRAD_COMPOUND(assignment, symbol)                                            \
  template <class A, class B>                                                             \
    requires takes_compound<std::remove_reference_t<A>, B>                                \
  CONSTGRAD_HOST_INLINE constexpr decltype(auto) operator assignment(A&& a, const B& b) { \
    return std::forward<A>(a) = a symbol b;                                               \
  }                                                                                       \
  template <Number A, class B>                                                            \
    requires has_derivative<B>                                                            \
  constexpr auto operator assignment(A& /*a*/, const B& /*b*/) {                          \
    return refuse<NumberAccumulates<A>>();                                                \
  }
CONSTGRAD_COMPOUND(+=, +)
CONSTGRAD_COMPOUND(-=, -)
CONSTGRAD_COMPOUND(*=, *)
CONSTGRAD_COMPOUND(/=, /)
#undef CONSTGRAD_COMPOUND

}  // namespace compound
}  // namespace constgrad::detail
