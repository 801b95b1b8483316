// A dual holds SIMD packs, which must be aligned. Eigen::DontAlign would take its memory straight from malloc.
#pragma once
#include <constgrad/eigen/active.hpp>

namespace Eigen::internal {

// The storage reads its options here. The traits of an Array derive from these.
template <constgrad::detail::active::Entry E, int Rows, int Cols, int Options, int MostRows, int MostCols>
  requires((Options & DontAlign) != 0)
struct traits<Matrix<E, Rows, Cols, Options, MostRows, MostCols>>
    : traits<Matrix<E, Rows, Cols, Options & ~DontAlign, MostRows, MostCols>> {};

}  // namespace Eigen::internal
