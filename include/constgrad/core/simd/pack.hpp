#pragma once
// The basic functions of packs. Outside core/simd, no file names an Eigen packet or an intrinsic.
#include <constgrad/core/simd/avx512.hpp>
#include <limits>

namespace constgrad::detail::simd {

/// `pack`, with its first `count` lanes read from `source`, for 1 <= count < W.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> load_first(Pack<T, W> pack, const T* source, int count) {
#if defined(EIGEN_VECTORIZE_AVX)
  const auto mask = Mask<T, W>::first(count).words, spare = pack.words() & ~mask;
  if constexpr (sizeof(T) == 4)
    pack = Pack<T, W>::from(_mm256_maskload_ps(source, __builtin_bit_cast(__m256i, mask)));
  else
    pack = Pack<T, W>::from(_mm256_maskload_pd(source, __builtin_bit_cast(__m256i, mask)));
  return Pack<T, W>::from(pack.words() | spare);
#else
  for (int i = 0; i < W - 1; ++i) pack.values[i] = i == 0 || i < count ? source[i] : pack.values[i];
  return pack;
#endif
}

template <Lane T, int W> CONSTGRAD_INLINE void store_first(Pack<T, W> pack, T* target, int count) {
#if defined(EIGEN_VECTORIZE_AVX)
  const auto mask = __builtin_bit_cast(__m256i, Mask<T, W>::first(count).words);
  if constexpr (sizeof(T) == 4)
    _mm256_maskstore_ps(target, mask, pack.packet());
  else
    _mm256_maskstore_pd(target, mask, pack.packet());
#else
  // Spare lanes land on element 0, which is written last.
  for (int i = W - 2; i > 0; --i) target[i < count ? i : 0] = pack.values[i];
  *target = pack.values[0];
#endif
}

template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> select(Mask<T, W> mask, Mask<T, W> a, Mask<T, W> b) {
  return (mask && a) || (!mask && b);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> select(Mask<T, W> mask, Pack<T, W> a, Pack<T, W> b) {
#if defined(EIGEN_VECTORIZE_AVX2)
  // A blend reads the sign bit, so asking for that saves a comparison.
  using Signed = decltype(a.values < b.values);
  return Pack<T, W>::from(__builtin_bit_cast(Signed, mask.words) < 0 ? a.values : b.values);
#else
  // Without a full-width integer comparison, GCC splits the form above into scalars.
  return Pack<T, W>::from((mask.words & a.words()) | (~mask.words & b.words()));
#endif
}

template <Lane T, int W> CONSTGRAD_INLINE bool any(Mask<T, W> mask) {
#if defined(EIGEN_VECTORIZE_AVX)
  return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask.words)) != 0;
#elif defined(EIGEN_VECTORIZE_SSE2)
  return _mm_movemask_ps(__builtin_bit_cast(__m128, mask.words)) != 0;
#elif defined(EIGEN_VECTORIZE_NEON) && defined(__aarch64__)
  return vmaxvq_u32(__builtin_bit_cast(uint32x4_t, mask.words)) != 0;
#else
  typename Mask<T, W>::Word merged = 0;
  for (int i = 0; i < W; ++i) merged |= mask.words[i];
  return merged != 0;
#endif
}

template <Lane T, int W> CONSTGRAD_INLINE bool all(Mask<T, W> mask) {
#if defined(EIGEN_VECTORIZE_AVX)
  return _mm256_movemask_ps(__builtin_bit_cast(__m256, mask.words)) == 0xff;
#else
  return !any(!mask);
#endif
}

template <Lane T, int W> CONSTGRAD_INLINE T sum(Pack<T, W> x) { return Eigen::internal::predux(x.packet()); }

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> abs(Pack<T, W> x) {
  return Pack<T, W>::from(x.words() & ~Pack<T, W>::sign_bit);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> copysign(Pack<T, W> magnitude, Pack<T, W> sign) {
  return Pack<T, W>::from(abs(magnitude).words() | (sign.words() & Pack<T, W>::sign_bit));
}

template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> isnan(Pack<T, W> x) { return x != x; }
template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> unordered(Pack<T, W> a, Pack<T, W> b) {
#if defined(EIGEN_VECTORIZE_AVX)
  if constexpr (sizeof(T) == 4)
    return Mask<T, W>::from(_mm256_cmp_ps(a.packet(), b.packet(), _CMP_UNORD_Q));
  else
    return Mask<T, W>::from(_mm256_cmp_pd(a.packet(), b.packet(), _CMP_UNORD_Q));
#else
  return isnan(a) || isnan(b);
#endif
}
template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> isfinite(Pack<T, W> x) {
  return abs(x) <= std::numeric_limits<T>::max();
}

/// A NaN operand gives NaN, and a tie gives b.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> min(Pack<T, W> a, Pack<T, W> b) {
  return select(isnan(a), a, select(a < b, a, b));
}
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> max(Pack<T, W> a, Pack<T, W> b) {
  return select(isnan(a), a, select(a > b, a, b));
}

