// Real matrix products whose run-time sizes turn out to be tiny. Setting up one of Eigen's would take longer than
// these.
#pragma once
#include <constgrad/ops/thin_products.hpp>

namespace constgrad::detail {

template <class T> CONSTGRAD_INLINE bool is_small_product(StridedMatrix<T> z, Index depth) {
  return (z.rows | z.cols | depth) <= cost::largest_small_product &&
         z.rows * z.cols * depth <= cost::largest_small_product;
}

/// z = a b. Packs run down the columns of z, as a wide load of narrow stores would stall the loop that reads it.
template <simd::Lane T>
CONSTGRAD_INLINE void small_product(StridedMatrix<T> z, StridedMatrix<const T> a, StridedMatrix<const T> b) {
  using Pack = simd::Pack<T, simd::narrow_lanes<T>>;
  constexpr Index width = Pack::width;
  for (Index col = 0; col < z.cols; ++col) {
    Index row = 0;
    for (; z.down == 1 && row + width <= z.rows; row += width) {
      Pack sum = 0;
      for (Index k = 0; k < a.cols; ++k) {
        const Pack column = a.down == 1 ? Pack::load(a.at(row, k)) : Pack::gather(a.at(row, k), a.down);
        sum = simd::mul_add(column, Pack(*b.at(k, col)), sum);
      }
      sum.store(z.at(row, col));
    }
    for (; row < z.rows; ++row) {
      T sum = 0;
      for (Index k = 0; k < a.cols; ++k) sum += *a.at(row, k) * *b.at(k, col);
      *z.at(row, col) = sum;
    }
  }
}

}  // namespace constgrad::detail
