#pragma once
// pow of packs, as exp(y log x). The exponential multiplies the relative error of its argument by up to 745, so the
// logarithm and the product are carried in two numbers each.
#include <constgrad/core/simd/exp.hpp>
#include <constgrad/core/simd/log.hpp>

namespace constgrad::detail::simd {

/// log x = k log 2 + 2 s + s^3 (2/3 + s^2 R(s^2)), with s = (m - 1) / (m + 1). Only R is in plain precision.
template <Lane T, int W> CONSTGRAD_INLINE Split<T, W> split_log(Factored<T, W> x) {
  using P = Pack<T, W>;
  const P f = rounded(x.significand - 1), s = rounded(f / (x.significand + 1));
  const P remainder = residual(-s, f, rounded(mul_add(s, -2, f)));

  const auto [z, z_low] = exact_product(s, s);
  const auto [cube, cube_low] = exact_product(s, z);
  P series;
  if constexpr (sizeof(T) == 4) {
    series = mul_add(mul_add(z, 0.23419632, 0.285470903), z, 0.400001526);
  } else {
    series = mul_add(polynomial(z, 0.2857142857144384, 0.22222222217789608, 0.1818181884402727, 0.15384558425028869,
                                0.1333626467370347, 0.11675776464515929, 0.1198179386807643),
                     z, 0.3999999999999998);
  }
  const P two_thirds = 2.0 / 3, weight = rounded(mul_add(z, series, two_thirds));
  const P weight_low =
      rounded(mul_add(z, series, rounded(two_thirds - weight))) + by_type<T>(-0x1.555556p-26, 0x1.5555555555555p-55);
  const auto [tail, tail_low] = exact_product(cube, weight);

  const Split<T, W> head = exact_sum(x.exponent * ln2_high<T>, s + s), total = exact_sum(head.high, tail);
  // s is short by remainder (1 - s) / 2, and the slope of 2 atanh s is 2 (1 + s^2 + s^4 + ...).
  P low = mul_add(mul_add(-s, remainder, remainder), mul_add(z, z, z) + 1, mul_add(x.exponent, ln2_low<T>, head.low));
  low = mul_add(mul_add(s, z_low, cube_low), weight, low);
  return {total.high, mul_add(cube, weight_low, low) + (tail_low + total.low)};
}

/// exp(y * logarithm). The error before the last addition is far below half an ulp, so exact powers come out exact.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> exp_of_product(Pack<T, W> y, Split<T, W> logarithm) {
  const Split<T, W> product = exact_product(y, logarithm.high);
  const Pack<T, W> x = at_most(at_least(product.high, exp_lowest<T>), exp_highest<T>);
  const Pack<T, W> x_low = select(x == product.high, mul_add(y, logarithm.low, product.low), Pack<T, W>(0));
  const Nearest<T, W, 2 * exponent_bias<T>> k(x, log2_e<T>);
  const Pack<T, W> r = rounded(mul_add(k.n, -ln2_high<T>, x));
  const Split<T, W> head = exact_sum(Pack<T, W>(1), r);
  const Pack<T, W> tail = mul_add(r * r, exp_series(r), head.low);
  // The low part is ready last, so it stays out of the series and enters as the factor 1 + expm1(low).
  Pack<T, W> low = mul_add(k.n, -ln2_low<T>, x_low);
  if constexpr (sizeof(T) == 4) low = mul_add(low * 0.5, low, low);
  return times_power(head.high + rounded(mul_add(head.high + tail, low, tail)), k);
}

/// The cases of C's pow that |x|^y does not cover.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> pow_special_cases(Pack<T, W> x, Pack<T, W> y, Pack<T, W> result) {
  using P = Pack<T, W>;
  const Mask<T, W> zero = x == 0, extreme = zero || abs(x) == infinity<T>, whole = floor(y) == y;
  result = select(extreme, select(zero == (y < 0), P(infinity<T>), P(0)), result);
  result = select(whole && floor(y * 0.5) != y * 0.5, flip_sign(result, x), result);
  result =
      select(isnan(x) || isnan(y) || (x < 0 && !extreme && !whole), P(std::numeric_limits<T>::quiet_NaN()), result);
  return select(x == 1 || y == 0, P(1), result);
}

template <Lane T, int W> inline Pack<T, W> pow(Pack<T, W> x, Pack<T, W> y) {
  if constexpr (!has_fma && sizeof(T) * W == 16) {  // so few lanes do not repay exact products without FMA
    for (int i = 0; i < W; ++i) x.set(i, std::pow(x[i], y[i]));
    return x;
  }
  // From here up, y is even and every result but 1 is out of range.
  constexpr T huge = T(0x1p64);
  const bool unusual = !all(is_positive_normal(x) && abs(y) < huge);
  Factored<T, W> base = factor_normal(x);
  if (unusual) [[unlikely]] {
    base = factor_any(abs(x));
    y = at_most(at_least(y, -huge), huge);
  }
  const Pack<T, W> result = exp_of_product(y, split_log(base));
  if (unusual) [[unlikely]] {
    return pow_special_cases(x, y, result);
  }
  return result;
}

}  // namespace constgrad::detail::simd
