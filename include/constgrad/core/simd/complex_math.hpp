#pragma once
// The elementary functions of complex packs.
#include <constgrad/core/simd/complex_pack.hpp>
#include <constgrad/core/simd/log.hpp>
#include <constgrad/core/simd/scalar_math.hpp>
#include <constgrad/core/simd/special.hpp>
#include <constgrad/core/simd/trig.hpp>

namespace constgrad::detail::simd {

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> abs(ComplexPack<T, W> z) { return hypot(z.re, z.im); }

template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> has_usual_exp(ComplexPack<T, W> z) {
  return z.re < exp_highest<T> - 1 && abs(z.im) <= trig_limit<T>;
}

template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> usual_exp(ComplexPack<T, W> z) {
  const auto [sine, cosine] = reducible_sincos(z.im);
  if (!any(z.re != 0)) return {cosine, sine};  // phases
  const Pack<T, W> size = exp(z.re);
  return {size * cosine, size * sine};
}

/// The squares are summed in twice the precision, so that the real part is accurate near the unit circle too.
template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> usual_log(ComplexPack<T, W> z) {
  const Split<T, W> a = exact_product(z.re, z.re), b = exact_product(z.im, z.im);
  const Split<T, W> sum = exact_sum(max(a.high, b.high), min(a.high, b.high));
  return {0.5 * (log(sum.high) + (sum.low + (a.low + b.low)) / sum.high), atan2(z.im, z.re)};
}

template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> exp(ComplexPack<T, W> z) {
  return mended(usual_exp(z), has_usual_exp(z), [](auto x) { return std::exp(x); }, z);
}

template <Lane T, int W> inline ComplexPack<T, W> log(ComplexPack<T, W> z) {
  return mended(usual_log(z), is_moderate(z), [](auto x) { return std::log(x); }, z);
}

/// Kahan's formula, which takes the larger part from a sum that cannot cancel.
template <Lane T, int W> inline ComplexPack<T, W> sqrt(ComplexPack<T, W> z) {
  const Pack<T, W> larger = sqrt(0.5 * (sqrt(z.re * z.re + z.im * z.im) + abs(z.re)));
  const Pack<T, W> smaller = abs(z.im) / (larger + larger);
  const ComplexPack<T, W> root{select(z.re < 0, smaller, larger), copysign(select(z.re < 0, larger, smaller), z.im)};
  return mended(root, is_moderate(z), [](auto x) { return std::sqrt(x); }, z);
}

/// Whole exponents are left to the scalar function, which multiplies.
template <Lane T, int W> inline ComplexPack<T, W> pow(ComplexPack<T, W> x, ComplexPack<T, W> y) {
  const ComplexPack<T, W> exponent = y * usual_log(x);
  const Mask<T, W> is_usual = is_moderate(x) && has_usual_exp(exponent) && (y.im != 0 || floor(y.re) != y.re);
  return mended(usual_exp(exponent), is_usual, [](auto base, auto power) { return simd::pow(base, power); }, x, y);
}

template <Lane T, int W> inline Two<ComplexPack<T, W>> sincos(ComplexPack<T, W> z) {
  const auto [sine, cosine] = sincos(z.re);
  const Pack<T, W> odd = sinh(z.im), even = cosh(z.im);
  const Mask<T, W> is_usual = isfinite(z.re) && isfinite(even);
  return {mended(ComplexPack<T, W>{sine * even, cosine * odd}, is_usual, std_sin, z),
          mended(ComplexPack<T, W>{cosine * even, -(sine * odd)}, is_usual, std_cos, z)};
}
template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> sin(ComplexPack<T, W> z) { return sincos(z).first; }
template <Lane T, int W> CONSTGRAD_INLINE ComplexPack<T, W> cos(ComplexPack<T, W> z) { return sincos(z).second; }

}  // namespace constgrad::detail::simd
