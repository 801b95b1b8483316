// The names of <cmath> that are no ops: those that read only the value, and those that are linear wherever they have a
// derivative. They serve any active scalar, alone or beside numbers.
#pragma once
#include <constgrad/eigen/active.hpp>

/// Calls X on each name.
// clang-format off
#define CONSTGRAD_ACTIVE_NAMES(X) \
  X(fdim) X(fpclassify) X(ilogb) X(isgreater) X(isgreaterequal) X(isless) X(islessequal) X(islessgreater) X(isnormal) \
  X(isunordered) X(ldexp) X(lerp) X(llrint) X(llround) X(logb) X(lrint) X(lround) X(midpoint) X(nearbyint) \
  X(nextafter) X(remainder) X(rint) X(scalbn) X(signbit)
// clang-format on

namespace constgrad::detail::active {

template <class... X>
concept Operands = (Scalar<X> || ...) && ((Scalar<X> || std::is_arithmetic_v<X>) && ...);

template <class X> auto number_in(const X& x) {
  if constexpr (Scalar<X>) {
    return active::value_of(x);
  } else {
    return x;
  }
}

namespace formulas {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CONSTGRAD_OF_VALUES(name) \
  template <class... X> auto name(const X&... x) { return std::name(active::number_in(x)...); }
#define CONSTGRAD_STEP(name) \
  template <Scalar S> S name(const S& x) { return S(std::name(active::value_of(x))); }
// NOLINTEND(bugprone-macro-parentheses)

CONSTGRAD_OF_VALUES(fpclassify)
CONSTGRAD_OF_VALUES(ilogb)
CONSTGRAD_OF_VALUES(isgreater)
CONSTGRAD_OF_VALUES(isgreaterequal)
CONSTGRAD_OF_VALUES(isless)
CONSTGRAD_OF_VALUES(islessequal)
CONSTGRAD_OF_VALUES(islessgreater)
CONSTGRAD_OF_VALUES(isnormal)
CONSTGRAD_OF_VALUES(isunordered)
CONSTGRAD_OF_VALUES(llrint)
CONSTGRAD_OF_VALUES(llround)
CONSTGRAD_OF_VALUES(lrint)
CONSTGRAD_OF_VALUES(lround)
CONSTGRAD_OF_VALUES(signbit)
CONSTGRAD_STEP(logb)
CONSTGRAD_STEP(nearbyint)
CONSTGRAD_STEP(rint)

#undef CONSTGRAD_OF_VALUES
#undef CONSTGRAD_STEP

/// At a tie it is relu, so that its kink is treated as any other.
template <class X, class Y> auto fdim(const X& x, const Y& y) {
  using S = decltype(x - y);
  if (x == y && std::isfinite(active::number_in(x))) return Traits<S>::relu(x - y);
  return x <= y ? S(0) : x - y;
}

template <class A, class B, class T> auto lerp(const A& a, const B& b, const T& t) { return (1 - t) * a + t * b; }
template <class A, class B> auto midpoint(const A& a, const B& b) { return 0.5 * a + 0.5 * b; }

/// In three steps, since the power of two may be out of range where the result is not.
template <Scalar S> S ldexp(const S& x, int exponent) {
  const Plain<S> third = std::ldexp(Plain<S>(1), exponent / 3);
  return x * third * third * std::ldexp(Plain<S>(1), exponent - 2 * (exponent / 3));
}
template <Scalar S> S scalbn(const S& x, int exponent) { return formulas::ldexp(x, exponent); }

template <class X, class Y> auto remainder(const X& x, const Y& y) {
  using S = decltype(x - y);
  const auto dividend = static_cast<Plain<S>>(active::number_in(x)),
             divisor = static_cast<Plain<S>>(active::number_in(y));
  const Plain<S> rest = std::remainder(dividend, divisor), quotient = std::round((dividend - rest) / divisor);
  const S linear = rest + active::variation(S(x));
  return quotient == 0 ? linear : S(linear - quotient * active::variation(S(y)));
}

template <Scalar S, class Y> S nextafter(const S& x, const Y& toward) {
  const Plain<S> next = std::nextafter(active::value_of(x), static_cast<Plain<S>>(active::number_in(toward)));
  return std::isfinite(active::value_of(x)) ? S(next + active::variation(x)) : S(next);
}

}  // namespace formulas

/// What each scalar's own namespace takes in. They are variadic, so that a user's function of the same name wins.
namespace functions {

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name
#define CONSTGRAD_NAME(name)     \
  template <class... X>          \
    requires Operands<X...>      \
  auto name(const X&... x) {     \
    return formulas::name(x...); \
  }
CONSTGRAD_ACTIVE_NAMES(CONSTGRAD_NAME)
#undef CONSTGRAD_NAME
// NOLINTEND(bugprone-macro-parentheses)

template <Scalar S> S frexp(const S& x, int* exponent) {
  std::frexp(active::value_of(x), exponent);
  return formulas::ldexp(x, -*exponent);
}

template <Scalar S> S modf(const S& x, S* whole) {
  const Plain<S> truncated = std::trunc(active::value_of(x));
  const S fraction = std::isinf(truncated) ? S(0) : S(x - truncated);
  *whole = S(truncated);
  return fraction;
}

}  // namespace functions
}  // namespace constgrad::detail::active

/// Brings all of them into a namespace.
#define CONSTGRAD_USING_ACTIVE_NAME(name) using constgrad::detail::active::functions::name;
#define CONSTGRAD_USING_ACTIVE_NAMES                  \
  CONSTGRAD_ACTIVE_NAMES(CONSTGRAD_USING_ACTIVE_NAME) \
  CONSTGRAD_USING_ACTIVE_NAME(frexp) CONSTGRAD_USING_ACTIVE_NAME(modf)
