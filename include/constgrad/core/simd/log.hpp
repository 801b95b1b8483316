#pragma once
// log, log2 and log1p of packs.
#include <constgrad/core/simd/arithmetic.hpp>

namespace constgrad::detail::simd {

/// x = 2^exponent * significand, with the significand in [sqrt(1/2), sqrt(2)).
template <Lane T, int W> struct Factored {
  Pack<T, W> exponent, significand;
};

template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> is_positive_normal(Pack<T, W> x) {
  return x >= std::numeric_limits<T>::min() && x < infinity<T>;
}

/// For positive normal x.
template <Lane T, int W> CONSTGRAD_INLINE Factored<T, W> factor_normal(Pack<T, W> x) {
  constexpr auto fraction = (typename Pack<T, W>::Word{1} << fraction_bits<T>)-1;
  const auto lowest = Pack<T, W>(0.7071067811865476).words();
  // The offset carries into the exponent field just where the significand reaches sqrt(2).
  const auto offset = x.words() + (Pack<T, W>(1).words() - lowest);
  const auto shifted = Pack<T, W>::from((offset >> fraction_bits<T>) | Pack<T, W>(rounder<T>).words());
  return {rounded(shifted - (rounder<T> + exponent_bias<T>)), Pack<T, W>::from((offset & fraction) + lowest)};
}

/// For any x. Where log x is not finite the exponent is log x, which then carries through to the result.
template <Lane T, int W> CONSTGRAD_INLINE Factored<T, W> factor_any(Pack<T, W> x) {
  using P = Pack<T, W>;
  // A subnormal is its own bits, read as a whole number, times a fixed power of two. This way nothing computes on it.
  const P whole = 1 / std::numeric_limits<T>::epsilon();
  const Mask<T, W> small = x < std::numeric_limits<T>::min();
  const auto [exponent, significand] = factor_normal(select(small, P::from(x.words() | whole.words()) - whole, x));
  const P finite = exponent + select(small, P(1 - exponent_bias<T> - fraction_bits<T>), P(0));
  const P special = select(x == 0, P(-infinity<T>), select(x < 0, P(std::numeric_limits<T>::quiet_NaN()), x));
  return {select(x > 0 && x < infinity<T>, finite, special), significand};
}

/// The quicker of the two that serves every lane.
template <Lane T, int W> CONSTGRAD_INLINE Factored<T, W> factor_lanes(Pack<T, W> x) {
  Factored<T, W> parts = factor_normal(x);
  if (!all(is_positive_normal(x))) [[unlikely]] {
    parts = factor_any(x);
  }
  return parts;
}

/// k log 2 + log(1 + f), for 1 + f in [sqrt(1/2), sqrt(2)].
/// With s = f / (2 + f), log(1 + f) = 2 atanh s = f - s (f - R(s^2)), so the error of s only touches the small term.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> log_reduced(Pack<T, W> k, Pack<T, W> f) {
  const Pack<T, W> s = f / (2 + f), z = s * s;
  Pack<T, W> series;
  if constexpr (sizeof(T) == 4) {
    series = mul_add(mul_add(z, 0.298709273, 0.399775803), z, 0.666667759);
  } else {
    series = polynomial(z, 0.6666666666666734, 0.39999999999416525, 0.2857142874207037, 0.22222198599475232,
                        0.1818356319418325, 0.15314074908778919, 0.14795743006976403);
  }
  return mul_add(k, ln2_high<T>, rounded(mul_add(s, mul_add(z, series, -f), mul_add(k, ln2_low<T>, f))));
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> log(Pack<T, W> x) {
  const Factored<T, W> parts = factor_lanes(x);
  return log_reduced(parts.exponent, rounded(parts.significand - 1));
}

/// It is exact at the powers of two.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> log2(Pack<T, W> x) {
  const Factored<T, W> parts = factor_lanes(x);
  return mul_add(log_reduced(Pack<T, W>(0), rounded(parts.significand - 1)), log2_e<T>, parts.exponent);
}

/// The rounded 1 + x only picks k. Then f = x 2^-k + (2^-k - 1) comes from x itself.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> log1p(Pack<T, W> x) {
  const Pack<T, W> u = 1 + x;
  auto [k, significand] = factor_normal(u);
  // 4 * 2^-k, as 2^-k itself may be subnormal.
  const auto scale = Pack<T, W>::from(Pack<T, W>(4).words() + significand.words() - u.words());
  Pack<T, W> f = rounded(mul_add(x, scale, rounded(scale - 4))) * 0.25;
  const Mask<T, W> usual = is_positive_normal(u);
  if (!all(usual)) [[unlikely]] {
    k = factor_any(u).exponent;
    f = select(usual, f, Pack<T, W>(0));
  }
  return copysign(log_reduced(k, f), x);
}

}  // namespace constgrad::detail::simd
