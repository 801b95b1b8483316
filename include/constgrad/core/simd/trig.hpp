#pragma once
// sin, cos and tan of packs.
#include <cmath>
#include <constgrad/core/simd/arithmetic.hpp>

namespace constgrad::detail::simd {

/// The largest argument that `Quadrant` reduces accurately.
template <Lane T> inline constexpr T trig_limit = by_type<T>(has_fma ? 0x1p17 : 0x1p12, 0x1p20);

/// The sine and cosine of r = a - n pi / 2, with |r| about pi / 4 at most, for 0 <= a <= trig_limit.
template <Lane T, int W> struct Quadrant {
  Pack<T, W> shifted, sine, cosine;  // n is in the low bits of `shifted`.

  CONSTGRAD_INLINE explicit Quadrant(Pack<T, W> a) : shifted(rounded(mul_add(a, 0.6366197723675814, rounder<T>))) {
    // Cody and Waite: pi / 2 in parts. The leading products are exact, through FMA or because the parts are short.
    Pack<T, W> r;
    if constexpr (has_fma && sizeof(T) == 4) {
      r = reduce(a, 0x1.921fb6p0, -0x1.777a5cp-25, -0x1.ee59dap-50);
    } else if constexpr (has_fma) {
      r = reduce(a, 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54, -0x1.f1976b7ed8fbcp-110);
    } else if constexpr (sizeof(T) == 4) {
      // The third and fourth parts would each round r, so they share one rounding.
      const Split<T, W> head = exact_sum(reduce(a, 0x1.922p0, -0x1.28p-18), reduce(0, -0x1.778p-25));
      r = reduce(rounded(head.high + reduce(head.low, 0x1.68cp-39)), 0x1.1a6264p-54);
    } else {
      r = reduce(a, 0x1.921fb544p0, 0x1.0b462p-34, -0x1.cb3b399dp-55, -0x1.d1fc8f8cbb5bfp-89);
    }
    const Pack<T, W> z = r * r;
    Pack<T, W> odd, even;
    if constexpr (sizeof(T) == 4) {
      odd = mul_add(mul_add(z, -0.000195060231, 0.0083320979), z, -0.166666538);
      even = polynomial(z, -0.5, 0.0416666418, -0.00138871302, 2.44120856e-05);
    } else {
      odd = polynomial(z, -0.16666666666666632, 0.008333333333322486, -0.00019841269829853135, 2.7557313704893917e-06,
                       -2.5050759849537647e-08, 1.5896883494010264e-10);
      even = mul_add(polynomial(z, 0.041666666666666595, -0.0013888888888873338, 2.4801587288997465e-05,
                                -2.7557314215288483e-07, 2.0875705112776554e-09, -1.1358732623708087e-11),
                     z, -0.5);
    }
    sine = mul_add(r * z, odd, r);
    cosine = mul_add(z, even, 1);
  }

  /// sin(a + Quarters pi / 2)
  template <unsigned Quarters> CONSTGRAD_INLINE Pack<T, W> sin() const {
    const auto n = shifted.words() + Quarters;
    return flip_sign(select(Mask<T, W>::from(-(n & 1)), cosine, sine), Pack<T, W>::from(n << (8 * sizeof(T) - 2)));
  }

 private:
  template <Arithmetic... Parts> CONSTGRAD_INLINE Pack<T, W> reduce(Pack<T, W> r, Parts... parts) const {
    const Pack<T, W> n = rounded(shifted - rounder<T>);
    ((r = rounded(mul_add(n, -parts, r))), ...);
    return r;
  }
};

inline constexpr auto std_sin = [](auto x) { return std::sin(x); };
inline constexpr auto std_cos = [](auto x) { return std::cos(x); };

/// Beyond `trig_limit`, it takes hundreds of digits of pi.
template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> can_reduce(Pack<T, W> x) { return !(abs(x) > trig_limit<T>); }

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> sin(Pack<T, W> x) {
  const Pack<T, W> result = flip_sign(Quadrant<T, W>(abs(x)).template sin<0>(), x);
  return mended(result, can_reduce(x), std_sin, x);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> cos(Pack<T, W> x) {
  const Pack<T, W> result = Quadrant<T, W>(abs(x)).template sin<1>();
  return mended(result, can_reduce(x), std_cos, x);
}

template <Lane T, int W> CONSTGRAD_INLINE Two<Pack<T, W>> reducible_sincos(Pack<T, W> x) {
  const Quadrant<T, W> quadrant(abs(x));
  return {flip_sign(quadrant.template sin<0>(), x), quadrant.template sin<1>()};
}

/// The sine and the cosine, for little more than the price of one.
template <Lane T, int W> CONSTGRAD_INLINE Two<Pack<T, W>> sincos(Pack<T, W> x) {
  const auto [sine, cosine] = reducible_sincos(x);
  if (all(can_reduce(x))) [[likely]]
    return {sine, cosine};
  return {mended(sine, can_reduce(x), std_sin, x), mended(cosine, can_reduce(x), std_cos, x)};
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> tan(Pack<T, W> x) {
  const Two<Pack<T, W>> both = sincos(x);
  return both.first / both.second;
}

}  // namespace constgrad::detail::simd
