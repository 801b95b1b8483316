// Planning, last stage, for one fused loop: its values become a body of loads, computations and writes.
// An operand of the same loop stays in a register, and any other is loaded once. If every access is dense in the loop's
// order, its axes are collapsed into one.
//
//   t0 = sin(x)                 r0 = load x
//   t1 = t0 * x        ==>      r1 = sin(r0)
//   t2 = sum(t1)                r2 = r1 * r0
//                               reduce r2 into t2
#pragma once
#include <constgrad/plan/loop_sharing.hpp>
#include <constgrad/plan/sincos.hpp>
#include <constgrad/plan/speculation.hpp>
#include <constgrad/plan/zeroing.hpp>

namespace constgrad::detail {

class LoopEmitter {
 public:
  /// `slot_of` is by value. The loop's values get their slots in it.
  constexpr LoopEmitter(Placement& placement, const Schedule& schedule, Draft& draft, List<int>& slot_of)
      : placement_(placement),
        schedule_(schedule),
        draft_(draft),
        values_(placement.values.data),
        slot_of_(slot_of.data),
        first_step_(draft.bodies.size) {}

  /// Emits the loop whose first value is at this position of the schedule's order.
  constexpr void emit(int position) {
    const List<int>& order = schedule_.order;
    const int first = order.data[position], time = schedule_.timing.data[first].time;
    const StridedLayout& space = placement_.layout(schedule_.iteration_space(first));
    for (int at = position; at < order.size && schedule_.timing.data[order.data[at]].time == time; ++at)
      if (schedule_.same_loop(first, order.data[at])) add_value(order.data[at], space);

    const bool is_collapsed = can_collapse(space, values_[first].inner);
    const IndexExpr size = placement_.size(space);
    Loop loop = add_accesses(space, size, is_collapsed ? no_axis : values_[first].inner);
    Step* const steps = draft_.bodies.data + first_step_;
    // A second attempt must find the memory as the first did.
    if (!overwrites_its_input(loop))
      loop.probes = Speculation(steps, loop.steps, draft_.operands.data, loop.steps).apply();
    take_over_zeroing(draft_, loop);
    pair_sincos(steps, loop.steps, draft_.operands.data);
    loop.is_tiny = loop.rank <= cost::tiny_loop_rank && size.is_constant() && size.value <= cost::tiny_loop_entries;
    loop.only_zeroes = is_collapsed && only_zeroes(loop, first);
    loop.code = first_with_same_code(draft_, loop);
    if (loop.steps > draft_.facts.most_slots) draft_.facts.most_slots = loop.steps;
    draft_.steps.push(Step::loop_call(draft_.loops.insert(loop)));
  }

 private:
  /// Memory that the loop touches, before its axes are put in order.
  struct Touch {
    int base = 0;
    StridedLayout layout;
    Index begin = 0;  ///< as in an Access
    IndexExpr end{absent};
  };

  struct Loaded {
    int value = 0, slot = 0;
  };

  /// Appends a step whose operands are the Plan's from `first_operand` on. Returns its slot.
  constexpr int add_step(Step step, int first_operand) {
    step.slot = draft_.bodies.size - first_step_;
    step.first = first_operand;
    step.count = draft_.operands.size - first_operand;
    step.pack(draft_.operands.data);
    dtypes_ |= 1U << step.dtype;
    draft_.bodies.push(step);
    return step.slot;
  }

  constexpr void add_operand(int slot) { draft_.operands.push({draft_.bodies.data[first_step_ + slot].dtype, slot}); }

  /// The slot that holds operand k of `id`.
  constexpr int read(int id, int k) {
    const int operand = placement_.links.data[values_[id].first_input + k];
    if (schedule_.can_fuse(id, k) && schedule_.same_loop(id, operand)) return slot_of_[operand];
    for (int i = 0; i < loaded_.size; ++i)
      if (loaded_.data[i].value == operand) return loaded_.data[i].slot;
    const int slot =
        schedule_.recomputes(id, k) ? compute(operand) : add_step(reading_step(operand), draft_.operands.size);
    loaded_.push({operand, slot});
    return slot;
  }

  constexpr Step reading_step(int id) {
    const int base = values_[id].base;
    const PlacedValue& owner = values_[base];
    if (values_[id].op->role == Role::overhang) {
      const auto begin = static_cast<Index>(values_[placement_.input(id, 2)].value());
      const IndexExpr end = placement_.pool.add({begin}, placement_.layout(placement_.input(id, 0)).extents[0]);
      return Step::on_memory(Step::load, owner, touches_.insert({base, placement_.layout(id), begin, end}));
    }
    if (owner.rank > 0) return Step::on_memory(Step::load, owner, touches_.insert({base, placement_.layout(id)}));
    return owner.op->role == Role::literal ? Step::input(owner, 0) : Step::repeated(owner.dtype, base);
  }

  constexpr void write(Step::Kind kind, int id, int base, const StridedLayout& layout) {
    const int first_operand = draft_.operands.size;
    add_operand(slot_of_[id]);
    add_step(Step::on_memory(kind, values_[id], touches_.insert({base, layout})), first_operand);
  }

