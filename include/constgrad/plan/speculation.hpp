// Planning: which guards a first attempt can do without.
// A guard only turns a NaN into 0. So if no NaN arises without the guards, they would have changed nothing.
#pragma once
#include <constgrad/plan/plan.hpp>

namespace constgrad::detail {

/// Whether a NaN operand always gives NaN.
constexpr bool keeps_nan(const Step& step) {
  const Role role = step.op->role;
  return step.relaxed || role == Role::add || role == Role::sub || role == Role::mul || role == Role::div ||
         role == Role::neg || role == Role::square;
}

/// Marks the guarded steps of a run as `relaxed`, and as `probed` the fewest that every NaN of theirs must reach.
/// Returns their dtype, or that of NoValue if a second copy of the code would not pay, or if a wrong value could do
/// harm.
constexpr DType speculate(Step* steps, int count, const Operand* operands, int slots) {
  if (finite_math) count = 0;
  constexpr int fewest_guards = 6, most_steps = 2000;
  DType dtype = dtype_of<NoValue>;
  int guards = 0;
  const auto is_guard = [&](const Step& step) {
    return step.kind == Step::compute && step.op->has_unguarded && step.in_gradient &&
           (guards == 0 ? step.dtype == dtype_of<double> || step.dtype == dtype_of<float> : step.dtype == dtype);
  };
  for (int i = 0; i < count && count <= most_steps; ++i)
    if (is_guard(steps[i])) dtype = steps[i].dtype, ++guards;
  if (guards < fewest_guards) return dtype_of<NoValue>;

  List<bool> doubtful(slots), passed_on(slots);
  for (int i = 0; i < count; ++i) {
    const Step& step = steps[i];
    if (step.kind != Step::compute) continue;
    bool& doubt = doubtful.data[step.slot];
    for (int k = 0; k < step.count; ++k) doubt = doubt || doubtful.data[operands[step.first + k].slot];
    if (step.op->can_fail || (doubt && !is_floating(step.dtype) && step.dtype != dtype_of<bool>))
      return dtype_of<NoValue>;
    doubt = doubt || is_guard(step);
  }

  List<bool> watched(slots);
  for (int i = 0; i < count; ++i) {
    Step& step = steps[i];
    if (step.kind != Step::compute) continue;
    watched.data[step.slot] = step.relaxed = is_guard(step);
    for (int k = 0, from = 0; k < step.count && keeps_nan(step); ++k)
      if (from = operands[step.first + k].slot; watched.data[from])
        watched.data[step.slot] = passed_on.data[from] = true;
  }
  for (int i = 0; i < count; ++i)
    steps[i].probed = steps[i].kind == Step::compute && watched.data[steps[i].slot] && !passed_on.data[steps[i].slot];
  return dtype;
}

}  // namespace constgrad::detail
