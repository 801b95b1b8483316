// Extents as the types know them.
#pragma once
#include <Eigen/Core>
#include <limits>

namespace constgrad {

using Index = Eigen::Index;

/// An extent known at run time that never broadcasts: it must match, as in Eigen.
inline constexpr Index dyn = -1;
/// An extent known at run time that broadcasts if it turns out to be 1, as in NumPy.
inline constexpr Index any = -2;

namespace detail {

inline constexpr int max_rank = 32;

/// No extent, count or number of entries may pass this, nor may the bytes of one stored value. More is taken for a
/// mistake, which would otherwise overflow, run for hours, or exhaust the memory.
inline constexpr int size_limit_bits = sizeof(Index) < 8 ? 30 : 40;
inline constexpr Index size_limit = Index{1} << size_limit_bits;

/// For sums and products of constant extents, where an overflow would not compile: one past the limit stays just past.
constexpr Index capped(long double exact) {
  return exact > size_limit ? size_limit + 1 : exact < -size_limit ? -size_limit - 1 : static_cast<Index>(exact);
}

/// What `*` means on a value, and whether it broadcasts.
enum class Kind { scalar, matrix, array, tensor };

namespace apart {
/// The shape in a handle's type.
template <Kind K, Index... E> struct StaticShape {
  static constexpr Kind kind = K;
  static constexpr int rank = sizeof...(E);
  static constexpr Index extents[sizeof...(E) + 1] = {E..., 0};
  static constexpr bool fixed = ((E >= 0) && ...);
  static constexpr Index size = fixed ? capped((static_cast<long double>(E) * ... * 1.0L)) : dyn;
};
}  // namespace apart
using apart::StaticShape;
using ScalarShape = StaticShape<Kind::scalar>;

constexpr int eigen_extent(Index extent) {
  return extent < 0 || extent > std::numeric_limits<int>::max() ? Eigen::Dynamic : static_cast<int>(extent);
}

/// Whether Eigen allows a type with these extents. Only one whose extents are both fixed can pass its stack limit.
constexpr bool fits_stack(Index entry_bytes, Index rows, Index cols = 1) {
  constexpr Index most = EIGEN_STACK_ALLOCATION_LIMIT == 0 ? size_limit : EIGEN_STACK_ALLOCATION_LIMIT;
  return rows < 0 || cols <= 0 || rows <= most / entry_bytes / cols;
}

}  // namespace detail
}  // namespace constgrad
