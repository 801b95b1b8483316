// Loop coalescing at run time. Short rows that follow each other in memory run as one long row, although some operand
// has only one row, as a gain for each channel of an image has. That operand is repeated in a tile.
//
//   for each pixel { x[pixel][c] * gain[c] }      ==>      for each run of pixels { x[i] * tile[i] }
#pragma once
#include <constgrad/exec/loop.hpp>

namespace constgrad::detail {

/// The loop at position N in the plan of P, which has two axes or more.
template <class P, int N> class JoinedRows {
  using Body = LoopBody<P, N>;
  using Kernel = LoopKernel<P, N>;
  using Arguments = typename Kernel::Arguments;
  using Touching = IntsOf<&Body::touching>;
  static constexpr auto last = static_cast<std::size_t>(Body::loop.rank) - 1, across = last - 1;

 public:
  CONSTGRAD_INLINE static bool applies(const Arguments& given) {
    const Index length = given.extents[last];
    return length > 0 && length <= cost::longest_joined_row && given.extents[across] >= cost::shortest_turned_axis &&
           can_join(given, Touching{});
  }

  [[gnu::noinline]] CONSTGRAD_DEVICE static void run(const Arguments& given) {
    run(given, Touching{}, Count<Body::touching.size>{});
  }

 private:
  /// How step I reaches its memory in the long rows.
  template <int I> class Access {
    static constexpr Step::Kind kind = Body::steps[I].kind;
    static constexpr int access = Body::steps[I].access();
    using T = TypeOf<Body::steps[I].dtype>;

   public:
    CONSTGRAD_INLINE Access() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be zeroed

    CONSTGRAD_INLINE static bool follows_on(const Arguments& given) {
      return given.strides[access][across] == given.extents[last] * given.strides[access][last];
    }

    CONSTGRAD_INLINE static bool has_one_row(const Arguments& given) {
      bool is_one = (kind == Step::load || kind == Step::reduce) && given.strides[access][last] == 1;
      for (std::size_t axis = 0; axis != last; ++axis) is_one = is_one && given.strides[access][axis] == 0;
      return is_one;
    }

    CONSTGRAD_INLINE void begin(Arguments& joined, const Arguments& given, Index rows) {
      joined.strides[access][across] = rows * given.strides[access][across];
      if (follows_on(given)) return;
      const Index length = given.extents[last];
      for (Index i = 0; i < length; ++i) tile_[i] = start(static_cast<const T*>(given.first[access])[i]);
      for (Index i = length; i < rows * length; ++i) tile_[i] = tile_[i - length];
      joined.first[access] = tile_;
    }

    CONSTGRAD_INLINE static void skip(Arguments& joined, const Arguments& given, Index rows) {
      if (follows_on(given))
        joined.first[access] = static_cast<T*>(given.first[access]) + rows * given.strides[access][across];
    }

    CONSTGRAD_INLINE void finish([[maybe_unused]] const Arguments& given, [[maybe_unused]] Index rows) const {
      if constexpr (kind == Step::reduce) {
        if (follows_on(given)) return;
        T* const totals = static_cast<T*>(given.first[access]);
        const Index length = given.extents[last];
        for (Index row = 0; row < rows; ++row)
          for (Index i = 0; i < length; ++i)
            totals[i] = Body::template Fold<I>::O::combine(totals[i], tile_[row * length + i]);
      }
    }

   private:
    CONSTGRAD_INLINE static T start([[maybe_unused]] T entry) {
      if constexpr (kind == Step::reduce) {
        return Body::template Fold<I>::O::template identity<T>();
      } else {
        return entry;
      }
    }

    alignas(buffer_alignment) T tile_[cost::tile_entries];
  };

  template <int... I> CONSTGRAD_INLINE static bool can_join(const Arguments& given, Ints<I...> /*touching*/) {
    return ((Access<I>::follows_on(given) || Access<I>::has_one_row(given)) && ...);
  }

  template <int... I, int... K>
  CONSTGRAD_INLINE static void run(const Arguments& given, Ints<I...> /*touching*/, Ints<K...> /*order*/) {
    using boost::hana::at_c;
    constexpr Index width = Body::L::width;
    const Index length = given.extents[last], all = given.extents[across];
    const Index most = cost::tile_entries / (length * width) * width;  // so that they fill whole packs
    const Index rows = all < most ? all : most;
    boost::hana::basic_tuple<Access<I>...> accesses;
    Arguments joined = given;
    (at_c<K>(accesses).begin(joined, given, rows), ...);
    joined.extents[across] = all / rows;
    joined.extents[last] = rows * length;
    Kernel::run_out_of_line(joined);

    (Access<I>::skip(joined, given, all - all % rows), ...);
    joined.extents[across] = 1;
    joined.extents[last] = all % rows * length;
    Kernel::run_out_of_line(joined);
    (at_c<K>(accesses).finish(given, rows), ...);
  }
};

}  // namespace constgrad::detail
