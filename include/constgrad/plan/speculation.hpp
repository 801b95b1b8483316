// Speculation: a first attempt runs without its guards, and the code runs again with them only if a NaN shows.
// A guard only turns a NaN into 0. So if no NaN arises without the guards, they would have changed nothing.
//
//   t0 = mul_no_nan(a, g)              t0 = a * g        relaxed
//   t1 = mul_no_nan(b, g)     ==>      t1 = b * g        relaxed
//   t2 = t0 + t1                       t2 = t0 + t1      probed: a NaN in either would reach it
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/plan/step.hpp>

namespace constgrad::detail {

/// A run of steps that write to `slots` registers: those of a Plan, or of one loop's body.
class Speculation {
 public:
  constexpr Speculation(Step* steps, int count, const Operand* operands, int slots)
      : steps_(steps), count_(count), operands_(operands), slots_(slots) {}

  /// Marks the guarded steps as `relaxed`, and as `probed` the fewest that every NaN of theirs must reach. Returns
  /// their dtype. It is that of NoValue, and nothing is marked, if a second copy of the code would not pay or could do
  /// harm.
  constexpr DType apply() {
    if (finite_math || count_ > cost::most_speculated_steps || !has_enough_guards() || could_do_harm())
      return dtype_of<NoValue>;
    mark();
    return dtype_;
  }

 private:
  /// All the relaxed steps have one dtype, which is that of the first real guard.
  constexpr bool is_guard(const Step& step) const {
    return step.kind == Step::compute && step.op->has_unguarded && step.in_gradient &&
           (dtype_ == dtype_of<NoValue> ? step.dtype == dtype_of<double> || step.dtype == dtype_of<float>
                                        : step.dtype == dtype_);
  }

  constexpr bool has_enough_guards() {
    int guards = 0;
    for (int i = 0; i < count_; ++i) {
      if (steps_[i].kind != Step::compute || !steps_[i].op->has_unguarded || !is_guard(steps_[i])) continue;
      dtype_ = steps_[i].dtype;
      ++guards;
    }
    return guards >= cost::fewest_speculated_guards;
  }

  /// Whether a step can fail, or a NaN that a guard would have stopped could become an integer.
  constexpr bool could_do_harm() const {
    List<bool> is_doubtful(slots_);
    for (int i = 0; i < count_; ++i) {
      const Step& step = steps_[i];
      if (step.kind != Step::compute) continue;
      bool& doubt = is_doubtful.data[step.slot];
      for (int k = 0; k < step.count; ++k) doubt = doubt || is_doubtful.data[operands_[step.first + k].slot];
      if (step.op->can_fail || (doubt && !is_floating(step.dtype) && step.dtype != dtype_of<bool>)) return true;
      doubt = doubt || is_guard(step);
    }
    return false;
  }

  /// Whether a NaN operand always gives NaN.
  static constexpr bool keeps_nan(const Step& step) {
    return step.relaxed || step.op->role == Role::square || is_arithmetic(step.op->role);
  }

  /// A value needs a probe if it may hold a relaxed step's NaN, and no later step is sure to pass that on.
  constexpr void mark() {
    List<bool> may_be_nan(slots_), is_passed_on(slots_);
    for (int i = 0; i < count_; ++i) {
      Step& step = steps_[i];
      if (step.kind != Step::compute) continue;
      step.relaxed = is_guard(step);
      may_be_nan.data[step.slot] = step.relaxed;
      if (!keeps_nan(step)) continue;
      for (int k = 0; k < step.count; ++k) {
        const int operand = operands_[step.first + k].slot;
        if (may_be_nan.data[operand]) may_be_nan.data[step.slot] = is_passed_on.data[operand] = true;
      }
    }
    for (int i = 0; i < count_; ++i)
      steps_[i].probed =
          steps_[i].kind == Step::compute && may_be_nan.data[steps_[i].slot] && !is_passed_on.data[steps_[i].slot];
  }

  Step* steps_;
  int count_;
  const Operand* operands_;
  int slots_;
  DType dtype_ = dtype_of<NoValue>;
};

}  // namespace constgrad::detail
