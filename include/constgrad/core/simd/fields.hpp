#pragma once
// Neighbouring fields of several records, as one pack for each field.
#include <constgrad/core/simd/pack.hpp>

namespace constgrad::detail::simd {

/// Swaps the two off-diagonal blocks of each square of side 2 Side.
template <int Side, int Row, Lane T, int W, int... I>
CONSTGRAD_INLINE void swap_blocks(Pack<T, W>* rows, std::integer_sequence<int, I...> /*lanes*/) {
  if constexpr ((Row & Side) == 0) {
    const auto a = rows[Row].values, b = rows[Row + Side].values;
#ifdef __CUDACC__  // nvcc loses a pack expansion in the arguments of a builtin
    rows[Row].values = typename Pack<T, W>::Values{((I & Side) != 0 ? b[I ^ Side] : a[I])...};
    rows[Row + Side].values = typename Pack<T, W>::Values{((I & Side) != 0 ? b[I] : a[I ^ Side])...};
#else
    rows[Row].values = __builtin_shufflevector(a, b, ((I & Side) != 0 ? W + I - Side : I)...);
    rows[Row + Side].values = __builtin_shufflevector(a, b, ((I & Side) != 0 ? W + I : I + Side)...);
#endif
  }
}

// On AVX-512, Eigen's ptranspose trips -Wuninitialized in GCC 12's own header.
template <int Side = 1, Lane T, int W, int... I>
CONSTGRAD_INLINE void transpose(Pack<T, W>* rows, std::integer_sequence<int, I...> all) {
  (swap_blocks<Side, I>(rows, all), ...);
  if constexpr (2 * Side < W) transpose<2 * Side>(rows, all);
}

/// Lane i of the k-th pack is `first[i * stride + k]`. There are as many packs as lanes.
template <Lane T, class... P> CONSTGRAD_INLINE void load_fields(const T* first, Eigen::Index stride, P&... field) {
  constexpr int width = sizeof...(P);
  int row = 0, column = 0;
  Pack<T, width> square[] = {P::load(first + stride * row++)...};
  transpose(square, std::make_integer_sequence<int, width>{});
  ((field = square[column++]), ...);
}

template <Lane T, class... P> CONSTGRAD_INLINE void store_fields(T* first, Eigen::Index stride, P... field) {
  constexpr int width = sizeof...(P);
  Pack<T, width> square[] = {field...};
  transpose(square, std::make_integer_sequence<int, width>{});
  int row = 0;
  ((P(square[row]).store(first + stride * row), ++row), ...);
}

}  // namespace constgrad::detail::simd
