// Real matrix products with a short axis. Eigen would spend most of its time on packing the
// operands and zeroing the result, so these read the operands where they lie.
#pragma once
#include <algorithm>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/extents.hpp>
#include <constgrad/core/simd/fields.hpp>
#include <constgrad/core/unroll.hpp>

namespace constgrad::detail {

template <class T> struct StridedMatrix {
  constexpr StridedMatrix transposed() const { return {data, cols, rows, across, down}; }
  /// An axis with one entry counts as contiguous.
  constexpr StridedMatrix canonical() const { return {data, rows, cols, rows == 1 ? 1 : down, cols == 1 ? 1 : across}; }
  CONSTGRAD_INLINE StridedMatrix block(Index row, Index col, Index most_rows, Index most_cols) const {
    return {at(row, col), std::min(most_rows, rows - row), std::min(most_cols, cols - col), down, across};
  }
  CONSTGRAD_INLINE T* at(Index row, Index col) const { return data + row * down + col * across; }
  T* data;
  Index rows, cols, down, across;
};

template <simd::Lane T> class ThinProduct {
  using Pack = simd::Pack<T>;
  using In = StridedMatrix<const T>;
  using Out = StridedMatrix<T>;
  // Twelve sums and their operands fill sixteen registers.
  static constexpr int tall = 3, wide = 4;
  static constexpr Index width = simd::lanes<T>, spare_entries = cost::most_local_scratch_bytes / Index{sizeof(T)};

 public:
  /// z = a b. Returns false, having done nothing, where Eigen would be quicker. It packs nothing for a sum of columns.
  [[gnu::noinline]] static bool run(Out z, In a, In b) {
    const Index shortest = std::min({z.rows, z.cols, a.cols}), longest = std::max({z.rows, z.cols, a.cols});
    if (shortest == 0 || (shortest > cost::longest_thin_axis && longest > cost::longest_unpacked_axis)) return false;
    const bool sums_columns = z.rows == 1 ? z.cols > 1 && b.down != 1 : z.cols == 1;
    if (sums_columns && a.cols > cost::longest_thin_axis) return false;
    z = z.canonical();
    a = a.canonical();
    b = b.canonical();
    const Choice plain = choose(z, a, b), turned = choose(z.transposed(), b.transposed(), a.transposed());
    const Index entries = z.rows * z.cols + a.rows * a.cols + b.rows * b.cols;
    const Index with_packing = z.rows * z.cols * a.cols / width + entries + cost::work_to_start_packing;
    if (with_packing < std::min(plain.work, turned.work)) return false;
    if (turned.work < plain.work) {
      run_as(turned, z.transposed(), b.transposed(), a.transposed());
    } else {
      run_as(plain, z, a, b);
    }
    return true;
  }

 private:
  struct Choice {
    bool by_dots;
    Index work;  ///< in multiplications of packs
  };

  CONSTGRAD_INLINE static Choice choose(Out z, In a, In b) {
    const auto packs = [](Index entries) { return (entries + width - 1) / width; };
    const auto copying = [](In x) { return x.down == 1 ? 0 : cost::work_per_copied_entry * x.rows * x.cols; };
    const Index storing = z.down != 1           ? cost::work_per_scattered_entry * z.rows * z.cols
                          : z.rows % width != 0 ? cost::work_per_partial_store * z.cols
                                                : 0;
    // A lone pack, or a lone row below, has too few sums to hide their latency.
    const Index columns = std::max(packs(z.rows), Index{2}) * a.cols * z.cols + copying(a) + storing;
    if (a.across != 1 || (b.down != 1 && b.cols > cost::longest_thin_axis)) return {false, columns};
    const Index dots = (z.rows + z.rows % wide) * z.cols * (packs(a.cols) + cost::work_per_sum_of_lanes) + copying(b);
    return {dots < columns, std::min(dots, columns)};
  }

  CONSTGRAD_INLINE static void run_as(Choice choice, Out z, In a, In b) {
    if (choice.by_dots) {
      by_dots(z, a, b);
    } else {
      by_columns(z, a, b);
    }
  }

  /// Transposes it in registers.
  template <int... I>
  CONSTGRAD_INLINE static void copy_square(T* to, Index across, const T* from, Index down, Ints<I...> lanes) {
    Pack square[] = {Pack::load(from + I * down)...};
    simd::transpose(square, lanes);
    (square[I].store(to + I * across), ...);
  }

  /// x, or a column-major copy of it in `spare`.
  CONSTGRAD_INLINE static In with_unit_rows(In x, T* spare) {
    if (x.down == 1) return x;
    const Index square_cols = x.across == 1 ? x.cols / width * width : 0;
    Index row = 0;
    for (; row + width <= x.rows; row += width) {
      for (Index col = 0; col < square_cols; col += width)
        copy_square(spare + col * x.rows + row, x.rows, x.at(row, col), x.down, Count<width>{});
      for (Index col = square_cols; col < x.cols; ++col)
        Pack::gather(x.at(row, col), x.down).store(spare + col * x.rows + row);
    }
    for (; row < x.rows; ++row)
      for (Index col = 0; col < x.cols; ++col) spare[col * x.rows + row] = *x.at(row, col);
    return {spare, x.rows, x.cols, 1, x.rows};
  }

  /// Calls `tile<Count>(first)` for groups of columns, of which only the last has fewer than Most.
  template <int Most> CONSTGRAD_INLINE static void in_groups(Index count, const auto& tile) {
    Index first = 0;
    for (; first + Most <= count; first += Most) tile.template operator()<Most>(first);
    for_each_of(Count<Most - 1>{}, [&]<int K>(Position<K>) CONSTGRAD_INLINE_LAMBDA {
      if (count - first == K + 1) tile.template operator()<K + 1>(first);
    });
  }

  /// Packs run down the columns of z and of a. A block of a at a time stays in the cache for all the columns of b.
  [[gnu::noinline]] static void by_columns(Out z, In a, In b) {
    T spare[spare_entries];
    const Index band = std::min(z.rows, (a.down == 1 ? cost::thin_band_tiles : 2) * tall * width);
    const Index strip = (a.down == 1 ? cost::thin_block_entries : spare_entries) / band;
    for (Index top = 0; top < z.rows; top += band) {
      for (Index start = 0; start < a.cols; start += strip) {
        const In block = with_unit_rows(a.block(top, start, band, strip), spare);
        in_groups<wide>(z.cols, [&]<int Cols>(Index left) {
          columns_of<Cols>(z.block(top, left, band, Cols), block, b.block(start, left, strip, Cols), start > 0);
        });
      }
    }
  }

  template <int Cols> CONSTGRAD_INLINE static void columns_of(Out z, In a, In b, bool adds) {
    Index row = 0;
    for (; row + tall * width <= z.rows; row += tall * width) column_tile<tall, Cols>(z, a, b, row, width, adds);
    while (row < z.rows) {
      const Index rest = std::min(2 * width, z.rows - row);
      if (rest > width) {
        column_tile<2, Cols>(z, a, b, row, static_cast<int>(rest - width), adds);
      } else {
        column_tile<1, Cols>(z, a, b, row, static_cast<int>(rest), adds);
      }
      row += rest;
    }
  }

  /// The last pack of each column has `count` entries.
  template <int Packs, int Cols>
  CONSTGRAD_INLINE static void column_tile(Out z, In a, In b, Index row, int count, bool adds) {
    Pack sums[Packs * Cols] = {};
    const auto entries_of = [count](int n)
                                CONSTGRAD_INLINE_LAMBDA { return n % Packs == Packs - 1 ? count : int{width}; };
    for (Index k = 0; k < a.cols; ++k) {
      const T* const column = a.data + k * a.across + row;
      for_each_of(Count<Packs * Cols>{}, [&]<int N>(Position<N>) CONSTGRAD_INLINE_LAMBDA {
        sums[N] = simd::mul_add(load(column + N % Packs * width, entries_of(N)), Pack(*b.at(k, N / Packs)), sums[N]);
      });
    }
    if (z.down != 1) {
      T entries[Packs * Cols * width];
      for_each_of(Count<Packs * Cols>{},
                  [&]<int N>(Position<N>) CONSTGRAD_INLINE_LAMBDA { sums[N].store(entries + N * width); });
      return scatter(z.block(row, 0, (Packs - 1) * width + count, Cols), entries, Packs * width, adds);
    }
    for_each_of(Count<Packs * Cols>{}, [&]<int N>(Position<N>) CONSTGRAD_INLINE_LAMBDA {
      T* const to = z.data + N / Packs * z.across + row + N % Packs * width;
      const Pack total = adds ? sums[N] + load(to, entries_of(N)) : sums[N];
      entries_of(N) == width ? total.store(to) : total.store(to, count);
    });
  }

  [[gnu::noinline]] static void scatter(Out z, const T* entries, Index across, bool adds) {
    for (Index col = 0; col < z.cols; ++col)
      for (Index row = 0; row < z.rows; ++row)
        *z.at(row, col) = entries[col * across + row] + (adds ? *z.at(row, col) : 0);
  }

  /// Packs run along the sums, a strip at a time, so that the short operand stays in the cache.
  [[gnu::noinline]] static void by_dots(Out z, In a, In b) {
    T spare[spare_entries];
    const Index fitting = b.down == 1 ? cost::thin_block_entries / std::min(z.rows, z.cols) : spare_entries / z.cols;
    const Index strip = std::max(width, fitting / width * width);
    for (Index start = 0; start < a.cols; start += strip) {
      const In left = a.block(0, start, a.rows, strip), right = with_unit_rows(b.block(start, 0, strip, b.cols), spare);
      Index row = 0;
      for (; row + wide <= z.rows; row += wide)
        in_groups<tall>(z.cols,
                        [&]<int Cols>(Index col) { dot_tile<wide, Cols>(z, left, right, row, col, start > 0); });
      for (; row < z.rows; ++row)
        in_groups<tall>(z.cols, [&]<int Cols>(Index col) { dot_tile<1, Cols>(z, left, right, row, col, start > 0); });
    }
  }

  template <int Rows, int Cols>
  CONSTGRAD_INLINE static void dot_tile(Out z, In a, In b, Index row, Index col, bool adds) {
    Pack sums[Rows * Cols] = {};
    const auto add_terms = [&](Index k, const auto& read) CONSTGRAD_INLINE_LAMBDA {
      for_each_of(Count<Rows * Cols>{}, [&]<int N>(Position<N>) CONSTGRAD_INLINE_LAMBDA {
        sums[N] = simd::mul_add(read(a.data + (row + N % Rows) * a.down + k),
                                read(b.data + (col + N / Rows) * b.across + k), sums[N]);
      });
    };
    Index k = 0;
    for (; k + width <= a.cols; k += width) add_terms(k, [](const T* from) { return Pack::load(from); });
    if (const int count = static_cast<int>(a.cols - k); count > 0)
      add_terms(k, [count](const T* from) { return load_first(Pack(0), from, count); });
    for_each_of(Count<Rows * Cols>{}, [&]<int N>(Position<N>) CONSTGRAD_INLINE_LAMBDA {
      T& total = *z.at(row + N % Rows, col + N / Rows);
      total = simd::sum(sums[N]) + (adds ? total : 0);
    });
  }

  CONSTGRAD_INLINE static Pack load(const T* from, int count) {
    return count == width ? Pack::load(from) : load_first(Pack(0), from, count);
  }
};

}  // namespace constgrad::detail
