#pragma once
// exp, exp2, expm1 and tanh of packs. None of them branches: arguments are clamped to where the result saturates.
#include <constgrad/core/simd/arithmetic.hpp>
#include <numbers>

namespace constgrad::detail::simd {

/// exp is 0 below the first bound, and infinite above the second.
template <Lane T> inline constexpr T exp_lowest = by_type<T>(-105, -746);
template <Lane T> inline constexpr T exp_highest = by_type<T>(89, 710);

/// The whole number n nearest to x * factor, and n + Bias in the low bits of a word.
template <Lane T, int W, int Bias> struct Nearest {
  Pack<T, W> shifted, n;

  CONSTGRAD_INLINE Nearest(Pack<T, W> x, T factor)
      : shifted(rounded(mul_add(x, factor, rounder<T> + Bias))), n(rounded(shifted - (rounder<T> + Bias))) {}

  /// 2^(n + Bias - exponent_bias)
  CONSTGRAD_INLINE Pack<T, W> power() const { return Pack<T, W>::from(shifted.words() << fraction_bits<T>); }
};

/// x 2^(n + Bias - 2 exponent_bias) in two factors, since that power itself may be out of range.
template <Lane T, int W, int Bias> CONSTGRAD_INLINE Pack<T, W> times_power(Pack<T, W> x, Nearest<T, W, Bias> exponent) {
  const auto whole = exponent.shifted.words(), half = whole >> 1;
  return rounded(x * Pack<T, W>::from(half << fraction_bits<T>)) * Pack<T, W>::from((whole - half) << fraction_bits<T>);
}

/// (exp r - 1 - r) / r^2, for |r| <= log(2) / 2.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> exp_series(Pack<T, W> r) {
  if constexpr (sizeof(T) == 4) {
    return polynomial(r, 0.49999997, 0.166665435, 0.0416672006, 0.00836653821, 0.00138825283);
  } else {
    return polynomial(r, 0.5000000000000006, 0.16666666666666588, 0.04166666666657656, 0.008333333333389615,
                      0.0013888888931631372, 0.00019841269718952052, 2.4801505188937746e-05, 2.7557407506101864e-06,
                      2.762607340086404e-07, 2.5053817270939296e-08);
  }
}

/// exp x = 2^n exp r, with r = x - n log 2.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> exp(Pack<T, W> x) {
  x = at_most(at_least(x, exp_lowest<T>), exp_highest<T>);
  const Nearest<T, W, 2 * exponent_bias<T>> k(x, log2_e<T>);
  const Pack<T, W> r = mul_add(k.n, -ln2_low<T>, rounded(mul_add(k.n, -ln2_high<T>, x)));
  return times_power(1 + mul_add(r * r, exp_series(r), r), k);
}

/// 2^x = 2^n exp((x - n) log 2). It is exact at whole x.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> exp2(Pack<T, W> x) {
  x = at_most(at_least(x, exp_lowest<T> * log2_e<T>), exp_highest<T> * log2_e<T>);
  const Nearest<T, W, 2 * exponent_bias<T>> k(x, 1);
  const Pack<T, W> r = rounded(x - k.n) * std::numbers::ln2_v<T>;
  return times_power(1 + mul_add(r * r, exp_series(r), r), k);
}

/// expm1 x = (2^n - 1) + 2^n r + 2^n (exp r - 1 - r), formed at half size so that 2^n cannot overflow.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> expm1(Pack<T, W> x) {
  const Pack<T, W> clamped = at_most(at_least(x, by_type<T>(-20, -40)), exp_highest<T>);
  const Nearest<T, W, exponent_bias<T> - 1> k(clamped, log2_e<T>);
  const Pack<T, W> high = rounded(mul_add(k.n, -ln2_high<T>, clamped)), low = k.n * -ln2_low<T>, r = high + low;
  const Pack<T, W> scale = k.power(), head = rounded(mul_add(scale, high, rounded(scale - 0.5)));
  const Pack<T, W> half = mul_add(scale, mul_add(r * r, exp_series(r), low), head);
  // Halving would lose the last bit of a subnormal, and the sum the sign of zero.
  return select(abs(x) < std::numeric_limits<T>::epsilon() / 4, x, half + half);
}

/// With |x| = r + n log(2) / 2 and t = tanh r, the addition formula gives tanh |x| = (a + b t) / (b + a t),
/// where a = (2^n - 1) / 2 and b = (2^n + 1) / 2.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> tanh(Pack<T, W> x) {
  const Pack<T, W> clamped = at_most(abs(x), by_type<T>(10, 20));
  const Nearest<T, W, exponent_bias<T> - 1> k(clamped, 2 * log2_e<T>);
  // One part of log 2 is enough: its error grows with n, but its effect falls as 2^-n.
  const Pack<T, W> r = mul_add(k.n, -0.34657359027997264, clamped), z = r * r;
  Pack<T, W> series;
  if constexpr (sizeof(T) == 4) {
    series = mul_add(mul_add(z, -0.0527145304, 0.133311406), z, -0.333333224);
  } else {
    series = polynomial(z, -0.3333333333333249, 0.1333333333278458, -0.053968252782815834, 0.021869370741788963,
                        -0.008857308867965112, 0.003444831240236688);
  }
  const Pack<T, W> t = mul_add(r * z, series, r), a = rounded(k.power() - 0.5), b = rounded(k.power() + 0.5);
  const Pack<T, W> bottom = rounded(mul_add(a, t, b));
  if constexpr (sizeof(T) == 4) {
    return flip_sign(mul_add(b, t, a) / bottom, x);
  } else {
    // Undoing the rounding of top and bottom gains an ulp. For float, the speed is worth more.
    // b t is taken as two products by powers of two, which are exact without FMA too.
    const Split<T, W> part = exact_sum(a, k.power() * t), top = exact_sum(part.high, t * 0.5);
    const Pack<T, W> quotient = top.high / bottom, bottom_low = mul_add(a, t, rounded(b - bottom));
    return flip_sign(quotient + mul_add(-quotient, bottom_low, top.low + part.low) / bottom, x);
  }
}

}  // namespace constgrad::detail::simd