/// Quicker than min and max, for a bound that is not NaN. A NaN in x stays.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> at_most(Pack<T, W> x, std::type_identity_t<T> bound) {
  return Pack<T, W>::from(Eigen::internal::pmin(x.packet(), Pack<T, W>(bound).packet()));
}
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> at_least(Pack<T, W> x, std::type_identity_t<T> bound) {
  return Pack<T, W>::from(Eigen::internal::pmax(x.packet(), Pack<T, W>(bound).packet()));
}

/// a * b + c, rounded once if `has_fma`.
template <Lane T, int W>
CONSTGRAD_INLINE Pack<T, W> mul_add(Pack<T, W> a, std::type_identity_t<Pack<T, W>> b,
                                    std::type_identity_t<Pack<T, W>> c) {
  return Pack<T, W>::from(Eigen::internal::pmadd(a.packet(), b.packet(), c.packet()));
}

/// x as it was rounded: the compiler can neither fuse nor reassociate across this. It emits no instruction.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> rounded(Pack<T, W> x) {
  auto values = x.values;
#if defined(EIGEN_VECTORIZE_SSE2)
  __asm__("" : "+v"(values));
#elif defined(EIGEN_VECTORIZE_NEON)
  __asm__("" : "+w"(values));
#elif defined(EIGEN_VECTORIZE)
  __asm__("" : "+m"(values));
#endif
  return Pack<T, W>::from(values);
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> floor(Pack<T, W> x) {
#if defined(EIGEN_VECTORIZE_SSE4_1) || (defined(EIGEN_VECTORIZE_NEON) && defined(__aarch64__))
  return Pack<T, W>::from(Eigen::internal::pfloor(x.packet()));
#else
  // Numbers from 1 / epsilon up are whole, so adding that rounds the fraction away.
  constexpr T whole = 1 / std::numeric_limits<T>::epsilon();
  const Pack<T, W> nearest = copysign(rounded(abs(x) + whole) - whole, x);
  return select(abs(x) < whole, select(nearest > x, nearest - 1, nearest), x);
#endif
}

template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> ceil(Pack<T, W> x) { return -floor(-x); }

/// Halves go away from zero. Adding a full 0.5 would also carry the number just below 0.5 up to 1.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> round(Pack<T, W> x) {
  return copysign(floor(abs(x) + (T(0.5) - std::numeric_limits<T>::epsilon() / 4)), x);
}

/// Correctly rounded, which Eigen 3.4's psqrt is not.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> sqrt(Pack<T, W> x) {
#if defined(EIGEN_VECTORIZE_AVX)
  if constexpr (sizeof(T) == 4)
    return Pack<T, W>::from(_mm256_sqrt_ps(x.packet()));
  else
    return Pack<T, W>::from(_mm256_sqrt_pd(x.packet()));
#elif defined(EIGEN_VECTORIZE_SSE2)
  if constexpr (sizeof(T) == 4)
    return Pack<T, W>::from(_mm_sqrt_ps(x.packet()));
  else
    return Pack<T, W>::from(_mm_sqrt_pd(x.packet()));
#elif defined(EIGEN_VECTORIZE_NEON) && defined(__aarch64__)
  if constexpr (sizeof(T) == 4)
    return Pack<T, W>::from(vsqrtq_f32(x.packet()));
  else
    return Pack<T, W>::from(vsqrtq_f64(x.packet()));
#else
  for (int i = 0; i < W; ++i) x.set(i, std::sqrt(x[i]));
  return x;
#endif
}

}  // namespace constgrad::detail::simd
