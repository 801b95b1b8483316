// Starting a fused loop: its arguments, and which copy of its code runs.
#pragma once
#include <constgrad/exec/frame.hpp>
#include <constgrad/exec/joined_rows.hpp>
#include <constgrad/exec/segmented_loop.hpp>
#include <constgrad/exec/turned_loop.hpp>

namespace constgrad::detail {

/// The loop at position N in the plan of P, on a Frame.
template <class P, int N> class LoopRunner {
  static constexpr Loop loop = P::plan.loops[N];
  static constexpr const Step* steps = P::plan.bodies.data + loop.first_step;
  using Body = LoopBody<P, loop.code>;
  using Uniforms = typename Body::template All<Step::uniform>;
  using Joined = JoinedRows<P, loop.code>;
  using Turned = TurnedLoop<P, loop.code>;

  template <class F, int... A, int... U, int... K>
  CONSTGRAD_INLINE static auto gather(F& frame, Ints<A...> /*accesses*/, Ints<U...> /*uniforms*/,
                                      Ints<K...> /*order*/) {
    constexpr int first = loop.first_access;
    typename Kernel::Arguments given{
        frame.template indices<loop.extents>(Count<loop.rank>{}),
        {const_cast<TypeOf<P::plan.accesses[first + A].dtype>*>(frame.template address<first + A>())...},
        {frame.template indices<P::plan.accesses[first + A].strides>(Count<loop.rank>{})...},
        {},
        {}};
    if constexpr (loop.zeroing != absent) {
      auto* const zeros = frame.template address<P::plan.loops[loop.zeroing].first_access>();
      given.unzeroed = {zeros, zeros + frame.template index<P::plan.exprs[P::plan.loops[loop.zeroing].extents]>()};
    }
    [[maybe_unused]] const Done set[] = {(given.uniforms.template at<steps[U].dtype>(K) =
                                              frame.template scalar<steps[U].dtype>(constant_of<steps[U].outer_slot()>),
                                          Done{})...,
                                         Done{}};
    return given;
  }

 public:
  using Kernel = LoopKernel<P, loop.code>;

  /// Whether the rows may turn out to be short, and another axis long.
  static constexpr bool may_turn = [] {
    bool may_be_long = false;
    for (int axis = 1; axis < loop.rank; ++axis) {
      const IndexExpr extent = P::plan.exprs[loop.extents + axis - 1];
      may_be_long |= !extent.is_constant() || extent.value >= cost::shortest_turned_axis;
    }
    return may_be_long && !Body::length.is_constant() && Body::L::width > 1 && !Body::tiled;
  }();

  template <class F> CONSTGRAD_INLINE static auto arguments(F& frame) {
    return gather(frame, Count<loop.accesses>{}, Uniforms{}, Count<Uniforms::size()>{});
  }

  /// The part of the loop that begins at `first` on its slowest axis.
  template <class F>
  static void run_piece([[maybe_unused]] F& frame, const typename Kernel::Arguments& piece,
                        [[maybe_unused]] Index first) {
    if (ran_short_rows(piece)) return;
    if constexpr (loop.is_segmented) {
      SegmentedLoop<P, N>::run(frame, piece, first);
    } else {
      Kernel::run_out_of_line(piece);
    }
  }

  /// A tiny loop is inlined, so that the compiler unrolls it into the scalar code around it. So are the few loops of a
  /// Plan that RunsOften, whose sizes may turn out so small that a call would take longer than the loop.
  /// Where there are two widths of packs, only the narrow code is inlined, for the short rows.
  template <bool RunsOften, class F> CONSTGRAD_INLINE static void run(F& frame) {
    constexpr bool is_inlined =
        loop.is_tiny || (RunsOften && P::plan.loops.size <= cost::most_inlined_loops && loop.rank <= 2 && !Body::tiled);
    constexpr int short_width = choose_lanes(loop.dtypes, Body::length, true).width;
    if constexpr (may_turn)
      if (ran_short_rows(arguments(frame))) return;
    if constexpr (loop.is_segmented) {
      SegmentedLoop<P, N>::run(frame, arguments(frame), 0);
    } else if constexpr (!is_inlined) {
      Kernel::run_out_of_line(arguments(frame));
    } else if constexpr (Body::length.is_constant() || short_width == Body::L::width) {
      Kernel::run(arguments(frame));
    } else if (arguments(frame).extents.back() < 2 * Body::L::width) {
      LoopKernel<P, loop.code, RowForm::narrow>::run(arguments(frame));
    } else {
      Kernel::run_out_of_line(arguments(frame));
    }
  }

 private:
  /// Runs the loop and returns true, if it has many short rows.
  CONSTGRAD_INLINE static bool ran_short_rows([[maybe_unused]] const typename Kernel::Arguments& given) {
    if constexpr (may_turn) {
      if (Joined::applies(given)) {
        Joined::run(given);
        return true;
      }
      if (Turned::is_quicker(given)) {
        Turned::run(given);
        return true;
      }
    }
    return false;
  }
};

}  // namespace constgrad::detail
