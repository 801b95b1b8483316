// Index-set splitting, for a loop that reads vectors which are shorter than it is. It is cut wherever one of them
// begins or ends, and its kernel runs on each segment. A vector that a segment lies outside of is replaced by zeros.
//
//   loop over [0, n) { a[i - 1], b[i] }      ==>      kernel(zeros, b) on [0, 1);  kernel(a, b + 1) on [1, n)
#pragma once
#include <constgrad/exec/loop.hpp>

namespace constgrad::detail {

/// The loop at position N in the plan of P. It has one axis.
template <class P, int N> class SegmentedLoop {
  static constexpr Loop loop = P::plan.loops[N];
  using Kernel = LoopKernel<P, loop.code>;
  using Arguments = typename Kernel::Arguments;
  static constexpr Index width = LoopBody<P, loop.code>::L::width;
  template <int A> static constexpr Access access = P::plan.accesses[loop.first_access + A];
  template <int A>
  using Zeros = std::array<TypeOf<access<A>.dtype>, access<A>.is_bounded() ? cost::widest_fused_stencil : 0>;

 public:
  /// `piece` is the part of the loop from the entry `first` on. A bounded access points that far past its own begin.
  template <class F> CONSTGRAD_INLINE static void run(F& frame, const Arguments& piece, Index first) {
    run(frame, piece, first, Count<loop.accesses>{});
  }

 private:
  template <class F, int... A>
  CONSTGRAD_INLINE static void run(F& frame, const Arguments& piece, Index first, Ints<A...> /*accesses*/) {
    const Index ends[] = {frame.template index<access<A>.end>()...};
    boost::hana::basic_tuple<Zeros<A>...> zeros{Zeros<A>{}...};
    Arguments segment = piece;
    for (Index done = 0; done < piece.extents[0]; done += segment.extents[0]) {
      Index length = piece.extents[0] - done;
      ((segment.first[A] = locate<A>(piece, done, first + done, ends[A], boost::hana::at_c<A>(zeros), length)), ...);
      // A long segment starts between two packs of the whole, so that its stores do not straddle cache lines.
      if (length > cost::longest_unaligned_segment && done % width != 0) length = width - done % width;
      segment.extents[0] = length;
      if (length <= cost::longest_scalar_segment) {
        LoopKernel<P, loop.code, RowForm::single>::run(segment);
      } else {
        Kernel::run_out_of_line(segment);
      }
    }
  }

  /// Where the access reads the entry `at` of the loop. Shortens `length` to how far it can go on from there.
  template <int A>
  CONSTGRAD_INLINE static void* locate(const Arguments& piece, Index done, [[maybe_unused]] Index at,
                                       [[maybe_unused]] Index end, [[maybe_unused]] Zeros<A>& zeros,
                                       [[maybe_unused]] Index& length) {
    constexpr Index begin = access<A>.begin;
    const Index stride = piece.strides[A][0];
    if constexpr (access<A>.is_bounded()) {
      const auto shorten = [&](Index most) { length = most < length ? most : length; };
      if (at < begin || at >= end) {
        shorten(stride == 0 || stride == 1 ? cost::widest_fused_stencil : 1);
        if (at < begin) shorten(begin - at);
        return zeros.data();
      }
      shorten(end - at);
    }
    return static_cast<TypeOf<access<A>.dtype>*>(piece.first[A]) + (done - begin) * stride;
  }
};

}  // namespace constgrad::detail
