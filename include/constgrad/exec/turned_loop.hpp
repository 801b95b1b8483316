// Loop interchange at run time. Rows of a few entries, such as the channels of a pixel, would leave most lanes idle and
// pay for their start again and again. So the packs run along the longest axis, a tile of it at a time.
//
//   for each pixel { pack of its channels }      ==>      for each tile { for each channel { packs of pixels } }
#pragma once
#include <constgrad/exec/loop.hpp>

namespace constgrad::detail {

/// The loop at position N in the plan of P.
template <class P, int N> class TurnedLoop {
  using Body = LoopBody<P, N, RowForm::turned>;
  using Kernel = LoopKernel<P, N, RowForm::turned>;
  using Arguments = typename LoopKernel<P, N>::Arguments;
  static constexpr auto last = static_cast<std::size_t>(Body::loop.rank) - 1;

 public:
  CONSTGRAD_INLINE static bool is_quicker(const Arguments& given) {
    const Index length = given.extents[last];
    return length <= cost::longest_turned_row && length != Body::L::width &&
           given.extents[longest_axis(given)] >= cost::shortest_turned_axis;
  }

  [[gnu::noinline]] CONSTGRAD_DEVICE static void run(const Arguments& given) {
    const std::size_t axis = longest_axis(given);
    Arguments tile = given;
    tile.extents[axis] = given.extents[last];
    for (int access = 0; access < Body::loop.accesses; ++access) {
      tile.strides[access][axis] = given.strides[access][last];
      tile.strides[access][last] = given.strides[access][axis];
    }
    for (Index start = 0; start < given.extents[axis]; start += cost::turned_tile_length) {
      const Index rest = given.extents[axis] - start;
      tile.extents[last] = rest < cost::turned_tile_length ? rest : cost::turned_tile_length;
      move(tile, given, start, IntsOf<&Body::touching>{});
      Kernel::run(tile);
    }
  }

 private:
  /// Of all but the last.
  CONSTGRAD_INLINE static std::size_t longest_axis(const Arguments& given) {
    std::size_t longest = 0;
    for (std::size_t axis = 1; axis < last; ++axis)
      if (given.extents[axis] >= given.extents[longest]) longest = axis;
    return longest;
  }

  template <int... I>
  CONSTGRAD_INLINE static void move(Arguments& tile, const Arguments& whole, Index start, Ints<I...> /*touching*/) {
    (move<TypeOf<Body::steps[I].dtype>>(tile, whole, start, constant_of<Body::steps[I].access()>), ...);
  }

  template <class T>
  CONSTGRAD_INLINE static void move(Arguments& tile, const Arguments& whole, Index start, int access) {
    tile.first[access] = static_cast<T*>(whole.first[access]) + start * tile.strides[access][last];
  }
};

}  // namespace constgrad::detail
