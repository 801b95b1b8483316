// The <cmath> names, so that `sin(x)` and `using std::sin; sin(x)` work on handles.
#pragma once
#include <constgrad/ops/abs.hpp>
#include <constgrad/ops/pow.hpp>

namespace constgrad::detail::handles {

#define CONSTGRAD_ALIAS(name, function) \
  template <class... X>                 \
    requires Operands<X...>             \
  constexpr auto name(const X&... x) {  \
    return constgrad::function(x...);   \
  }
#define CONSTGRAD_NAME(name) CONSTGRAD_ALIAS(name, name)

CONSTGRAD_NAME(abs)
CONSTGRAD_NAME(conj)
CONSTGRAD_NAME(cos)
CONSTGRAD_NAME(exp)
CONSTGRAD_NAME(imag)
CONSTGRAD_NAME(log)
CONSTGRAD_NAME(max)
CONSTGRAD_NAME(min)
CONSTGRAD_NAME(pow)
CONSTGRAD_NAME(real)
CONSTGRAD_NAME(sin)
CONSTGRAD_NAME(sqrt)
CONSTGRAD_NAME(tanh)
CONSTGRAD_ALIAS(fabs, abs)

#undef CONSTGRAD_NAME
#undef CONSTGRAD_ALIAS

}  // namespace constgrad::detail::handles
