#pragma once
// Moving lanes within and between packs, by places that are known while compiling.
#include <algorithm>
#include <constgrad/core/simd/pack.hpp>
#include <utility>

namespace constgrad::detail::simd {

/// The lanes of `a` and then `b`, at the places `Place(I)`.
template <auto Place, Lane T, int W, int... I>
CONSTGRAD_INLINE Pack<T, W> shuffled(Pack<T, W> a, Pack<T, W> b, std::integer_sequence<int, I...> /*lanes*/) {
#ifdef __CUDACC__  // nvcc loses a pack expansion in the arguments of a builtin
  return Pack<T, W>::from(typename Pack<T, W>::Values{(Place(I) < W ? a[Place(I) % W] : b[Place(I) % W])...});
#else
  return Pack<T, W>::from(__builtin_shufflevector(a.values, b.values, std::integral_constant<int, Place(I)>::value...));
#endif
}

template <int W, int By> constexpr int rotated_place(int lane) { return (lane + By) % W; }

/// Combines the lanes into one, by halves: lane i with lane i + W / 2, and so on.
template <class Kernel, int Count, Lane T, int W> CONSTGRAD_INLINE T fold_lanes(Pack<T, W> x) {
  if constexpr (Count == 1) {
    return x[0];
  } else {
    const Pack<T, W> upper = shuffled<&rotated_place<W, Count / 2>>(x, x, std::make_integer_sequence<int, W>{});
    return fold_lanes<Kernel, Count / 2>(Kernel::eval(x, upper));
  }
}

/// Every Stride-th entry, from the few whole packs that hold them. It reads nothing before the first or past the last.
template <Lane T, int W, int Stride> class SpacedLoad {
  static constexpr int lowest = Stride < 0 ? (W - 1) * Stride : 0, span = (W - 1) * (Stride < 0 ? -Stride : Stride) + 1;
  static constexpr int packs = (span + W - 1) / W;

 public:
  /// With fewer lanes to a pack than this leaves, loading them one by one is as quick.
  static constexpr bool pays = Stride != 0 && Stride != 1 && 2 * packs <= W;

  CONSTGRAD_INLINE static Pack<T, W> from(const T* source) { return merged<0>(Pack<T, W>(0), source + lowest); }

 private:
  static constexpr int start(int pack) { return std::min(pack * W, span - W); }

  template <int K> static constexpr int place(int lane) {
    const int at = lane * Stride - lowest - start(K);
    return at >= 0 && at < W ? W + at : lane;
  }

  template <int K> CONSTGRAD_INLINE static Pack<T, W> merged(Pack<T, W> so_far, const T* first) {
    if constexpr (K == packs) {
      return so_far;
    } else {
      constexpr int offset = start(K);
      const Pack<T, W> next = Pack<T, W>::load(first + offset);
      return merged<K + 1>(shuffled<&place<K>>(so_far, next, std::make_integer_sequence<int, W>{}), first);
    }
  }
};

}  // namespace constgrad::detail::simd
