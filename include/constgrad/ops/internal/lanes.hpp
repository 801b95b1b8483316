// The ops that a batch needs to run its loops, branches and indices in SIMD lanes. Only passes record these.
#pragma once
#include <constgrad/core/cost_model.hpp>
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
    const auto corner_of = [&](Index lane) {
      const Index starts[] = {at(start, lane)...};
      auto* corner = whole.data + (first == 0 ? 0 : lane * whole.stride(0));
      for (std::size_t axis = 0; axis < rank; ++axis) {
        const Index length = whole.extents[first + axis];
        if (starts[axis] < 0 || starts[axis] > length - extents[axis]) [[unlikely]]
          raise_out_of_range("Slice", starts[axis], extents[axis], length);
        corner += starts[axis] * in_whole[axis];
      }
      return corner;
    };

    // Long windows that run across the whole's memory go a few lanes abreast, as neighbours may share cache lines.
    Index lane = 0;
    if constexpr (constexpr int along = run_time_axis<Windows>(); along != absent) {
      constexpr Index abreast = cost::lanes_abreast;
      for (; in_whole[along] != 1 && lane + abreast <= windows.extent(0); lane += abreast) {
        decltype(corner_of(0)) corners[abreast];
        for (Index k = 0; k < abreast; ++k) corners[k] = corner_of(lane + k);
        const Index apart = windows.stride(0);
        auto* const window = windows.data + lane * apart;
        const auto visit_all = [&](Index from, Index to) {
          for (Index k = 0; k < abreast; ++k) visit(corners[k][from], window[to + k * apart]);
        };
        for_each_offset<rank>(visit_all, extents, in_whole, in_window);
      }
    }
    for (; lane < windows.extent(0); ++lane) {
      auto* const corner = corner_of(lane);
      auto* const window = windows.data + lane * windows.stride(0);
      for_each_offset<rank>([&](Index from, Index to) { visit(corner[from], window[to]); }, extents, in_whole,
                            in_window);
    }
  }

 private:
  /// The last axis of a window whose extent is not fixed, or `absent`.
  template <class Windows> static constexpr int run_time_axis() {
    int found = absent;
    for (int axis = 1; axis < Windows::rank; ++axis)
      if (Windows::fixed[axis] < 0) found = axis - 1;
    return found;
  }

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
