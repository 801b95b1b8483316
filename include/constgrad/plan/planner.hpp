// Planning, last stage: instruction selection. The earlier stages run in turn, and each value then becomes a step, or a
// part of a loop, in the schedule's order. A scalar's register is its id.
//
//   n = extent(x, 0)               r0 = extent of argument 0
//   t0 = sin(x)           ==>      bind the outputs
//   t1 = sum(t0)                   fill r3 with 0
//   return t1                      loop over r0: reduce sin(x[i]) into r3
#pragma once
#include <constgrad/plan/carry_reuse.hpp>
#include <constgrad/plan/loop_emitter.hpp>
#include <constgrad/plan/size_checks.hpp>

namespace constgrad::detail {

class Planner {
 public:
  /// `output_inner` has the fastest axis of each output. Without `fusion`, each array op is a loop of its own.
  constexpr Planner(const Program& program, const Layout* arguments, const int* output_inner, bool fusion)
      : placement(program, arguments, output_inner),
        schedule(placement, fusion),
        assignment(placement, schedule),
        draft(placement, assignment),
        values_(placement.values.data),
        timing_(schedule.timing.data),
        slot_in_loop_(placement.has_arrays() ? placement.values.size : 0, absent),
        unmeasured_(SizeChecks(placement, schedule, assignment.buffers).needed) {
    const int first_safe = emit_what_can_fail();
    for (int buffer = 0; buffer < draft.buffers.size; ++buffer) draft.allocate(buffer);
    draft.steps.push({Step::bind});
    for (int at = first_safe; at < schedule.order.size; ++at) emit(at);
    finish();
    reuse_carries(arguments);
  }

  Placement placement;
  Schedule schedule;
  BufferAssignment assignment;
  Draft draft;

 private:
  /// Returns the position in the schedule's order at which the safe phase begins.
  constexpr int emit_what_can_fail() {
    const List<int>& order = schedule.order;
    int at = 0;
    for (; at < order.size && timing_[order.data[at]].phase != safe_phase; ++at) {
      if (unmeasured_.size > 0) measure_before(timing_[order.data[at]].time);
      emit(at);
    }
    measure_before(std::numeric_limits<int>::max());
    return at;
  }

  /// Measures each value whose extents are known before this time.
  constexpr void measure_before(int time) {
    int still_waiting = 0;
    for (const SizeCheck check : unmeasured_) {
      if (check.time >= time) {
        unmeasured_.data[still_waiting++] = check;
        continue;
      }
      // An error names the op that a copy or a result comes from.
      const Role role = values_[check.value].op->role;
      const int named = role == Role::result || role == Role::identity ? placement.input(check.value, 0) : check.value;
      const List<IndexExpr>& extents = placement.layout(check.value).extents;
      draft.steps.push(Step::size_check(values_[named].op, draft.add_run(extents), extents.size, check.entry_bytes));
    }
    unmeasured_.size = still_waiting;
  }

  /// Emits the value at this position of the schedule's order, unless its loop has been emitted.
  constexpr void emit(int at) {
    const int id = schedule.order.data[at];
    const PlacedValue& value = values_[id];
    if (value.rank == 0) draft.facts.dtypes |= 1U << value.dtype;
    if (timing_[id].domain == absent)
      return value.op->category == Category::elementwise ? emit_scalar(id) : emit_other(id);
    if (slot_in_loop_.data[id] == absent) LoopEmitter(placement, schedule, draft, slot_in_loop_).emit(at);
  }

  /// Most values of a long program are these, so it calls little.
  constexpr void emit_scalar(int id) {
    const PlacedValue& value = values_[id];
    const int* const operands = placement.links.data + value.first_input;
    Step step{.kind = Step::compute,
              .op = value.op,
              .dtype = value.dtype,
              .slot = id,
              .first = draft.operands.size,
              .count = value.arity,
              .in_gradient = value.in_gradient};
    for (int k = 0; k < value.arity; ++k) draft.operands.push({values_[operands[k]].dtype, operands[k]});
    step.pack(draft.operands.data);
    draft.steps.push(step);
  }

  constexpr void emit_other(int id) {
    const PlacedValue& value = values_[id];
    if (value.op->category == Category::check) return emit_check(id);
    if (value.op->category == Category::opaque) return emit_kernel(id);
    // An array that is a view, an argument or a result is only an address, and a shape is nothing.
    if (value.rank > 0 || value.op->role == Role::shape_of || value.op->role == Role::result) return;
    if (value.op->category == Category::view) return emit_load(id);
    if (value.op->role != Role::literal || timing_[id].escapes || value.is_extent)
      draft.steps.push(Step::input(value, id));
  }

