// Extents as the types know them.
#pragma once
#include <Eigen/Core>

namespace constgrad {

using Index = Eigen::Index;

/// An extent known at run time that never broadcasts: it must match, as in Eigen.
inline constexpr Index dyn = -1;
/// An extent known at run time that broadcasts if it turns out to be 1, as in NumPy.
inline constexpr Index any = -2;

namespace detail {

inline constexpr int max_rank = 32;

/// What `*` means on a value, and whether it broadcasts.
enum class Kind { scalar, matrix, array, tensor };

namespace apart {
/// The shape in a handle's type.
template <Kind K, Index... E> struct Form {
  static constexpr Kind kind = K;
  static constexpr int rank = sizeof...(E);
  static constexpr Index extents[sizeof...(E) + 1] = {E..., 0};
  static constexpr bool fixed = ((E >= 0) && ...);
  static constexpr Index size = fixed ? (E * ... * 1) : dyn;
};
}  // namespace apart
using apart::Form;
using ScalarForm = Form<Kind::scalar>;

constexpr int eigen_extent(Index extent) { return extent < 0 ? Eigen::Dynamic : static_cast<int>(extent); }

/// Whether Eigen allows a fixed-size object of this many bytes.
constexpr bool fits_stack(Index bytes) {
  return EIGEN_STACK_ALLOCATION_LIMIT == 0 || bytes <= EIGEN_STACK_ALLOCATION_LIMIT;
}

}  // namespace detail
}  // namespace constgrad
