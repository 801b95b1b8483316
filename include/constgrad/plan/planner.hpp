// Planning, last part: the steps themselves.
#pragma once
#include <constgrad/plan/buffers.hpp>
#include <constgrad/plan/draft.hpp>
#include <constgrad/plan/sincos.hpp>
#include <constgrad/plan/size_checks.hpp>
#include <constgrad/plan/speculation.hpp>

namespace constgrad::detail {

class Planner {
 public:
  constexpr Planner(const Program& program, const Layout* arguments, const int* wanted, bool fusion)
      : p_(program, arguments, wanted),
        s_(p_, fusion),
        b_(p_, s_),
        slot_(p_.values.size, -1),
        unmeasured_(SizeChecks(p_, s_, b_).all) {
    d_.bodies.reserve(3 * p_.places.size), d_.accesses.reserve(2 * p_.places.size);
    d_.steps.reserve(p_.values.size + 8), d_.operands.reserve(p_.links.size + p_.outputs.size + 1);
    d_.facts.registers = p_.values.size, d_.facts.misfit = p_.misfit >= 0;
    if (d_.facts.misfit) d_.facts.failed_check = p_.values[p_.misfit].op;
    d_.buffers = b_.all, d_.facts.stack_bytes = b_.stack_bytes;
    for (Buffer& buffer : d_.buffers)
      buffer.access = whole_access(buffer.first), allocated_.push(buffer.stack >= 0 || buffer.output >= 0);
    int at = 0;
    for (; at < s_.order.size && s_.timing.data[s_.order.data[at]].phase != safe_phase; ++at) {
      if (unmeasured_.size > 0) measure_before(s_.timing.data[s_.order.data[at]].time);
      emit(at);
    }
    measure_before(std::numeric_limits<int>::max());
    for (int buffer = 0; buffer < d_.buffers.size; ++buffer) allocate(buffer);
    d_.steps.push({Step::bind});
    for (; at < s_.order.size; ++at) emit(at);
    if (can_run_twice()) d_.facts.probes = speculate(d_.steps.data, d_.steps.size, d_.operands.data, p_.values.size);
    pair_sincos(d_.steps.data, d_.steps.size, d_.operands.data);
    d_.facts.large = d_.steps.size > 600;
    for (const Buffer& buffer : d_.buffers) d_.facts.large = d_.facts.large || buffer.stack < 0;
    d_.facts.outputs = d_.operands.size;
    for (const int id : p_.outputs) d_.operands.push(operand(id));
  }

  template <PlanSizes Sizes> constexpr Plan<Sizes> store() const {
    return {d_.steps, d_.bodies, d_.operands, d_.accesses, d_.terms, p_.terms.formulas, d_.buffers, d_.loops, d_.facts};
  }

 private:
  /// Measures each value whose extents are known before this time. `index` is the size of an entry.
  constexpr void measure_before(int time) {
    int left = 0;
    for (const SizeCheck check : unmeasured_) {
      if (check.time >= time) {
        unmeasured_.data[left++] = check;
        continue;
      }
      // An error names the op that a copy or a result comes from.
      const Role role = p_.values[check.value].op->role;
      const int named = role == Role::result || role == Role::identity ? p_.input(check.value, 0) : check.value;
      const List<IndexExpr>& extents = p_.place(check.value).extents;
      d_.steps.push({Step::measure, p_.values[named].op, 0, 0, run_of(extents), extents.size, check.entry_bytes});
    }
    unmeasured_.size = left;
  }

  constexpr void allocate(int buffer) {
    if (buffer >= 0 && !std::exchange(allocated_[buffer], true))
      d_.steps.push({Step::allocate, nullptr, 0, 0, 0, 0, buffer});
  }

  constexpr int run_of(const List<IndexExpr>& run) {
    // Equal runs are stored once, so that they share their instantiations.
    for (int k = 0; k < runs_.size; ++k) {
      const int known = runs_.data[k];
      int i = 0;
      while (i < run.size && known + i < d_.terms.size && d_.terms.data[known + i] == run.data[i]) ++i;
      if (i == run.size) return known;
    }
    const int first = d_.terms.size;
    for (const IndexExpr& term : run) d_.terms.push(term);
    if (runs_.size < 32) runs_.push(first);
    return first;
  }

