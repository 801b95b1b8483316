// `std::exp(x)`, `std::max(x, 0.0)` and their like, on handles, duals and Vars. A qualified call sees only what was
// declared before it, so include this ahead of the code that makes one.
//
// The standard does not allow a program to add overloads to std. Every library that we test takes them.
#pragma once
#include <algorithm>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <constgrad/core/hide_macros.hpp>

namespace constgrad::detail {

template <class X>
concept Differentiating = Handle<X> || IsDual<X> || Followed<X>;

/// What std's own `min`, `max` and `clamp` do not take. They keep duals or Vars that all have one type.
template <class First, class... X>
concept MixedOperands = (Differentiating<First> || ... || Differentiating<X>) && (!std::is_same_v<First, X> || ...);

}  // namespace constgrad::detail

// NOLINTBEGIN(cert-dcl58-cpp, misc-unused-using-decls): it is what this header is for
namespace std {

// These are the functions that an unqualified call finds, so `using std::exp; exp(x)` is not ambiguous.
#define CONSTGRAD_STD_NAME(name) \
  using constgrad::detail::handles::name, constgrad::detail::duals::name, constgrad::detail::taped::name;
CONSTGRAD_UNORDERED_NAMES(CONSTGRAD_STD_NAME)
CONSTGRAD_STD_NAME(fabs)
CONSTGRAD_STD_NAME(fma)
CONSTGRAD_STD_NAME(lerp)
#undef CONSTGRAD_STD_NAME
CONSTGRAD_USING_ACTIVE_NAMES

#define CONSTGRAD_STD_EXTREME(name)                                                                                    \
  template <class A, class B>                                                                                          \
    requires constgrad::detail::MixedOperands<A, B>                                                                    \
  constexpr auto name(const A& a, const B& b) {                                                                        \
    return constgrad::name(a, b);                                                                                      \
  }                                                                                                                    \
  template <constgrad::detail::Handle H> constexpr auto name(const H& a, const H& b) { return constgrad::name(a, b); } \
  template <constgrad::detail::Handle H> constexpr H name(initializer_list<H> values) {                                \
    H extreme = *values.begin();                                                                                       \
    for (const H& value : values)                                                                                      \
      if (&value != values.begin()) extreme = constgrad::name(extreme, value);                                         \
    return extreme;                                                                                                    \
  }
CONSTGRAD_STD_EXTREME(min)
CONSTGRAD_STD_EXTREME(max)
#undef CONSTGRAD_STD_EXTREME

template <class X, class Low, class High>
  requires constgrad::detail::MixedOperands<X, Low, High>
constexpr auto clamp(const X& x, const Low& low, const High& high) {
  return constgrad::clip(x, low, high);
}
template <constgrad::detail::Handle H> constexpr auto clamp(const H& x, const H& low, const H& high) {
  return constgrad::clip(x, low, high);
}

}  // namespace std
// NOLINTEND(cert-dcl58-cpp, misc-unused-using-decls)

#include <constgrad/core/restore_macros.hpp>