  constexpr void add_value(int id, const StridedLayout& space) {
    const PlacedValue& value = values_[id];
    draft_.allocate_for(value.base);
    if (value.op->category == Category::elementwise) {
      slot_of_[id] = compute(id);
      if (draft_.has_buffer(id)) write(Step::store, id, id, placement_.layout(id));
    } else if (value.op->category == Category::update) {
      slot_of_[id] = read(id, 1);
      write(value.op->overwrites ? Step::store : Step::accumulate, id, value.base, placement_.layouts[value.window]);
    } else {
      slot_of_[id] = read(id, 0);
      draft_.steps.push(Step::on_memory(Step::fill, value, draft_.whole_access(id), id));
      StridedLayout target{{}, space.extents, {}};
      placement_.layout(id).stretch_to(placement_.pool, target);
      write(Step::reduce, id, id, target);
    }
  }

  constexpr int compute(int id) {
    const PlacedValue& value = values_[id];
    // A step that reads has no operands, so this step's stay together. One that computes again must come before them.
    for (int k = 0; k < value.arity; ++k)
      if (schedule_.recomputes(id, k)) read(id, k);
    const int first_operand = draft_.operands.size;
    for (int k = 0; k < value.arity; ++k) add_operand(read(id, k));
    return add_step({.kind = Step::compute, .op = value.op, .dtype = value.dtype, .in_gradient = value.in_gradient},
                    first_operand);
  }

  static constexpr bool is_loop_invariant(const StridedLayout& layout) {
    for (int axis = 0; axis < layout.extents.size; ++axis)
      if (!layout.strides.data[axis].is(0) && !layout.extents.data[axis].is(1)) return false;
    return true;
  }

  /// Gives each touch the loop's extents. Returns whether each is dense in the loop's order, or does not move.
  constexpr bool can_collapse(const StridedLayout& space, int inner) {
    bool can = true;
    for (int i = 0; i < touches_.size; ++i) {
      StridedLayout& layout = touches_.data[i].layout;
      for (int axis = 0; axis < space.extents.size; ++axis) layout.extents.data[axis] = space.extents.data[axis];
      can = can && (is_loop_invariant(layout) || layout.is_dense(placement_.pool, inner));
    }
    return can;
  }

  /// One expression for each axis of `space` that is longer than 1, with `inner` last.
  static constexpr List<IndexExpr> in_loop_order(const List<IndexExpr>& by_axis, const StridedLayout& space,
                                                 int inner) {
    List<IndexExpr> ordered;
    for (int axis = 0; axis < by_axis.size; ++axis)
      if (axis != inner && !space.extents[axis].is(1)) ordered.push(by_axis[axis]);
    ordered.push(by_axis[inner]);
    return ordered;
  }

  /// Returns the Loop that has them. With `no_axis` for `inner`, it has one axis of `size` entries.
  constexpr Loop add_accesses(const StridedLayout& space, IndexExpr size, int inner) {
    List<IndexExpr> extents{size}, strides(1);
    if (inner != no_axis) extents = in_loop_order(space.extents, space, inner);
    Loop loop{.rank = extents.size,
              .extents = draft_.add_run(extents),
              .first_step = first_step_,
              .steps = draft_.bodies.size - first_step_,
              .first_access = draft_.accesses.size,
              .accesses = touches_.size,
              .dtypes = dtypes_};
    for (int i = 0; i < touches_.size; ++i) {
      const Touch& touch = touches_.data[i];
      if (inner == no_axis) {
        strides.data[0] = {is_loop_invariant(touch.layout) ? 0 : 1};
      } else {
        strides = in_loop_order(touch.layout.strides, space, inner);
      }
      const int added = draft_.add_access(touch.base, touch.layout.offset, extents, strides);
      Access& access = draft_.accesses[added];
      access.begin = touch.begin;
      access.end = touch.end;
      loop.is_segmented = loop.is_segmented || access.is_bounded();
    }
    return loop;
  }

  constexpr bool overwrites_its_input(const Loop& loop) const {
    List<bool> is_loaded(draft_.buffers.size + 1);
    for (int i = 0; i < loop.steps; ++i) {
      const Step::Kind kind = draft_.bodies.data[first_step_ + i].kind;
      if (kind != Step::load && kind != Step::store) continue;
      const int buffer = draft_.buffer_at(loop, i);
      if (buffer == absent) continue;
      if (kind == Step::store && is_loaded.data[buffer]) return true;
      if (kind == Step::load) is_loaded.data[buffer] = true;
    }
    return false;
  }

  /// Whether the body is three steps: the literal 0, its copy, and the store of that.
  constexpr bool only_zeroes(const Loop& loop, int first_value) const {
    const Step& first = draft_.bodies.data[first_step_];
    return loop.steps == 3 && first.kind == Step::literal && first.value == 0 &&
           __builtin_copysignl(1, first.value) > 0 && schedule_.is_fill(first_value) && draft_.has_buffer(first_value);
  }

  Placement& placement_;
  const Schedule& schedule_;
  Draft& draft_;
  const PlacedValue* values_;
  int* slot_of_;
  int first_step_;
  List<Touch> touches_;
  List<Loaded> loaded_;
  unsigned dtypes_ = 0;
};

}  // namespace constgrad::detail
