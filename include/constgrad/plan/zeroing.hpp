// Loop fusion for a stencil's gradient, which adds several shifted windows into zeros. Writing the zeros just ahead of
// the additions saves a pass over memory.
//
//   loop { g[i] = 0 }                                  nothing
//   loop { g[i] += a[i]; g[i + 1] += b[i] }    ==>     loop { zero g up to i + 1; g[i] += a[i]; g[i + 1] += b[i] }
#pragma once
#include <constgrad/plan/draft.hpp>

namespace constgrad::detail {

/// Whether the step leaves every array as it was.
constexpr bool is_bookkeeping(const Draft& draft, const Step& step) {
  return step.kind == Step::compute || step.kind == Step::literal || step.kind == Step::allocate ||
         step.kind == Step::measure ||
         (step.kind == Step::fill && draft.accesses[step.access()].base == Access::scalar);
}

/// Whether the loop adds several contiguous windows into the buffer, adds nowhere else, and does nothing else to it.
constexpr bool only_adds_into(const Draft& draft, const Loop& loop, int buffer) {
  int windows = 0;
  for (int i = 0; i < loop.steps; ++i) {
    const Step& step = draft.bodies[loop.first_step + i];
    const bool adds = step.kind == Step::accumulate;
    if (adds != (draft.buffer_at(loop, i) == buffer)) return false;
    if (!adds) continue;
    if (!draft.exprs[draft.accesses[loop.first_access + step.access()].strides].is(1)) return false;
    ++windows;
  }
  return windows > 1;
}

/// `loop` is about to be the draft's next step. If the last loop only zeroed what it adds into, it takes that over.
constexpr void take_over_zeroing(Draft& draft, Loop& loop) {
  if (loop.rank != 1 || loop.is_segmented) return;
  int at = draft.steps.size - 1;
  while (at >= 0 && is_bookkeeping(draft, draft.steps.data[at])) --at;
  if (at < 0 || draft.steps.data[at].kind != Step::loop) return;
  Step& previous = draft.steps.data[at];
  const Loop& fill = draft.loops.data[previous.loop_index()];
  if (!fill.only_zeroes || fill.is_tiny || !only_adds_into(draft, loop, draft.accesses[fill.first_access].index))
    return;
  loop.zeroing = previous.loop_index();
  previous.kind = Step::nothing;
}

}  // namespace constgrad::detail
