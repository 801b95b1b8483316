// The operators of handles.
#pragma once
#include <constgrad/ops/compare.hpp>
#include <constgrad/ops/compound.hpp>
#include <constgrad/ops/internal/parts.hpp>
#include <constgrad/ops/matmul.hpp>
#include <constgrad/ops/sum.hpp>
#include <iosfwd>

namespace constgrad::detail {

template <class... X>
concept Matrices = ((kind_of<X> == Kind::matrix) && ...);

namespace handles {

template <Handle X> constexpr auto operator+(const X& x) {
  constexpr bool promotes = rank_of<X> == 0 && std::is_integral_v<ElementOf<X>>;
  return CastTo<std::conditional_t<promotes, TypeOf<promoted_dtype<op::Neg, X>()>, ElementOf<X>>>{}(x);
}
template <Handle X> constexpr auto operator-(const X& x) { CONSTGRAD_RETURN_LAZY(neg(x), x) }
template <Handle X> constexpr auto operator!(const X& x) { CONSTGRAD_RETURN_LAZY(logical_not(x), x) }

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator*(const A& a, const B& b) {
  if constexpr (Matrices<A, B>) {
    CONSTGRAD_RETURN_LAZY(dispatch<EigenProduct>(a, b), a, b)
  } else if constexpr ((Matrices<A> && rank_of<B> > 0) || (Matrices<B> && rank_of<A> > 0)) {
    return refuse<MatrixTimesArray<StaticShapeOf<A>, StaticShapeOf<B>>>();
  } else {
    CONSTGRAD_RETURN_LAZY(mul(a, b), a, b)
  }
}

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator/(const A& a, const B& b) {
  if constexpr ((Matrices<A> && rank_of<B> > 0) || (Matrices<B> && rank_of<A> > 0)) {
    return refuse<MatrixTimesArray<StaticShapeOf<A>, StaticShapeOf<B>>>();
  } else {
    CONSTGRAD_RETURN_LAZY(constgrad::div(a, b), a, b)
  }
}

template <class A, class B>
  requires Operands<A, B> && std::is_integral_v<ElementOf<A>> && std::is_integral_v<ElementOf<B>>
constexpr auto operator%(const A& a, const B& b) {
  return sub(a, mul(constgrad::div(a, b), b));
}

// Printing what was refused is no second mistake.
template <IsRefused X> std::ostream& operator<<(std::ostream& out, const X& /*x*/) { return out; }

// As in Eigen, two matrices are equal if all their entries are.
template <class A, class B>
  requires Operands<A, B>
constexpr auto operator==(const A& a, const B& b) {
  if constexpr (Matrices<A, B>) {
    return equal(constgrad::sum(not_equal(a, b)), 0);
  } else {
    CONSTGRAD_RETURN_LAZY(equal(a, b), a, b)
  }
}

template <class A, class B>
  requires Operands<A, B>
constexpr auto operator!=(const A& a, const B& b) {
  if constexpr (Matrices<A, B>) {
    return not_equal(constgrad::sum(not_equal(a, b)), 0);
  } else {
    CONSTGRAD_RETURN_LAZY(not_equal(a, b), a, b)
  }
}

#define CONSTGRAD_OPERATOR(symbol, function)               \
  template <class A, class B>                              \
    requires Operands<A, B>                                \
  constexpr auto operator symbol(const A& a, const B& b) { \
    CONSTGRAD_RETURN_LAZY(function(a, b), a, b)            \
  }
CONSTGRAD_OPERATOR(+, add)
CONSTGRAD_OPERATOR(-, sub)
CONSTGRAD_OPERATOR(<, less)
CONSTGRAD_OPERATOR(<=, less_equal)
CONSTGRAD_OPERATOR(>, greater)
CONSTGRAD_OPERATOR(>=, greater_equal)
CONSTGRAD_OPERATOR(&&, logical_and)
CONSTGRAD_OPERATOR(||, logical_or)
#undef CONSTGRAD_OPERATOR

/// A handle beside an Eigen object, which a traced function cannot build.
template <class A, class B>
concept MeetsEigen =
    (Handle<std::remove_cvref_t<A>> && EigenDense<B>) || (EigenDense<std::remove_cvref_t<A>> && Handle<B>);

#define CONSTGRAD_REFUSED_OPERATOR(symbol)                    \
  template <class A, class B>                                 \
    requires MeetsEigen<A, B>                                 \
  constexpr auto operator symbol(A&& /*a*/, const B& /*b*/) { \
    return refuse<EigenInTrace<A, B>>();                      \
  }
CONSTGRAD_REFUSED_OPERATOR(+)
CONSTGRAD_REFUSED_OPERATOR(-)
CONSTGRAD_REFUSED_OPERATOR(*)
CONSTGRAD_REFUSED_OPERATOR(/)
CONSTGRAD_REFUSED_OPERATOR(+=)
CONSTGRAD_REFUSED_OPERATOR(-=)
CONSTGRAD_REFUSED_OPERATOR(*=)
CONSTGRAD_REFUSED_OPERATOR(/=)
#undef CONSTGRAD_REFUSED_OPERATOR

using compound::operator+=, compound::operator-=, compound::operator*=, compound::operator/=;

}  // namespace handles
}  // namespace constgrad::detail
