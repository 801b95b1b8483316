// A peephole on steps: the sine and the cosine of one value share their range reduction.
//
//   r1 = sin(r0)                 r1, r5 = sincos(r0)
//   ...                 ==>      ...
//   r5 = cos(r0)                 nothing
#pragma once
#include <constgrad/plan/step.hpp>

namespace constgrad::detail {

/// The earlier step of each pair computes both.
constexpr void pair_sincos(Step* steps, int count, const Operand* operands) {
  List<int> waiting;  // by the operand's slot: a step that has no partner yet
  for (int i = 0; i < count; ++i) {
    if (steps[i].kind != Step::compute || !steps[i].op->has_sincos_pair) continue;
    Step& step = steps[i];
    const int x = operands[step.first].slot;
    while (waiting.size <= x) waiting.push(absent);
    if (waiting.data[x] == absent || same(steps[waiting.data[x]].op, step.op)) {
      waiting.data[x] = i;
      continue;
    }
    Step& partner = steps[waiting.data[x]];
    partner.slots |= static_cast<SlotList>(step.slot) << 2 * slot_bits;
    partner.signature += 1U << arity_shift;
    step.kind = Step::nothing;
    waiting.data[x] = absent;
  }
}

}  // namespace constgrad::detail