  constexpr void emit_load(int id) {
    const StridedLayout& entry = placement.layouts.data[values_[id].layout];
    const int access =
        draft.add_access(values_[placement.input(id, 0)].base, entry.offset, entry.extents, entry.strides);
    draft.steps.push(Step::on_memory(Step::load, values_[id], access, id));
  }

  constexpr void emit_check(int id) {
    const int first = draft.operands.size;
    const int left = placement.input(id, 3), right = placement.input(id, 4);
    for (int k = 0; k < 3; ++k) draft.add_operand(placement.input(id, k));
    for (const int shape : {left, right})
      for (int axis = 0; axis < values_[shape].arity; ++axis) draft.add_operand(placement.input(shape, axis));
    draft.steps.push(Step::shape_check(values_[id].op, first, draft.operands.size - first, values_[left].arity));
  }

  /// A kernel gets its results, and then the operands that have entries.
  constexpr void emit_kernel(int id) {
    const PlacedValue& value = values_[id];
    const int first = draft.operands.size;
    const int first_result = value.op->results == 1 ? id : id + 1;
    for (int result = first_result; result < first_result + value.op->results; ++result) {
      draft.allocate_for(result);
      draft.add_operand(result);
    }
    for (int k = 0; k < value.arity; ++k) {
      const int operand = placement.links.data[value.first_input + k];
      if (values_[operand].op->role != Role::shape_of) draft.add_operand(operand);
    }
    draft.steps.push(Step::kernel_call(value.op, first, draft.operands.size - first));
  }

  constexpr void finish() {
    PlanFacts& facts = draft.facts;
    if (draft.steps.size <= cost::most_speculated_steps && can_run_twice())
      facts.probes = Speculation(draft.steps.data, draft.steps.size, draft.operands.data, facts.registers).apply();
    pair_sincos(draft.steps.data, draft.steps.size, draft.operands.data);

    facts.is_large = draft.steps.size > cost::most_inlined_steps || (uses_workspace() && !only_starts_loops());
    facts.always_fails = placement.failed_check != absent;
    if (facts.always_fails) facts.failed_check = values_[placement.failed_check].op;
    facts.first_output = draft.operands.size;
    for (const int id : placement.outputs) draft.add_operand(id);
  }

  constexpr void reuse_carries(const Layout* arguments) {
    if (draft.facts.probes != dtype_of<NoValue>) return;
    for (int buffer = 0; buffer < draft.buffers.size; ++buffer) {
      // A loop's carry has the same position among its arguments and its outputs.
      const int k = draft.buffers.data[buffer].output;
      if (k != absent && k < placement.argument_bound && arguments[k].donated_to == k)
        draft.buffers[buffer].may_replace_argument = CarryReuse(draft, buffer, k).is_safe();
    }
  }

  constexpr bool uses_workspace() const {
    for (const Buffer& buffer : draft.buffers)
      if (!buffer.is_on_stack()) return true;
    return false;
  }

  /// Whether all that it does is to call a few loops. Inlined, that is little code, and the arguments stay in
  /// registers.
  constexpr bool only_starts_loops() const {
    for (const Step& step : draft.steps)
      if (step.kind == Step::kernel) return false;
    return draft.loops.size <= cost::most_loops_started_inline && draft.steps.size <= cost::most_steps_around_loops;
  }

  /// Whether a second run costs little, and nothing but the outputs could tell that there was a first.
  constexpr bool can_run_twice() const {
    if (uses_workspace()) return false;
    for (const Loop& loop : draft.loops)
      if (!loop.is_tiny) return false;
    for (const Step& step : draft.bodies)
      if (step.kind == Step::compute && (step.op->can_fail || step.op->role == Role::cast)) return false;
    for (const PlacedValue& value : placement.values) {
      if (value.op->category == Category::opaque && value.op->role != Role::from_elements) return false;
      if (value.op->category == Category::update && placement.is_donated(value.base)) return false;
      // It could fail on a value that the guards would have changed.
      if (value.op->category == Category::check && !value.is_early) return false;
    }
    return true;
  }

  const PlacedValue* values_;
  const Timing* timing_;
  List<int> slot_in_loop_;  ///< by value, once its loop has been emitted
  List<SizeCheck> unmeasured_;
};

}  // namespace constgrad::detail
