// The operators and <cmath> names of duals.
#pragma once
#include <constgrad/dual/dispatch.hpp>
#include <constgrad/eigen/number_idioms.hpp>
#include <constgrad/eigen/scalar_functions.hpp>
#include <constgrad/ops/cmath_names.hpp>
#include <iosfwd>

namespace constgrad::detail::duals {

template <class T, int N> CONSTGRAD_HOST_INLINE Dual<T, N> operator+(const Dual<T, N>& x) { return x; }
template <class T, int N> CONSTGRAD_HOST_INLINE Dual<T, N> operator-(const Dual<T, N>& x) {
  return duals::apply<Call<op::Neg>>(x);
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define CONSTGRAD_ARITHMETIC(symbol, assignment, O)                                       \
  template <class A, class B>                                                             \
    requires DualOperands<A, B>                                                           \
  CONSTGRAD_HOST_INLINE Deepest<A, B> operator symbol(const A & a, const B & b) {         \
    using D = Deepest<A, B>;                                                              \
    return duals::apply<Call<O>>(duals::as_operand_of<D>(a), duals::as_operand_of<D>(b)); \
  }                                                                                       \
  template <class T, int N, OperandOf<Dual<T, N>> B>                                      \
  CONSTGRAD_HOST_INLINE Dual<T, N>& operator assignment(Dual<T, N>& a, const B & b) {     \
    a = a symbol b;                                                                       \
    return a;                                                                             \
  }                                                                                       \
  template <class T, int N, std::floating_point P>                                        \
  auto operator symbol(const Dual<T, N>& x, const std::complex<P>& z) {                   \
    return x symbol active::constant_like<Dual<T, N>>(z);                                 \
  }                                                                                       \
  template <class T, int N, std::floating_point P>                                        \
  auto operator symbol(const std::complex<P>& z, const Dual<T, N>& x) {                   \
    return active::constant_like<Dual<T, N>>(z) symbol x;                                 \
  }
CONSTGRAD_ARITHMETIC(+, +=, op::Add)
CONSTGRAD_ARITHMETIC(-, -=, op::Sub)
CONSTGRAD_ARITHMETIC(*, *=, op::Mul)
CONSTGRAD_ARITHMETIC(/, /=, op::Div)
#undef CONSTGRAD_ARITHMETIC

#define CONSTGRAD_COMPARISON(symbol)                                                           \
  template <class A, class B>                                                                  \
    requires DualOperands<A, B>                                                                \
  CONSTGRAD_HOST_INLINE bool operator symbol(const A& a, const B& b) {                         \
    using P = PlainUnder<Deepest<A, B>>;                                                       \
    return static_cast<P>(duals::plain_value(a)) symbol static_cast<P>(duals::plain_value(b)); \
  }
CONSTGRAD_COMPARISON(<)
CONSTGRAD_COMPARISON(<=)
CONSTGRAD_COMPARISON(>)
CONSTGRAD_COMPARISON(>=)
CONSTGRAD_COMPARISON(==)
CONSTGRAD_COMPARISON(!=)
#undef CONSTGRAD_COMPARISON

/// The named function, with no call between that the compiler could decline to inline.
template <class Fn, class... X> CONSTGRAD_HOST_INLINE auto call_named(const Function<Fn>& /*function*/, const X&... x) {
  return Dispatch<OnDualNumbers>::call<Fn>(active::without_enum(x)...);
}

#define CONSTGRAD_ALIAS(name, function)                  \
  template <class... X>                                  \
    requires DualOperands<X...>                          \
  CONSTGRAD_HOST_INLINE auto name(const X&... x) {       \
    return duals::call_named(constgrad::function, x...); \
  }
#define CONSTGRAD_NAME(name) CONSTGRAD_ALIAS(name, name)
CONSTGRAD_CMATH_NAMES(CONSTGRAD_NAME)
CONSTGRAD_ALIAS(fabs, abs)
#undef CONSTGRAD_NAME
#undef CONSTGRAD_ALIAS
// NOLINTEND(bugprone-macro-parentheses)

CONSTGRAD_USING_ACTIVE_NAMES
CONSTGRAD_USING_NUMBER_IDIOMS

// More specialised than std::min and std::max.
template <class T, int N> CONSTGRAD_HOST_INLINE Dual<T, N> min(const Dual<T, N>& a, const Dual<T, N>& b) {
  return duals::apply<Call<op::Min>>(a, b);
}
template <class T, int N> CONSTGRAD_HOST_INLINE Dual<T, N> max(const Dual<T, N>& a, const Dual<T, N>& b) {
  return duals::apply<Call<op::Max>>(a, b);
}

// Jets before Ceres 2.2 take the second operand of fmax at a tie, and the first of fmin. Later ones take the mean.
template <bool TakesFirst, class A, class B>
CONSTGRAD_HOST_INLINE Deepest<A, B> with_tie_of_jets(const auto& function, const A& a, const B& b) {
  using D = Deepest<A, B>;
  if (a == b && kinks::follows_jets()) [[unlikely]]
    return kinks::rule == KinkRule::averaging_jets ? D((a + b) / 2) : D(nth<TakesFirst ? 0 : 1>(a, b));
  return duals::call_named(function, a, b);
}
template <class A, class B>
  requires DualOperands<A, B>
CONSTGRAD_HOST_INLINE auto fmax(const A& a, const B& b) {
  return duals::with_tie_of_jets<false>(constgrad::fmax, a, b);
}
template <class A, class B>
  requires DualOperands<A, B>
CONSTGRAD_HOST_INLINE auto fmin(const A& a, const B& b) {
  return duals::with_tie_of_jets<true>(constgrad::fmin, a, b);
}

template <class A, class B, class C>
  requires DualOperands<A, B, C>
CONSTGRAD_HOST_INLINE Deepest<A, B, C> fma(const A& a, const B& b, const C& c) {
  return a * b + c;
}

/// As a Jet is printed: `[value ; tangent, tangent]`.
template <class Char, class Traits, class T, int N>
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, const Dual<T, N>& x) {
  out << '[' << x.a << " ; ";
  for (int k = 0; k < N; ++k) out << (k == 0 ? "" : ", ") << x.v[k];
  return out << ']';
}

}  // namespace constgrad::detail::duals
