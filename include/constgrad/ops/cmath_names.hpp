// The <cmath> names, so that `sin(x)` and `using std::sin; sin(x)` work on handles.
#pragma once
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/internal/parts.hpp>
#include <constgrad/ops/polar.hpp>
#include <constgrad/ops/pow.hpp>
#include <constgrad/ops/rounding.hpp>
#include <constgrad/ops/special.hpp>
#include <constgrad/ops/trigonometric.hpp>

/// Calls X on each name. Vars and duals share the list.
// clang-format off
#define CONSTGRAD_CMATH_NAMES(X) CONSTGRAD_UNORDERED_NAMES(X) X(max) X(min)
#define CONSTGRAD_UNORDERED_NAMES(X) \
  X(abs) X(acos) X(acosh) X(arg) X(asin) X(asinh) X(atan) X(atan2) X(atanh) X(cbrt) X(ceil) X(conj) X(copysign) \
  X(cos) X(cosh) X(erf) X(erfc) X(exp) X(exp2) X(expm1) X(floor) X(fmax) X(fmin) X(fmod) X(hypot) X(imag) \
  X(isfinite) X(isinf) X(isnan) X(lgamma) X(log) X(log10) X(log1p) X(log2) X(pow) X(real) X(round) \
  X(sin) X(sinh) X(sqrt) X(tan) X(tanh) X(tgamma) X(trunc)
// clang-format on

namespace constgrad::detail::handles {

#define CONSTGRAD_ALIAS(name, function)                    \
  template <class... X>                                    \
    requires Operands<X...>                                \
  constexpr auto name(const X&... x) {                     \
    CONSTGRAD_RETURN_LAZY(constgrad::function(x...), x...) \
  }
#define CONSTGRAD_NAME(name) CONSTGRAD_ALIAS(name, name)

CONSTGRAD_CMATH_NAMES(CONSTGRAD_NAME)
CONSTGRAD_ALIAS(fabs, abs)

// Eigen's other functions of an array. Like all of these, they are variadic so that a user's of the same name wins.
#define CONSTGRAD_MEMBER_NAME(name)    \
  template <Handle... X>               \
    requires(sizeof...(X) == 1)        \
  constexpr auto name(const X&... x) { \
    return (x.name(), ...);            \
  }
CONSTGRAD_MEMBER_NAME(abs2)
CONSTGRAD_MEMBER_NAME(cube)
CONSTGRAD_MEMBER_NAME(inverse)
CONSTGRAD_MEMBER_NAME(rsqrt)
CONSTGRAD_MEMBER_NAME(sign)
CONSTGRAD_MEMBER_NAME(square)
#undef CONSTGRAD_MEMBER_NAME

template <class A, class B, class C>
  requires Operands<A, B, C>
constexpr auto fma(const A& a, const B& b, const C& c) {
  return add(mul(lift(a), b), c);
}

template <class... X>
  requires(sizeof...(X) == 3 && Operands<X...>)
constexpr auto lerp(const X&... x) {
  return
      [](const auto& a, const auto& b, const auto& t) { return add(mul(sub(1, lift(t)), a), mul(lift(t), b)); }(x...);
}

#undef CONSTGRAD_NAME
#undef CONSTGRAD_ALIAS

}  // namespace constgrad::detail::handles
