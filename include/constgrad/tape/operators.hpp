// The operators and <cmath> names of Vars. Each one compiles the same expression on handles.
#pragma once
#include <constgrad/eigen/number_idioms.hpp>
#include <constgrad/eigen/scalar_functions.hpp>
#include <constgrad/ops/compound.hpp>
#include <constgrad/ops/linalg/sparse.hpp>
#include <constgrad/tape/var.hpp>
#include <iosfwd>

namespace constgrad::detail {

template <class X>
concept IsPending = requires { typename X::PendingStep; };

template <class X>
concept Followed = is_var<X> || is_variable<X> || IsPending<X>;

template <class X>
concept WholeTensor = IsPending<X> || (Followed<X> && BaseShape<X>::rank > 0);

/// Between a scalar Var and an Eigen object of them, Eigen's own operators apply.
template <class... X>
concept TapeOperands =
    (Followed<X> || ...) && ((Value<X> || IsPending<X> || EigenSparse<X> || active::PlainReal<X>) && ...) &&
    (!(VarContainer<X> || ...) || (WholeTensor<X> || ...));

template <class X>
concept NarrowVar = is_var<X> && Narrow<typename X::value_type>;

/// An operation takes these by value. Only a temporary then arrives fresh.
template <class... X>
concept ScalarOperands = (NarrowVar<X> || ...) && ((NarrowVar<X> || std::is_arithmetic_v<X>) && ...);

template <class... X>
concept OtherOperands = TapeOperands<X...> && !ScalarOperands<X...>;

template <class T, class B>
inline constexpr bool takes_compound<Var<T>, B> = Value<B> || IsPending<B> || active::PlainReal<B>;
template <Followed X> inline constexpr bool has_derivative<X> = true;

template <class X> struct Resolving {
  using Step = Itself;
  CONSTGRAD_HOST_INLINE static const X& operand(const X& x) { return x; }
};
template <IsPending X> struct Resolving<X> {
  using Step = typename X::PendingStep;
  static const auto& operand(const X& x) { return x.operand(); }
};

template <class Fn, class... Step> struct AfterSteps {
  constexpr auto operator()(const auto&... x) const { return Chained<Itself, Fn>{}(Step{}(x)...); }
};

template <class Fn, class... X> CONSTGRAD_HOST_INLINE auto operate(const X&... x) {
  if constexpr ((std::is_enum_v<X> || ...)) {
    return detail::operate<Fn>(active::without_enum(x)...);
  } else if constexpr ((IsPending<X> || ...)) {
    return dispatch<AfterSteps<Fn, typename Resolving<X>::Step...>>(Resolving<X>::operand(x)...);
  } else if constexpr (((Handle<X> || OnDuals<X>) || ...)) {
    return dispatch<Fn>(x...);
  } else {
    return Dispatch<Taping>::call<Fn>(x...);  // `dispatch` is not always inlined
  }
}

template <class X> CONSTGRAD_HOST_INLINE const X& expiring(X& parameter) {
  if constexpr (is_var<X>) VarAccess::expire(parameter);
  return parameter;
}

/// A named function, on parameters that end with the call.
template <class Fn, class... X> CONSTGRAD_HOST_INLINE auto on_parameters(const Function<Fn>& /*function*/, X&... x) {
  return operate<Fn>(detail::expiring(x)...);
}

namespace taped {

template <Followed X> CONSTGRAD_HOST_INLINE auto operator+(const X& x) { return x.eval(); }
template <Followed X>
  requires(!NarrowVar<X>)
CONSTGRAD_HOST_INLINE auto operator-(const X& x) {
  return operate<ApplyOp<Call<op::Neg>>>(x);
}
template <NarrowVar X> CONSTGRAD_HOST_INLINE auto operator-(X x) { return on_parameters(Op<op::Neg>{}, x); }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and operators
#define CONSTGRAD_OPERATOR(Name, symbol)                                                 \
  struct Name {                                                                          \
    constexpr auto operator()(const auto& a, const auto& b) const { return a symbol b; } \
  };                                                                                     \
  template <class A, class B>                                                            \
    requires OtherOperands<A, B>                                                         \
  CONSTGRAD_HOST_INLINE auto operator symbol(const A& a, const B& b) {                   \
    return operate<Name>(a, b);                                                          \
  }                                                                                      \
  template <class A, class B>                                                            \
    requires ScalarOperands<A, B>                                                        \
  CONSTGRAD_HOST_INLINE auto operator symbol(A a, B b) {                                 \
    return operate<Name>(detail::expiring(a), detail::expiring(b));                      \
  }
CONSTGRAD_OPERATOR(Plus, +)
CONSTGRAD_OPERATOR(Minus, -)
CONSTGRAD_OPERATOR(Times, *)
CONSTGRAD_OPERATOR(Over, /)
CONSTGRAD_OPERATOR(Below, <)
CONSTGRAD_OPERATOR(AtMost, <=)
CONSTGRAD_OPERATOR(Above, >)
CONSTGRAD_OPERATOR(AtLeast, >=)
CONSTGRAD_OPERATOR(Same, ==)
CONSTGRAD_OPERATOR(Different, !=)
#undef CONSTGRAD_OPERATOR

using compound::operator+=, compound::operator-=, compound::operator*=, compound::operator/=;

#define CONSTGRAD_COMPOUND(assignment, Name)                               \
  template <class T, NarrowVar B>                                          \
    requires NarrowVar<Var<T>>                                             \
  CONSTGRAD_HOST_INLINE Var<T>& operator assignment(Var<T>& a, B b) {      \
    Var<T> left = a;                                                       \
    return a = operate<Name>(detail::expiring(left), detail::expiring(b)); \
  }
CONSTGRAD_COMPOUND(+=, Plus)
CONSTGRAD_COMPOUND(-=, Minus)
CONSTGRAD_COMPOUND(*=, Times)
CONSTGRAD_COMPOUND(/=, Over)
#undef CONSTGRAD_COMPOUND

#define CONSTGRAD_ALIAS(name, function)                      \
  template <class... X>                                      \
    requires OtherOperands<X...>                             \
  CONSTGRAD_HOST_INLINE auto name(const X&... x) {           \
    return constgrad::function(active::without_enum(x)...);  \
  }                                                          \
  template <class... X>                                      \
    requires ScalarOperands<X...>                            \
  CONSTGRAD_HOST_INLINE auto name(X... x) {                  \
    return detail::on_parameters(constgrad::function, x...); \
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
template <class T> auto min(const Var<T>& a, const Var<T>& b) { return constgrad::min(a, b); }
template <class T> auto max(const Var<T>& a, const Var<T>& b) { return constgrad::max(a, b); }

template <class A, class B, class C>
  requires TapeOperands<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  constexpr auto body = [](const auto&... x) { return handles::fma(x...); };
  return dispatch<decltype(body)>(a, b, c);
}

template <class Char, class Traits, class X>
  requires(is_var<X> || is_variable<X>)
std::basic_ostream<Char, Traits>& operator<<(std::basic_ostream<Char, Traits>& out, const X& x) {
  return out << detail::read_base(x);
}

}  // namespace taped
}  // namespace constgrad::detail