  constexpr int access(int home, const StridedLayout& at, Layout layout = {}) {
    const Placed& value = p_.values.data[home];
    const Access::Base base = value.rank == 0                    ? Access::scalar
                              : value.op->role == Role::argument ? Access::argument
                                                                 : Access::buffer;
    const int index = base == Access::scalar     ? home
                      : base == Access::argument ? static_cast<int>(value.literal)
                                                 : b_.of[home];
    const int extents = run_of(at.extents);
    return d_.accesses.push({base, index, value.dtype, at.offset, at.rank(), extents, run_of(at.strides), layout});
  }

  constexpr int whole_access(int id) { return access(p_.values[id].home, p_.place(id), p_.layout(id)); }

  constexpr Operand operand(int id) {
    return {p_.values.data[id].dtype, id, p_.values.data[id].rank == 0 ? -1 : whole_access(id)};
  }

  constexpr void emit(int at) {
    const int id = s_.order.data[at];
    const Placed& value = p_.values.data[id];
    Step step{Step::compute, value.op,         value.dtype, id, d_.operands.size, value.arity, 0,
              value.literal, value.in_gradient};
    d_.facts.dtypes |= value.rank == 0 ? 1U << value.dtype : 0U;
    if (s_.timing.data[id].domain >= 0) return slot_[id] < 0 ? emit_loop(at) : void();
    switch (value.op->category) {
      case Category::elementwise:
        for (int k = 0, from = 0; k < value.arity; ++k)
          from = p_.links.data[value.inputs + k], d_.operands.push({p_.values.data[from].dtype, from});
        pack_operands(step, d_.operands.data);
        break;
      case Category::terminal:
        if (value.rank > 0 || value.op->role == Role::shape_of || value.op->role == Role::result) return;
        if (value.op->role == Role::literal && !s_.timing.data[id].kept && !value.is_extent) return;
        step.kind = value.op->role == Role::literal  ? Step::literal
                    : value.op->role == Role::extent ? Step::extent
                                                     : Step::argument;
        if (step.kind != Step::literal) step.index = static_cast<int>(value.literal);
        break;
      case Category::view:
        if (value.rank > 0) return;
        step.kind = Step::load, step.index = access(p_.values[p_.input(id, 0)].home, p_.places[value.place]);
        break;
      case Category::check: check_operands(id, step); break;
      default: kernel_operands(id, step);
    }
    d_.steps.push(step);
  }

  /// The three integers, and then the extents of both shapes. `index` is the rank of the first.
  constexpr void check_operands(int id, Step& step) {
    for (int k = 0; k < 3; ++k) d_.operands.push(operand(p_.input(id, k)));
    for (int k = 3; k < 5; ++k)
      for (int axis = 0; axis < p_.values[p_.input(id, k)].arity; ++axis)
        d_.operands.push(operand(p_.input(p_.input(id, k), axis)));
    step.kind = Step::check, step.count = d_.operands.size - step.first, step.index = p_.values[p_.input(id, 3)].arity;
  }

  /// The results, and then the operands that have entries. `index` is the number of results.
  constexpr void kernel_operands(int id, Step& step) {
    const Placed& value = p_.values[id];
    for (int k = 0; k < value.op->results; ++k) {
      const int result = value.op->results == 1 ? id : id + 1 + k;
      allocate(b_.of[result]), d_.operands.push(operand(result));
    }
    for (int k = 0; k < value.arity; ++k)
      if (p_.values[p_.input(id, k)].op->role != Role::shape_of) d_.operands.push(operand(p_.input(id, k)));
    step.kind = Step::kernel, step.count = d_.operands.size - step.first, step.index = value.op->results;
  }

  /// Memory that a loop touches, before its axes are put in order.
  struct Touch {
    int home = 0;
    StridedLayout at;
  };

