// Identical code folding for loops: those that differ only in their addresses and run-time extents share one kernel,
// which is then compiled once.
//
//   loop 0 { b[i] = exp(a[i]) }      ==>      kernel 0 { out[i] = exp(in[i]) }, run on (a, b) and on (c, d)
//   loop 1 { d[i] = exp(c[i]) }
#pragma once
#include <constgrad/plan/draft.hpp>

namespace constgrad::detail {

constexpr bool same_step(const Step& a, const Step& b) {
  if (a.kind != b.kind || a.slots != b.slots || a.signature != b.signature || a.relaxed != b.relaxed || a.is_wide())
    return false;
  if (a.kind == Step::literal)
    return a.value == b.value && __builtin_copysignl(1, a.value) == __builtin_copysignl(1, b.value);
  return (a.kind != Step::compute && a.kind != Step::reduce) || same(a.op, b.op);
}

/// Of two runs of extents or strides. A kernel is compiled for those along its rows, if they are constant.
constexpr bool same_along_rows(const Draft& draft, int rank, int first_run, int second_run) {
  const IndexExpr &a = draft.exprs.data[first_run + rank - 1], &b = draft.exprs.data[second_run + rank - 1];
  return a.formula == absent ? b.formula == absent && a.value == b.value : b.formula != absent;
}

constexpr bool same_code(const Draft& draft, const Loop& a, const Loop& b) {
  if (a.rank != b.rank || a.dtypes != b.dtypes || (a.zeroing == absent) != (b.zeroing == absent) ||
      !same_along_rows(draft, a.rank, a.extents, b.extents))
    return false;
  for (int i = 0; i < a.steps; ++i) {
    const Step &mine = draft.bodies.data[a.first_step + i], &theirs = draft.bodies.data[b.first_step + i];
    if (!same_step(mine, theirs)) return false;
    if (!mine.touches_memory()) continue;
    const int strides = draft.accesses.data[a.first_access + mine.access()].strides;
    if (!same_along_rows(draft, a.rank, strides, draft.accesses.data[b.first_access + theirs.access()].strides))
      return false;
    // Strided accesses may form interleaved blocks, which depend on their offsets.
    if (a.rank == 1 && draft.exprs.data[strides].formula == absent && draft.exprs.data[strides].value > 1) return false;
  }
  return true;
}

/// The first of the draft's loops whose kernel serves this one too. If there is none, the position that it will get.
constexpr int first_with_same_code(const Draft& draft, const Loop& loop) {
  int known = 0;
  while (known < draft.loops.size &&
         (draft.loops.data[known].steps != loop.steps || !same_code(draft, loop, draft.loops.data[known])))
    ++known;
  return known;
}

}  // namespace constgrad::detail
