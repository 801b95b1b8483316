// Finds the loads and stores of a loop that touch neighbouring fields of records, as `vmap` over small vectors does.
// A square block of them moves as whole packs, which are transposed in registers.
#pragma once
#include <constgrad/plan/plan.hpp>

namespace constgrad::detail {

/// Runs of `width` steps of the body, each in the order of its addresses. The last block of a record may overlap
/// another.
template <class Plan>
constexpr List<int> interleaved_blocks(const Plan& plan, const Loop& loop, DType lane, int width) {
  const Step* const steps = plan.bodies.data + loop.first_step;
  const auto access = [&](int i) -> const Access& { return plan.accesses.data[loop.first_access + steps[i].index]; };
  List<int> strided, blocks;
  for (int i = 0; i < loop.steps && loop.rank == 1 && width > 1; ++i) {
    if ((steps[i].kind != Step::load && steps[i].kind != Step::store) || steps[i].dtype != lane) continue;
    const IndexExpr stride = plan.terms[access(i).strides];
    if (stride.is_constant() && stride.value >= width && access(i).offset.is_constant()) strided.push(i);
  }

  List<int> next(loop.steps, -1);
  List<bool> follows(loop.steps);
  for (const int i : strided) {
    const Access& a = access(i);
    for (const int j : strided) {
      const Access& b = access(j);
      if (b.offset.value == a.offset.value + 1 && next[i] < 0 && !follows[j] && steps[i].kind == steps[j].kind &&
          a.base == b.base && a.index == b.index && plan.terms[a.strides] == plan.terms[b.strides])
        next[i] = j, follows[j] = true;
    }
  }

  for (const int first : strided) {
    List<int> record;
    for (int i = first; i >= 0 && !follows[first]; i = next[i]) record.push(i);
    // One field that is left over is cheaper lane by lane.
    for (int at = 0; record.size >= width && at + 1 < record.size; at += width)
      for (int k = 0; k < width; ++k) blocks.push(record[std::min(at, record.size - width) + k]);
  }
  return blocks;
}

/// The steps of a body that begin or end each block give way to ~block, and its other steps go.
constexpr List<int> with_blocks(const List<int>& order, const Step* steps, const int* blocks, int size, int width) {
  List<int> result;
  for (const int i : order) {
    bool member = false;
    for (int block = 0; block * width < size; ++block) {
      const int* const first = blocks + block * width;
      int at = *first;
      for (int k = 0; k < width; ++k) {
        at = steps[at].kind == Step::load ? std::min(at, first[k]) : std::max(at, first[k]);
        member = member || first[k] == i;
      }
      if (at == i) result.push(~block);
    }
    if (!member) result.push(i);
  }
  return result;
}

}  // namespace constgrad::detail
