#pragma once
// The functions of pack.hpp that differ for packs of 512 bits. The masked intrinsics are used throughout, as the plain
// ones, and so Eigen's own functions, trip -Wuninitialized in GCC 12's header.
#include <constgrad/core/simd/pack_types.hpp>

namespace constgrad::detail::simd {
#if defined(EIGEN_VECTORIZE_AVX512)

template <class T, int W>
concept Is512 = sizeof(T) * W == 64;

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE Pack<T, W> load_first(Pack<T, W> pack, const T* source, int count) {
  const unsigned mask = (1U << count) - 1;
  if constexpr (sizeof(T) == 4)
    return Pack<T, W>::from(_mm512_mask_loadu_ps(pack.packet(), __mmask16(mask), source));
  else
    return Pack<T, W>::from(_mm512_mask_loadu_pd(pack.packet(), __mmask8(mask), source));
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE void store_first(Pack<T, W> pack, T* target, int count) {
  const unsigned mask = (1U << count) - 1;
  if constexpr (sizeof(T) == 4)
    _mm512_mask_storeu_ps(target, __mmask16(mask), pack.packet());
  else
    _mm512_mask_storeu_pd(target, __mmask8(mask), pack.packet());
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE bool any(Mask<T, W> mask) {
  const auto raw = __builtin_bit_cast(__m512i, mask.words);
  return _mm512_test_epi32_mask(raw, raw) != 0;
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE bool all(Mask<T, W> mask) {
  return !any(!mask);
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE T sum(Pack<T, W> x) {
  const auto halves = __builtin_bit_cast(Two<Pack<T, W / 2>>, x.values);
  return sum(halves.first + halves.second);
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE Mask<T, W> unordered(Pack<T, W> a, Pack<T, W> b) {
  return a != a || b != b;
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE Pack<T, W> at_most(Pack<T, W> x, std::type_identity_t<T> bound) {
  return select(x > bound, Pack<T, W>(bound), x);
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE Pack<T, W> at_least(Pack<T, W> x, std::type_identity_t<T> bound) {
  return select(x < bound, Pack<T, W>(bound), x);
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE Pack<T, W> floor(Pack<T, W> x) {
  if constexpr (sizeof(T) == 4)
    return Pack<T, W>::from(_mm512_mask_floor_ps(x.packet(), 0xffff, x.packet()));
  else
    return Pack<T, W>::from(_mm512_mask_floor_pd(x.packet(), 0xff, x.packet()));
}

template <Lane T, int W>
  requires Is512<T, W>
CONSTGRAD_INLINE Pack<T, W> sqrt(Pack<T, W> x) {
  if constexpr (sizeof(T) == 4)
    return Pack<T, W>::from(_mm512_maskz_sqrt_ps(0xffff, x.packet()));
  else
    return Pack<T, W>::from(_mm512_maskz_sqrt_pd(0xff, x.packet()));
}

#endif
}  // namespace constgrad::detail::simd
