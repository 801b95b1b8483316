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

/// ops/assignment.hpp defines it.
template <bool Adds, class T, class F> constexpr Expr<T, F> updated_part(const Expr<T, F>& part, const auto& update);

/// An array that is a temporary, and so may be a list of entries of which one repeats.
template <class A> inline constexpr bool is_array_part = false;
template <Handle A> inline constexpr bool is_array_part<A> = rank_of<A> > 0 && !std::is_const_v<A>;

namespace compound {

// A plain number refuses the assignment, as in `double total = 0; total += x`.
#define CONSTGRAD_COMPOUND(assignment, symbol, adds)                                      \
  template <class A, class B>                                                             \
    requires takes_compound<std::remove_reference_t<A>, B>                                \
  CONSTGRAD_HOST_INLINE constexpr decltype(auto) operator assignment(A&& a, const B& b) { \
    if constexpr (is_array_part<A>) {                                                     \
      return updated_part<adds>(a, [&](const auto& part) { return part symbol b; });      \
    } else {                                                                              \
      return std::forward<A>(a) = a symbol b;                                             \
    }                                                                                     \
  }                                                                                       \
  template <Number A, class B>                                                            \
    requires has_derivative<B>                                                            \
  constexpr auto operator assignment(A& /*a*/, const B& /*b*/) {                          \
    return refuse<NumberAccumulates<A>>();                                                \
  }
CONSTGRAD_COMPOUND(+=, +, true)
CONSTGRAD_COMPOUND(-=, -, true)
CONSTGRAD_COMPOUND(*=, *, false)
CONSTGRAD_COMPOUND(/=, /, false)
#undef CONSTGRAD_COMPOUND

}  // namespace compound
}  // namespace constgrad::detail