  /// A loop under construction.
  struct Body {
    int first_step = 0;
    List<Touch> touches;
    List<int> loaded, loaded_slots;
    unsigned dtypes = 0;
  };

  constexpr int body_step(Body& body, Step step, const List<int>& slots = {}) {
    step.slot = d_.bodies.size - body.first_step, step.first = d_.operands.size, step.count = slots.size;
    for (const int slot : slots) d_.operands.push({d_.bodies[body.first_step + slot].dtype, slot});
    body.dtypes |= 1U << step.dtype;
    pack_operands(step, d_.operands.data);
    return d_.bodies.push(step), step.slot;
  }

  /// The slot that holds operand k of `id` in the body.
  constexpr int read(Body& body, int id, int k) {
    const int from = p_.input(id, k), home = p_.values[from].home;
    if (s_.can_fuse(id, k) && s_.same_loop(id, from)) return slot_[from];
    for (int i = 0; i < body.loaded.size; ++i)
      if (body.loaded.data[i] == from) return body.loaded_slots[i];
    const Placed& source = p_.values[home];
    Step step{source.op->role == Role::literal ? Step::literal : Step::uniform,
              nullptr,
              source.dtype,
              0,
              0,
              0,
              home,
              source.literal};
    if (source.rank > 0) step.kind = Step::load, step.index = body.touches.push({home, p_.place(from)});
    body.loaded.push(from), body.loaded_slots.push(body_step(body, step));
    return body.loaded_slots[body.loaded.size - 1];
  }

  constexpr void add_to_body(Body& body, int id, const StridedLayout& domain) {
    const Placed& value = p_.values[id];
    Step write{Step::store, value.op, value.dtype};
    allocate(b_.of[value.home]);
    if (value.op->category == Category::elementwise) {
      List<int> slots;
      for (int k = 0; k < value.arity; ++k) slots.push(read(body, id, k));
      slot_[id] = body_step(body, {Step::compute, value.op, value.dtype, 0, 0, 0, 0, 0, value.in_gradient}, slots);
      if (b_.of[id] < 0) return;
      write.index = body.touches.push({id, p_.place(id)});
    } else if (value.op->category == Category::update) {
      slot_[id] = read(body, id, 1);
      write.kind = value.op->overwrites ? Step::store : Step::accumulate;
      write.index = body.touches.push({value.home, p_.places[value.window]});
    } else {
      slot_[id] = read(body, id, 0);
      d_.steps.push({Step::fill, value.op, value.dtype, id, 0, 0, whole_access(id)});
      StridedLayout target{{}, domain.extents, {}};
      p_.place(id).stretch_to(p_.terms, target);
      write.kind = Step::reduce, write.index = body.touches.push({id, target});
    }
    body_step(body, write, {slot_[id]});
  }

  constexpr void emit_loop(int at) {
    const int first = s_.order[at], over = s_.looped(first), inner = p_.values[first].inner;
    const StridedLayout& domain = p_.place(over);
    Body body{d_.bodies.size, {}, {}, {}};
    for (; at < s_.order.size && s_.timing.data[s_.order.data[at]].time == s_.timing.data[first].time; ++at)
      if (s_.same_loop(first, s_.order.data[at])) add_to_body(body, s_.order.data[at], domain);

    // If every access is dense in the loop's order, or stands still, the axes merge into one.
    bool flat = true;
    for (Touch& touch : body.touches) {
      touch.at.extents = domain.extents;
      flat = flat && (is_invariant(touch.at) || touch.at.is_dense(p_.terms, inner));
    }
    const List<IndexExpr> extents = ordered(domain.extents, domain, flat ? -1 : inner, p_.size(domain));
    Loop loop{extents.size,     run_of(extents),   body.first_step, d_.bodies.size - body.first_step,
              d_.accesses.size, body.touches.size, body.dtypes};
    for (const Touch& touch : body.touches) {
      const List<IndexExpr> strides =
          ordered(touch.at.strides, domain, flat ? -1 : inner, {is_invariant(touch.at) ? 0 : 1});
      access(touch.home, {touch.at.offset, extents, strides});
    }
    Step* const steps = d_.bodies.data + loop.first_step;
    if (!d_.overwrites_its_input(loop)) loop.probes = speculate(steps, loop.steps, d_.operands.data, loop.steps);
    d_.take_over_zeroing(loop);
    pair_sincos(steps, loop.steps, d_.operands.data);
    const IndexExpr size = p_.size(domain);
    loop.tiny = loop.rank <= 4 && size.is_constant() && size.value <= 64;
    loop.only_zeroes = s_.is_fill(first) && b_.of[first] >= 0 && loop.steps == 3 && flat &&
                       steps[0].kind == Step::literal && steps[0].value == 0;
    while (loop.code < d_.loops.size &&
           (d_.loops.data[loop.code].steps != loop.steps || !d_.same_code(loop, d_.loops.data[loop.code])))
      ++loop.code;
    d_.steps.push({Step::loop, nullptr, 0, 0, 0, 0, d_.loops.push(loop)});
  }

