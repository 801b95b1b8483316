// A loop that only adds terms which a mask has zeroed need not run. The pullback of a minimum, a maximum or a choice
// along one axis is such a loop for all but a few of its rows.
//
//   for each row:  w = load weight[row]                    for each row:  w = load weight[row]
//     for each i:  total[i] += mul_no_nan(x[i], w)   ==>     unless w is 0, for each i: …
#pragma once
#include <constgrad/plan/step.hpp>

namespace constgrad::detail {

/// Whether the body has no effect where its step `gate` is zero.
constexpr bool vanishes_with(const Step* steps, int count, const Operand* operands, int gate) {
  List<bool> is_zero(count);
  is_zero[gate] = true;
  for (int i = 0; i < count; ++i) {
    const Step& step = steps[i];
    const auto vanishes = [&](int k) { return is_zero.data[operands[step.first + k].slot]; };
    if (step.kind == Step::compute) {
      if (step.op->can_fail) return false;
      switch (step.op->role) {
        case Role::neg:
        case Role::div_guarded: is_zero[i] = vanishes(0); break;
        case Role::mul_no_nan: is_zero[i] = vanishes(1); break;
        case Role::mul_either_zero: is_zero[i] = vanishes(0) || vanishes(1); break;
        case Role::mul_masked: is_zero[i] = vanishes(2); break;
        case Role::mask_of_seed: is_zero[i] = vanishes(0); break;
        case Role::mask_of_sum:
        case Role::add:
        case Role::sub: is_zero[i] = vanishes(0) && vanishes(1); break;
        default: break;
      }
    } else if (step.touches_memory() && step.kind != Step::load) {
      if (step.kind != Step::reduce || step.op->role != Role::sum || !vanishes(0)) return false;
    }
  }
  return true;
}

}  // namespace constgrad::detail
