// The ops that a batch needs to run its loops, branches and indices in SIMD lanes. Only passes record these.
#pragma once
#include <constgrad/core/view.hpp>
#include <constgrad/ir/primitives.hpp>

namespace constgrad::detail {

// In a batch's body, these two read the other lanes. With one lane they do nothing.

/// The largest of the lanes' counts, or whether a bool holds in any lane. All lanes get the same.
struct LargestLane : ElementwiseOp {
  static constexpr std::string_view name = "LargestLane";
  static constexpr Role role = Role::largest_lane;
  template <class T> CONSTGRAD_INLINE static constexpr T eval(T x) { return x; }
};

/// x where the lane is live, and in any other lane the x of one that is. So a lane that is switched off repeats the
/// work of a live one, and can raise no error of its own.
struct LiveLane : ElementwiseOp {
  static constexpr std::string_view name = "LiveLane";
  static constexpr Role role = Role::live_lane;
  template <class T> CONSTGRAD_INLINE static constexpr T eval(bool /*is_live*/, T x) { return x; }
};

/// A window of the same shape for each lane, at a start of its own. The windows have the lanes on axis 0, and then an
/// axis for each start. So has the whole, unless the lanes share it. A start is a number or a vector.
struct LaneWindowOp : OpaqueOp {
  static constexpr Needs needs = Needs::anything;
  static constexpr bool can_fail = true;

  /// Calls `visit(entry of the whole, entry of the windows)`.
  template <class Whole, class Windows, class... Start>
  CONSTGRAD_INLINE static void pair_up(const Whole& whole, const Windows& windows, auto visit, const Start&... start) {
    constexpr int rank = sizeof...(Start), first = Whole::rank - rank;
    std::array<Index, rank> extents{}, in_whole{}, in_window{};
    for (std::size_t axis = 0; axis < rank; ++axis) {
      extents[axis] = Windows::fixed[axis + 1] >= 0 ? Windows::fixed[axis + 1] : windows.extents[axis + 1];
      in_whole[axis] = whole.strides[first + axis];
      in_window[axis] = windows.strides[axis + 1];
    }
    for (Index lane = 0; lane < windows.extent(0); ++lane) {
      const Index starts[] = {at(start, lane)...};
      auto* corner = whole.data + (first == 0 ? 0 : lane * whole.stride(0));
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const Index length = whole.extents[first + axis];
        if (starts[axis] < 0 || starts[axis] > length - extents[axis]) [[unlikely]]
          raise_out_of_range("Slice", starts[axis], extents[axis], length);
        corner += starts[axis] * in_whole[axis];
      }
      auto* const window = windows.data + lane * windows.stride(0);
      for_each_offset<rank>([&](Index from, Index to) { visit(corner[from], window[to]); }, extents, in_whole,
                            in_window);
    }
  }

 private:
  template <class Start> CONSTGRAD_INLINE static Index at(const Start& start, [[maybe_unused]] Index lane) {
    if constexpr (Scalar<Start>) {
      return start;
    } else {
      return start(lane);
    }
  }
};

/// Operands: the whole, the windows' shape, and the starts.
struct ReadLanes : LaneWindowOp {
  static constexpr std::string_view name = "ReadLanes";
  CONSTGRAD_INLINE static void eval(const auto& z, const auto& whole, const auto&... start) {
    pair_up(whole, z, [](auto from, auto& to) { to = from; }, start...);
  }
};

/// Operands: the whole, the windows, and the starts. The result is the whole with the windows added, or stored.
template <bool Adds> struct WriteLanes : LaneWindowOp {
  static constexpr std::string_view name = "WriteLanes";
  static constexpr bool updates_operands = true;
  static constexpr bool accumulates(int /*result*/) { return Adds; }
  CONSTGRAD_INLINE static void eval(const auto& z, const auto& whole, const auto& windows, const auto&... start) {
    copy_unless_shared(z, whole);
    pair_up(z, windows, []<class T>(T& to, T from) { to = Adds ? Addition::combine(to, from) : from; }, start...);
  }
};

}  // namespace constgrad::detail
