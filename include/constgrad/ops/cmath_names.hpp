// The <cmath> names, so that `sin(x)` and `using std::sin; sin(x)` work on handles.
#pragma once
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/polar.hpp>
#include <constgrad/ops/pow.hpp>
#include <constgrad/ops/rounding.hpp>
#include <constgrad/ops/special.hpp>
#include <constgrad/ops/trigonometric.hpp>

namespace constgrad::detail::handles {

#define CONSTGRAD_ALIAS(name, function) \
  template <class... X>                 \
    requires Operands<X...>             \
  constexpr auto name(const X&... x) {  \
    return constgrad::function(x...);   \
  }
#define CONSTGRAD_NAME(name) CONSTGRAD_ALIAS(name, name)

CONSTGRAD_NAME(abs)
CONSTGRAD_NAME(acos)
CONSTGRAD_NAME(acosh)
CONSTGRAD_NAME(arg)
CONSTGRAD_NAME(asin)
CONSTGRAD_NAME(asinh)
CONSTGRAD_NAME(atan)
CONSTGRAD_NAME(atan2)
CONSTGRAD_NAME(atanh)
CONSTGRAD_NAME(cbrt)
CONSTGRAD_NAME(ceil)
CONSTGRAD_NAME(conj)
CONSTGRAD_NAME(copysign)
CONSTGRAD_NAME(cos)
CONSTGRAD_NAME(cosh)
CONSTGRAD_NAME(erf)
CONSTGRAD_NAME(erfc)
CONSTGRAD_NAME(exp)
CONSTGRAD_NAME(exp2)
CONSTGRAD_NAME(expm1)
CONSTGRAD_NAME(floor)
CONSTGRAD_NAME(fmax)
CONSTGRAD_NAME(fmin)
CONSTGRAD_NAME(fmod)
CONSTGRAD_NAME(hypot)
CONSTGRAD_NAME(imag)
CONSTGRAD_NAME(isfinite)
CONSTGRAD_NAME(isinf)
CONSTGRAD_NAME(isnan)
CONSTGRAD_NAME(lgamma)
CONSTGRAD_NAME(log)
CONSTGRAD_NAME(log10)
CONSTGRAD_NAME(log1p)
CONSTGRAD_NAME(log2)
CONSTGRAD_NAME(max)
CONSTGRAD_NAME(min)
CONSTGRAD_NAME(pow)
CONSTGRAD_NAME(real)
CONSTGRAD_NAME(round)
CONSTGRAD_NAME(sin)
CONSTGRAD_NAME(sinh)
CONSTGRAD_NAME(sqrt)
CONSTGRAD_NAME(tan)
CONSTGRAD_NAME(tanh)
CONSTGRAD_NAME(tgamma)
CONSTGRAD_NAME(trunc)
CONSTGRAD_ALIAS(fabs, abs)

template <class A, class B, class C>
  requires Operands<A, B, C>
constexpr auto fma(const A& a, const B& b, const C& c) {
  return add(mul(lift(a), b), c);
}

#undef CONSTGRAD_NAME
#undef CONSTGRAD_ALIAS

}  // namespace constgrad::detail::handles
