// The logarithm of a complement, from the logarithm of a probability.
#pragma once
#include <constgrad/stats/entrywise.hpp>

namespace constgrad {
namespace op {

/// Whichever of exp(x) and 1 - exp(x) is the smaller is formed directly (Maechler, 2012).
struct Log1mExp : detail::RealOp {
  static constexpr std::string_view name = "Log1mExp";
  template <detail::Real T> CONSTGRAD_INLINE static T eval(T x) {
    namespace simd = detail::simd;
    return simd::select(x > T(-std::numbers::ln2), simd::log(T(-simd::expm1(x))), simd::log1p(T(-simd::exp(x))));
  }
};

}  // namespace op

/// log(1 - exp(x)), for x <= 0.
inline constexpr Op<op::Log1mExp> log1mexp;

// From 0 up the slope is the value: -inf, and then NaN.
CONSTGRAD_DERIVATIVE(op::Log1mExp, where(x < 0, exp(x) / expm1(x), z));

}  // namespace constgrad
