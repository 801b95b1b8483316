// Planning: what lets steps share their code, or their work.
#pragma once
#include <constgrad/plan/plan.hpp>

namespace constgrad::detail {

/// Fills in the step's `slots` and `signature`.
constexpr void pack_operands(Step& step, const Operand* operands) {
  const int count = step.count > 3 ? 0 : step.count;
  step.slots = static_cast<SlotList>(step.slot), step.signature = static_cast<Signature>(step.dtype | count << 20);
  for (int k = 1; k <= count; ++k)
    step.slots |= static_cast<SlotList>(operands[step.first + k - 1].slot) << 16 * k,
        step.signature |= static_cast<Signature>(operands[step.first + k - 1].dtype) << 5 * k;
}

/// The first of the sine and the cosine of one value computes both.
constexpr void pair_sincos(Step* steps, int count, const Operand* operands) {
  List<int> first;
  for (int i = 0; i < count; ++i) {
    Step& step = steps[i];
    if (step.kind != Step::compute || !step.op->has_sincos_pair) continue;
    const int x = operands[step.first].slot;
    while (first.size <= x) first.push(-1);
    if (first.data[x] < 0 || same(steps[first.data[x]].op, step.op)) {
      first.data[x] = i;
    } else {
      Step& twin = steps[std::exchange(first.data[x], -1)];
      twin.slots |= static_cast<SlotList>(step.slot) << 32, twin.signature += 1U << 20;
      step.kind = Step::nothing;
    }
  }
}

/// Of two steps in the bodies of loops.
constexpr bool same_step(const Step& a, const Step& b) {
  if (a.kind != b.kind || a.slots != b.slots || a.signature != b.signature || a.relaxed != b.relaxed || a.is_wide())
    return false;
  if (a.kind == Step::literal)
    return a.value == b.value && __builtin_copysignl(1, a.value) == __builtin_copysignl(1, b.value);
  return (a.kind != Step::compute && a.kind != Step::reduce) || same(a.op, b.op);
}

}  // namespace constgrad::detail
