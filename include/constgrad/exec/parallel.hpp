// A fused loop, cut along its slowest axis into pieces that threads can share.
#pragma once
#include <algorithm>
#include <constgrad/core/threads.hpp>
#include <constgrad/exec/loop_runner.hpp>

namespace constgrad::detail {

/// The loop at position N in the plan of P.
template <class P, int N> class ParallelLoop {
  static constexpr Loop loop = P::plan.loops[N];

  static constexpr Step step(int i) { return P::plan.bodies[loop.first_step + i]; }

  static constexpr IndexExpr stride(const Step& s, int axis) {
    return P::plan.exprs[P::plan.accesses[loop.first_access + s.access()].strides + axis];
  }

  /// A reduction to one number, which each piece gets a copy of.
  static constexpr bool is_total(const Step& s) {
    bool still = s.kind == Step::reduce;
    for (int axis = 0; axis < loop.rank && still; ++axis) still = stride(s, axis).is(0);
    return still;
  }

  template <int I> using Partials = std::array<TypeOf<step(I).dtype>, is_total(step(I)) ? cost::most_loop_pieces : 0>;

  template <int I, class F>
  static bool add_up([[maybe_unused]] F& frame, [[maybe_unused]] const Partials<I>& partials,
                     [[maybe_unused]] Index pieces) {
    if constexpr (is_total(step(I))) {
      auto& total = *frame.template address<loop.first_access + step(I).access()>();
      for (Index piece = 0; piece < pieces; ++piece)
        total = CallAt<step(I).op>::Op::combine(total, partials.data()[piece]);
    }
    return true;
  }

  /// Points the access of step I at the piece that begins at `start`.
  template <int I>
  static bool move(auto& arguments, [[maybe_unused]] Partials<I>& partials, [[maybe_unused]] Index piece,
                   [[maybe_unused]] Index start) {
    using T = TypeOf<step(I).dtype>;
    constexpr int access = step(I).access();
    if constexpr (is_total(step(I))) {
      partials.data()[piece] = CallAt<step(I).op>::Op::template identity<T>();
      arguments.first[access] = partials.data() + piece;
    } else {
      arguments.first[access] = static_cast<T*>(arguments.first[access]) + start * arguments.strides[access][0];
    }
    return true;
  }

  template <class F, int... I, int... K>
  static void run_all(int threads, F& frame, Ints<I...> /*touching*/, Ints<K...> /*order*/) {
    const auto whole = LoopRunner<P, N>::arguments(frame);
    const auto& extents = whole.extents;
    Index work = loop.steps;
    for (const Index extent : extents) work *= extent;
    const Index wanted = std::clamp(work / cost::least_work_per_thread, Index{1}, cost::most_loop_pieces);
    constexpr Index unit = loop.rank == 1 ? cost::piece_unit : 1;
    const Index length = (extents[0] / wanted / unit + 1) * unit, pieces = (extents[0] + length - 1) / length;

    boost::hana::basic_tuple<Partials<I>...> partials;
    run_pieces(threads, pieces, [&](Index piece) {
      auto part = whole;
      part.extents[0] = std::min(length, extents[0] - piece * length);
      [[maybe_unused]] const bool moved[] = {move<I>(part, boost::hana::at_c<K>(partials), piece, piece * length)...,
                                             true};
      LoopRunner<P, N>::run_piece(frame, part, piece * length);
    });
    [[maybe_unused]] const bool added[] = {add_up<I>(frame, boost::hana::at_c<K>(partials), pieces)..., true};
  }

 public:
  /// Whether the loop may be long, cannot throw, and has pieces that write to different entries.
  static constexpr bool is_possible() {
    int accumulating = 0, updating = 0;
    for (int i = 0; i < loop.steps; ++i) {
      const Step s = step(i);
      if (s.kind == Step::compute && s.op->can_fail) return false;
      accumulating += s.kind == Step::accumulate ? 1 : 0;
      updating += (s.kind == Step::accumulate || s.kind == Step::store) && s.op->category == Category::update ? 1 : 0;
      if (s.kind != Step::reduce || is_total(s)) continue;
      const IndexExpr slowest = stride(s, 0);
      if (slowest.is(0) || (!slowest.is_constant() && P::plan.formulas[slowest.formula].kind == IndexFormula::stretch))
        return false;
    }
    return (accumulating == 0 || updating == 1) && !loop.is_tiny;
  }

  template <class F> static void run(int threads, F& frame) {
    run_all(threads, frame, IntsOf<&LoopBody<P, loop.code>::touching>{}, Count<loop.accesses>{});
  }
};

}  // namespace constgrad::detail
