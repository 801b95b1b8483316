// Real matrix products with one long axis and one very short one. Eigen would spend most of its time on packing the
// operands and zeroing the result, so these read the operands where they lie.
#pragma once
#include <algorithm>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/extents.hpp>
#include <constgrad/core/simd/pack.hpp>

namespace constgrad::detail {

template <class T> struct StridedMatrix {
  constexpr StridedMatrix transposed() const { return {data, cols, rows, across, down}; }
  CONSTGRAD_INLINE T* at(Index row, Index col) const { return data + row * down + col * across; }
  T* data;
  Index rows, cols, down, across;
};

template <simd::Lane T> class ThinProduct {
  using Pack = simd::Pack<T>;
  using In = StridedMatrix<const T>;
  using Out = StridedMatrix<T>;
  // Twelve sums and their operands fill sixteen registers.
  static constexpr int tall = 4, wide = 3;
  static constexpr Index width = simd::lanes<T>, strip = cost::thin_strip, band = cost::thin_band_tiles * width * wide;

 public:
  /// z = a b. Returns false, having done nothing, if the shapes or strides do not suit.
  [[gnu::noinline]] static bool run(Out z, In a, In b) {
    if (z.across != 1) {
      z = z.transposed();
      a = std::exchange(b, a.transposed()).transposed();
    }
    if (z.rows < tall || z.cols < wide || a.cols == 0) return false;
    if (a.cols <= cost::longest_thin_axis && z.cols >= cost::shortest_long_axis && z.across == 1 && b.across == 1) {
      shallow(z, a, b);
      return true;
    }
    if (std::min(z.rows, z.cols) <= cost::longest_thin_axis && a.cols >= cost::shortest_long_axis && a.across == 1 &&
        b.down == 1) {
      deep(z, a, b);
      return true;
    }
    return false;
  }

 private:
  /// Packs run along the result's rows. The last tile in each direction overlaps the one before.
  static void shallow(Out z, In a, In b) {
    for (Index start = 0; start < z.cols; start += band) {
      for (Index top = 0; top < z.rows; top += tall) {
        for (Index left = start; left < std::min(start + band, z.cols); left += wide * width) {
          const Index row = std::min(top, z.rows - tall), col = std::min(left, z.cols - wide * width);
          Pack sums[tall][wide] = {};
          for (Index k = 0; k < a.cols; ++k)
            each([&](int i, int j) {
              sums[i][j] =
                  simd::mul_add(Pack(*a.at(row + i, k)), Pack::load(b.data + k * b.down + col + j * width), sums[i][j]);
            });
          each([&](int i, int j) { sums[i][j].store(z.data + (row + i) * z.down + col + j * width); });
        }
      }
    }
  }

  /// Packs run along the sums, a strip at a time, so that the short operand stays in the cache.
  static void deep(Out z, In a, In b) {
    const Index packed = a.cols / width * width;
    for (Index row = 0; row < z.rows; ++row)
      for (Index col = 0; col < z.cols; ++col) {
        T& total = *z.at(row, col) = 0;
        for (Index k = packed; k < a.cols; ++k) total += *a.at(row, k) * *b.at(k, col);
      }
    for (Index start = 0; start < packed; start += strip) {
      for (Index top = 0; top < z.rows; top += tall) {
        for (Index left = 0; left < z.cols; left += wide) {
          const Index row = std::min(top, z.rows - tall), col = std::min(left, z.cols - wide);
          Pack sums[tall][wide] = {};
          for (Index k = start, end = std::min(start + strip, packed); k < end; k += width)
            each([&](int i, int j) {
              sums[i][j] = simd::mul_add(Pack::load(a.data + (row + i) * a.down + k),
                                         Pack::load(b.data + (col + j) * b.across + k), sums[i][j]);
            });
          each([&](int i, int j) {
            if (row + i >= top && col + j >= left) *z.at(row + i, col + j) += simd::sum(sums[i][j]);
          });
        }
      }
    }
  }

  CONSTGRAD_INLINE static void each(const auto& visit) {
    [&]<int... N>(std::integer_sequence<int, N...>) {
      (visit(N / wide, N % wide), ...);
    }(std::make_integer_sequence<int, tall * wide>{});
  }
};

}  // namespace constgrad::detail
