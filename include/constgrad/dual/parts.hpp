// What can be asked of a number, or of all the levels of a dual.
#pragma once
#include <constgrad/core/simd/math.hpp>
#include <constgrad/dual/traits.hpp>

namespace constgrad::detail::duals {

/// The number under every level.
template <class X> CONSTGRAD_HOST_INLINE PlainUnder<X> plain_value(const X& x) {
  if constexpr (IsDual<X>) {
    return duals::plain_value(x.a);
  } else {
    return x;
  }
}

/// Whether x is zero, with all its derivatives.
template <class X> CONSTGRAD_HOST_INLINE bool vanishes(const X& x) {
  if constexpr (IsDual<X>) {
    bool all = duals::vanishes(x.a);
    for (int k = 0; k < X::DIMENSION; ++k) all = all && duals::vanishes(x.v[k]);
    return all;
  } else {
    return x == X(0);
  }
}

/// Whether x is zero, and all its derivatives are masked.
template <class X> CONSTGRAD_HOST_INLINE bool is_constant_zero(const X& x) {
  if constexpr (IsDual<X>) {
    return duals::is_constant_zero(x.a) && x.v.is_all_masked();
  } else {
    return x == X(0);
  }
}

/// It may also be false where a sum of finite parts overflows.
template <class X> CONSTGRAD_HOST_INLINE bool is_all_finite(const X& x) {
  if constexpr (IsDual<X>) {
    return duals::is_all_finite(x.a + x.v.sum());
  } else {
    return simd::isfinite(x);
  }
}

}  // namespace constgrad::detail::duals
