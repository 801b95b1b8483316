// Vector forward mode in chunks. Each entry of the arguments is a *direction*, and one run of a function on duals
// carries Width of them. So a Jacobian of n columns takes n / Width runs.
#pragma once
#include <algorithm>
#include <constgrad/dual/dual.hpp>

namespace constgrad::detail::duals {

/// The Width directions from `start()` on, at first from 0. `Total` counts them all, or is `dyn`.
template <int Width, Index Total> class Chunk {
 public:
  /// Whether one run is enough. Its seeds are then constants, so the optimiser drops the packs of zeros.
  static constexpr bool is_whole = Total >= 0 && Total <= Width;

  /// Moves on to the next chunk, and returns whether that has any of the first `count` directions.
  CONSTGRAD_HOST_INLINE bool advance(Index count) {
    start_ += Width;
    return !is_whole && start_ < count;
  }

  CONSTGRAD_HOST_INLINE Index start() const { return is_whole ? 0 : start_; }

  /// The variable of a direction. It is a constant in every other chunk.
  template <class T> CONSTGRAD_HOST_INLINE Dual<T, Width> variable(const T& value, Index direction) const {
    return {value, Tangents<T, Width>::unit(direction - start())};
  }

  /// Of the `size` directions from `first` on, calls `f(k, lane)` if the k-th is in this chunk. Size is `size` or
  /// `dyn`.
  template <Index Size, class F> CONSTGRAD_HOST_INLINE void for_each_lane(Index first, Index size, const F& f) const {
    const Index shift = first - start();
    if constexpr (is_whole) {
      for_each_index<Size, cost::most_expanded_entries>(size,
                                                        [&](Index k) CONSTGRAD_INLINE_LAMBDA { f(k, k + shift); });
    } else {
      const Index end = std::min(size, Width - shift);
      for (Index k = std::max<Index>(0, -shift); k < end; ++k) f(k, k + shift);
    }
  }

 private:
  Index start_ = 0;
};

}  // namespace constgrad::detail::duals
