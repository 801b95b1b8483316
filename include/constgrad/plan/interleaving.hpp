// Interleaved access groups, as in a loop vectoriser: the loads or stores of a loop that touch neighbouring fields of
// records, as `vmap` over small vectors does. A square block of them moves as whole packs, which are transposed in
// registers. With packs of two:
//
//   r0 = load x[2 i]        a gather        ==>      r0, r1 = transpose(load x[2 i .. 2 i + 3])
//   r1 = load x[2 i + 1]    a gather
#pragma once
#include <algorithm>
#include <constgrad/plan/plan.hpp>

namespace constgrad::detail {

/// In a list of a body's steps, a negative number stands for a block.
constexpr int block_marker(int block) { return ~block; }
constexpr bool is_block_marker(int step) { return step < 0; }
constexpr int marked_block(int marker) { return ~marker; }

/// Runs of `width` steps of the body, each in the order of its addresses. The last block of a record may overlap
/// another.
template <PlanSizes Sizes>
constexpr List<int> interleaved_blocks(const Plan<Sizes>& plan, const Loop& loop, DType lane, int width) {
  const Step* const steps = plan.bodies.data + loop.first_step;
  const auto access = [&](int i) -> const Access& { return plan.accesses.data[loop.first_access + steps[i].access()]; };
  List<int> strided, blocks;
  for (int i = 0; i < loop.steps && loop.rank == 1 && width > 1; ++i) {
    if ((steps[i].kind != Step::load && steps[i].kind != Step::store) || steps[i].dtype != lane) continue;
    const IndexExpr stride = plan.exprs[access(i).strides];
    if (stride.is_constant() && stride.value >= width && access(i).offset.is_constant()) strided.push(i);
  }

  // Chain each field to the next of its record.
  List<int> next(loop.steps, absent);
  List<bool> has_previous(loop.steps);
  for (const int i : strided) {
    const Access& a = access(i);
    for (const int j : strided) {
      const Access& b = access(j);
      if (b.offset.value != a.offset.value + 1 || has_previous[j] || steps[i].kind != steps[j].kind ||
          a.base != b.base || a.index != b.index || plan.exprs[a.strides] != plan.exprs[b.strides])
        continue;
      next[i] = j;
      has_previous[j] = true;
      break;
    }
  }

  for (const int first : strided) {
    if (has_previous[first]) continue;
    List<int> record;
    for (int i = first; i != absent; i = next[i]) record.push(i);
    // One field that is left over is cheaper lane by lane.
    for (int at = 0; record.size >= width && at + 1 < record.size; at += width)
      for (int k = 0; k < width; ++k) blocks.push(record[std::min(at, record.size - width) + k]);
  }
  return blocks;
}

/// `order`, with a marker for each block in place of its steps. A block loads where its first step did, and stores
/// where its last did.
constexpr List<int> with_blocks(const List<int>& order, const Step* steps, const int* blocks, int size, int width) {
  List<int> result;
  for (const int i : order) {
    bool is_in_block = false;
    for (int block = 0; block * width < size; ++block) {
      const int* const members = blocks + block * width;
      int anchor = *members;
      for (int k = 0; k < width; ++k) {
        anchor = steps[anchor].kind == Step::load ? std::min(anchor, members[k]) : std::max(anchor, members[k]);
        is_in_block = is_in_block || members[k] == i;
      }
      if (anchor == i) result.push(block_marker(block));
    }
    if (!is_in_block) result.push(i);
  }
  return result;
}

}  // namespace constgrad::detail
