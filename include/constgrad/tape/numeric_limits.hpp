// std::numeric_limits of a Var or a Variable: those of its dtype, with each number as a constant scalar Var.
#pragma once
#include <constgrad/eigen/limits.hpp>
#include <constgrad/tape/var.hpp>

// std::complex has no limits, and so neither has its Var.
template <class X>
  requires((constgrad::detail::is_var<X> || constgrad::detail::is_variable<X>) &&
           !constgrad::detail::is_complex_v<constgrad::detail::BaseElement<X>>)
class std::numeric_limits<X>
    : public constgrad::detail::active::Limits<constgrad::detail::ScalarOf<X>, constgrad::detail::BaseElement<X>> {};
