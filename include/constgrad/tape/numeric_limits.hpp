// std::numeric_limits of a Var or a Variable: those of its dtype, with each number as a constant scalar Var.
// Without them, the primary template would compile and give zeros.
#pragma once
#include <constgrad/tape/var.hpp>
#include <limits>

// std::complex has no limits, and so neither has its Var.
template <class X>
  requires((constgrad::detail::is_var<X> || constgrad::detail::is_variable<X>) &&
           !constgrad::detail::is_complex_v<constgrad::detail::BaseElement<X>>)
class std::numeric_limits<X> : public std::numeric_limits<constgrad::detail::BaseElement<X>> {
  using Base = std::numeric_limits<constgrad::detail::BaseElement<X>>;
  using Entry = constgrad::detail::ScalarOf<X>;

 public:
  static Entry min() { return Base::min(); }
  static Entry max() { return Base::max(); }
  static Entry lowest() { return Base::lowest(); }
  static Entry epsilon() { return Base::epsilon(); }
  static Entry round_error() { return Base::round_error(); }
  static Entry infinity() { return Base::infinity(); }
  static Entry quiet_NaN() { return Base::quiet_NaN(); }
  static Entry signaling_NaN() { return Base::signaling_NaN(); }
  static Entry denorm_min() { return Base::denorm_min(); }
};
