// Loops that are expanded while compiling, so that each index is a constant to the optimiser from its first pass.
#pragma once
#include <constgrad/core/config.hpp>
#include <constgrad/core/extents.hpp>
#include <constgrad/core/list.hpp>

namespace constgrad::detail {

template <class F, int... K> CONSTGRAD_HOST_INLINE void expand([[maybe_unused]] const F& f, Ints<K...> /*indices*/) {
  (f(K), ...);
}

/// Calls `f(k)` for each k below `count`. It is a plain loop if Fixed, the count by type, is `dyn` or above Most.
template <Index Fixed, Index Most, class F> CONSTGRAD_HOST_INLINE void for_each_index(Index count, const F& f) {
  if constexpr (Fixed >= 0 && Fixed <= Most) {
    expand(f, Count<static_cast<int>(Fixed)>{});
  } else {
    for (Index k = 0; k < count; ++k) f(k);
  }
}

/// A position as a type.
template <int K> using Position = std::integral_constant<int, K>;

template <class F, int... K>
CONSTGRAD_HOST_INLINE constexpr void for_each_of(Ints<K...> /*positions*/, [[maybe_unused]] const F& f) {
  (f(Position<K>{}), ...);
}

/// The argument at the position K. Unlike std::get on a std::tie, it is inlined before any other pass.
template <int K, class First, class... Rest>
CONSTGRAD_HOST_INLINE auto& nth([[maybe_unused]] First& first, [[maybe_unused]] Rest&... rest) {
  if constexpr (K == 0) {
    return first;
  } else {
    return detail::nth<K - 1>(rest...);
  }
}

}  // namespace constgrad::detail
