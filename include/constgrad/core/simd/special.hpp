#pragma once
// erf, atan, atan2, hypot, sinh and cosh of packs.
#include <constgrad/core/simd/exp.hpp>
#include <numbers>

namespace constgrad::detail::simd {

/// x + x P(x^2) below 1, and 1 - exp Q(|x| - 1) from there to where erf rounds to 1.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> erf(Pack<T, W> x) {
  const Pack<T, W> z = x * x, t = at_most(abs(x), by_type<T>(4, 6)) - 1;
  Pack<T, W> near, far;
  if constexpr (sizeof(T) == 4) {
    near = mul_add(
        z, polynomial(z, -0.376126271, 0.112836001, -0.0268544432, 0.00518953261, -0.000802081694, 7.8890382e-05),
        0.128379166);
    far = mul_add(
        t, polynomial(t, -2.63896682, -0.843118317, -0.0415007742, 0.00989105103, -0.00182628995, 0.000185609568),
        -1.84960552);
  } else {
    near = mul_add(
        z,
        polynomial(z, -0.3761263890318355, 0.11283791670945251, -0.026866170643275792, 0.005223977607420334,
                   -0.0008548325989561986, 0.00012055295316864877, -1.4924744600322045e-05, 1.6447516972683622e-06,
                   -1.6209170996591047e-07, 1.37229568537295e-08, -7.801155686968211e-10),
        0.12837916709551256);
    far = mul_add(t,
                  polynomial(t, -2.6389675142347753, -0.8431072563594346, -0.041561098024728876, 0.010033825176276693,
                             -0.0019779012022787365, 0.00023731639357806863, 2.6296412137205538e-05,
                             -2.719909732083664e-05, 9.671509536673784e-06, -2.13204416696361e-06, 2.04873225460993e-07,
                             5.7984747873666934e-08, -3.338260076521442e-08, 8.516774450808574e-09,
                             -1.3187908560583298e-09, 1.192963386499275e-10, -4.863742603655395e-12),
                  -1.8496055099332482);
  }
  return select(z < 1, mul_add(x, near, x), flip_sign(1 - exp(far), x));
}

/// With a = |x|, it is atan a, pi / 4 + atan((a - 1) / (a + 1)), or pi / 2 - atan(1 / a).
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> atan(Pack<T, W> x) {
  using P = Pack<T, W>;
  const P a = abs(x);
  const Mask<T, W> low = a < 0.66, high = a > 2.4;
  const P t = select(low, a, select(high, P(-1), a - 1)) / select(low, P(1), select(high, a, a + 1)), z = t * t;
  const P quarters = select(low, P(0), select(high, P(2), P(1)));
  P series;
  if constexpr (sizeof(T) == 4) {
    series = polynomial(z, -0.333332268, 0.199949953, -0.142065139, 0.105206216, -0.0674610256, 0.0249532986);
  } else {
    series = polynomial(z, -0.33333333333332366, 0.1999999999979389, -0.14285714270274577, 0.11111110525249268,
                        -0.0909089586766997, 0.07692113620249874, -0.06664710638476638, 0.05868336702314142,
                        -0.05190184760426829, 0.04482364804922467, -0.03554965228653729, 0.02329302249180706,
                        -0.01068117077501095, 0.0024678851130284355);
  }
  constexpr T quarter = std::numbers::pi_v<T> / 4, rest = by_type<T>(-2.18556950e-08, 3.061616997868383e-17);
  return flip_sign(mul_add(quarters, quarter, rounded(t + mul_add(t * z, series, quarters * rest))), x);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> atan2(Pack<T, W> y, Pack<T, W> x) {
  constexpr T pi = std::numbers::pi_v<T>, rest = by_type<T>(-8.74227801e-08, 1.2246467991473532e-16);
  const Pack<T, W> ratio = abs(y) / abs(x), angle = atan(ratio);
  return mended(
      copysign(select(x < 0, rounded(rest - angle) + pi, angle), y), !isnan(ratio),
      [](T a, T b) { return std::atan2(a, b); }, y, x);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> hypot(Pack<T, W> x, Pack<T, W> y) {
  return mended(
      sqrt(x * x + y * y), is_moderate(x, y) || (x == 0 && y == 0), [](T a, T b) { return std::hypot(a, b); }, x, y);
}

/// exp(a) / 2 for a >= 0, which is finite a little further than exp(a).
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> half_exp(Pack<T, W> a) {
  a = at_most(a, exp_highest<T> + 1);
  const Nearest<T, W, 2 * exponent_bias<T> - 1> k(a, log2_e<T>);
  const Pack<T, W> r = mul_add(k.n, -ln2_low<T>, rounded(mul_add(k.n, -ln2_high<T>, a)));
  return times_power(1 + mul_add(r * r, exp_series(r), r), k);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> cosh(Pack<T, W> x) {
  const Pack<T, W> half = half_exp(abs(x));
  return half + 0.25 / half;
}

/// The difference cancels below 1, so there it is the Taylor series.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> sinh(Pack<T, W> x) {
  const Pack<T, W> half = half_exp(abs(x)), z = x * x;
  Pack<T, W> series;
  if constexpr (sizeof(T) == 4) {
    series = polynomial(z, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800);
  } else {
    series = polynomial(z, 1.0 / 6, 1.0 / 120, 1.0 / 5040, 1.0 / 362880, 1.0 / 39916800, 1.0 / 6227020800,
                        1.0 / 1307674368000, 1.0 / 355687428096000);
  }
  return select(z < 1, mul_add(x * z, series, x), flip_sign(half - 0.25 / half, x));
}

}  // namespace constgrad::detail::simd