  /// Whether a second run costs little, and nothing but the outputs could tell that there was a first.
  constexpr bool can_run_twice() const {
    for (const Loop& loop : d_.loops)
      if (!loop.tiny) return false;
    for (const Buffer& buffer : d_.buffers)
      if (buffer.stack < 0) return false;
    for (const Step& step : d_.bodies)
      if (step.kind == Step::compute && (step.op->can_fail || step.op->role == Role::cast)) return false;
    for (int id = 0; id < p_.values.size; ++id) {
      const Placed& value = p_.values.data[id];
      if (value.op->category == Category::opaque && value.op->role != Role::from_elements) return false;
      // It could fail on a value that the guards would have changed.
      if (value.op->category == Category::check && !value.early) return false;
    }
    return true;
  }

  static constexpr bool is_invariant(const StridedLayout& at) {
    for (int axis = 0; axis < at.extents.size; ++axis)
      if (!at.strides.data[axis].is(0) && !at.extents.data[axis].is(1)) return false;
    return true;
  }

  /// One term for each axis that is longer than 1, with `inner` last. With no `inner`, the one term `merged`.
  static constexpr List<IndexExpr> ordered(const List<IndexExpr>& by_axis, const StridedLayout& domain, int inner,
                                           IndexExpr merged) {
    if (inner < 0) return {merged};
    List<IndexExpr> result;
    for (int axis = 0; axis < by_axis.size; ++axis)
      if (axis != inner && !domain.extents[axis].is(1)) result.push(by_axis[axis]);
    return result.push(by_axis[inner]), result;
  }

  Placement p_;
  Schedule s_;
  Buffers b_;
  Draft d_;
  List<bool> allocated_;
  List<int> slot_, runs_;
  List<SizeCheck> unmeasured_;
};

template <Layout... L> struct Layouts {
  static constexpr Layout values[sizeof...(L) + 1] = {L..., Layout{}};
};

/// The Plan of H for these layouts of its arguments, and these fastest axes of its outputs.
template <StaticProgram H, class Arguments, class Outputs, bool Fusion> struct Planned;

template <StaticProgram H, class Arguments, int... Inner, bool Fusion>
struct Planned<H, Arguments, Ints<Inner...>, Fusion> {
  struct Builder {
    template <PlanSizes Sizes> static constexpr auto build() {
      const int wanted[] = {Inner..., 0};
      return Planner(H::program, Arguments::values, wanted, Fusion).store<Sizes>();
    }
  };

  static constexpr PlanSizes guess() {
    int arrays = 0;
    for (int id = 0; id < H::program.size; ++id) arrays += H::program.nodes[id].rank > 0 ? 1 : 0;
    const int nodes = H::program.size, links = H::program.link_count + H::program.output_count;
    return {
        nodes + 2 * arrays + 1, 4 * arrays, links + 3 * arrays, 3 * arrays, 16 * arrays, 2 * arrays, arrays, arrays};
  }

  static constexpr const auto& plan = built<Builder, sizes_to_build<Builder, guess()>()>;
};

}  // namespace constgrad::detail
