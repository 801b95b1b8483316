// Planning, last part: buffers, and the steps themselves.
#pragma once
#include <constgrad/eval/plan.hpp>
#include <constgrad/eval/schedule.hpp>
#include <constgrad/eval/sharing.hpp>
#include <constgrad/eval/speculation.hpp>
#include <constgrad/eval/workspace.hpp>

namespace constgrad::detail {

template <int... D> constexpr Index dtype_bytes(DType dtype, Ints<D...> /*dtypes*/) {
  const Index bytes[] = {sizeof(TypeOf<D>)...};
  return bytes[dtype];
}

class Planner {
 public:
  constexpr Planner(const Program& program, const Layout* arguments, const int* wanted, bool fusion)
      : p_(program, arguments, wanted), s_(p_, fusion), buffer_of_(p_.values.size, -1), slot_(p_.values.size, -1) {
    steps_.reserve(p_.values.size + 8), operands_.reserve(p_.links.size + p_.outputs.size + 1);
    facts_.registers = p_.values.size, facts_.misfit = p_.misfit >= 0;
    if (facts_.misfit) facts_.failed_check = p_.values[p_.misfit].op;
    for (int at = 0; at < s_.order.size && p_.places.size > 1; ++at) {
      if (s_.timing.data[s_.order.data[at]].time != s_.timing.data[s_.order.data[first_of_time_]].time)
        first_of_time_ = at;
      assign_buffer(s_.order.data[at]);
    }
    int at = 0;
    for (; at < s_.order.size && s_.timing.data[s_.order.data[at]].phase != safe_phase; ++at) emit(at);
    for (int buffer = 0; buffer < buffers_.size; ++buffer) allocate(buffer);
    steps_.push({Step::bind});
    for (; at < s_.order.size; ++at) emit(at);
    if (can_run_twice()) facts_.probes = speculate(steps_.data, steps_.size, operands_.data, p_.values.size);
    pair_twins(steps_.data, steps_.size, operands_.data);
    facts_.large = steps_.size > 600;
    for (const Buffer& buffer : buffers_) facts_.large = facts_.large || buffer.stack < 0;
    facts_.outputs = operands_.size;
    for (const int id : p_.outputs) operands_.push(operand(id));
  }

  template <PlanSizes Sizes> constexpr Plan<Sizes> store() const {
    return {steps_, bodies_, operands_, accesses_, terms_, p_.terms.formulas, buffers_, loops_, facts_};
  }

 private:
  /// An output this small is computed in a temporary, which the compiler keeps in registers, and then copied.
  static constexpr Index small_output = 64;
  static constexpr Index stack_budget = 8 * Index{EIGEN_STACK_ALLOCATION_LIMIT};

  struct Tenancy {
    Term size;
    int until = 0;
    bool allocated = false;
    int tenant = 0;
    bool safe = false;  ///< first written once nothing can fail, so that it can become an output's own memory
  };

  /// Whether `id` can be written over `tenant`: its last readers are in the same loop, and share one earlier load of
  /// the very entries that `id` goes to.
  constexpr bool can_overwrite(int id, int tenant) const {
    if (p_.values[id].op->category != Category::elementwise) return false;
    int loaded = -1;
    for (int at = first_of_time_; at < s_.order.size && s_.timing[s_.order[at]].time == s_.timing[id].time; ++at) {
      const int reader = s_.order.data[at];
      if (p_.values.data[reader].home == tenant) return false;
      for (int k = 0; k < p_.values.data[reader].arity; ++k) {
        const int from = p_.input(reader, k);
        if (p_.values.data[from].home != tenant) continue;
        if (!s_.same_loop(id, reader) || (loaded < 0 ? reader > id : from != loaded)) return false;
        loaded = from;
      }
    }
    if (loaded < 0) return false;
    const Place &to = p_.place(id), &from = p_.place(loaded);
    bool equal = from.offset.is(0) && from.rank() == to.rank();
    for (int axis = 0; equal && axis < to.rank(); ++axis) equal = from.strides[axis] == to.strides[axis];
    return equal;
  }

  /// Whether a second run costs little, and nothing but the outputs could tell that there was a first.
  constexpr bool can_run_twice() const {
    for (const Loop& loop : loops_)
      if (!loop.tiny) return false;
    for (const Buffer& buffer : buffers_)
      if (buffer.stack < 0) return false;
    for (const Step& step : bodies_)
      if (step.kind == Step::compute && (step.op->can_fail || step.op->role == Role::cast)) return false;
    for (int id = 0; id < p_.values.size; ++id) {
      const Placed& value = p_.values.data[id];
      if (value.op->category == Category::opaque && value.op->role != Role::assemble) return false;
    }
    return true;
  }

  constexpr void assign_buffer(int id) {
    const Placed& value = p_.values[id];
    const Timing& timing = s_.timing[id];
    if (value.rank == 0 || value.home != id || value.op->role == Role::argument || value.op->role == Role::form) return;
    if (value.op->category == Category::elementwise && !timing.kept) return;
    const Term size = p_.size(p_.place(id));
    const int until = std::max(timing.last_read, timing.time);
    int output = -1;
    for (int k = 0; k < p_.outputs.size; ++k)
      if (p_.values[p_.outputs[k]].home == id && timing.phase == safe_phase &&
          !(size.is_constant() && size.value <= small_output))
        output = k;

    // Writing over an operand spares the cache, so it comes before taking a free buffer.
    const bool large = !size.is_constant() || size.value > small_output;
    int chosen = -1;
    for (int buffer = buffers_.size; buffer-- > 0;) {
      const Tenancy& last = tenancies_.data[buffer];
      if (last.until > timing.time || buffers_.data[buffer].dtype != value.dtype || last.size != size ||
          (output >= 0 && !last.safe))
        continue;
      if (last.until < timing.time) {
        chosen = buffer;
      } else if (large && can_overwrite(id, last.tenant)) {
        chosen = buffer;
        break;
      }
    }
    if (chosen >= 0) {
      Tenancy& tenancy = tenancies_[buffer_of_[id] = chosen];
      tenancy.until = until, tenancy.tenant = id, tenancy.allocated = tenancy.allocated || output >= 0;
      buffers_[chosen].output = output;
      return;
    }
    buffer_of_[id] = buffers_.size;
    Buffer buffer{value.dtype, whole_access(id), -1, output};
    constexpr auto alignment = static_cast<Index>(buffer_alignment);
    const Index bytes = size.value * dtype_bytes(value.dtype, Count<dtype_count>{});
    if (size.is_constant() && fits_stack(bytes) && facts_.stack_bytes + bytes <= stack_budget)
      buffer.stack = facts_.stack_bytes, facts_.stack_bytes += (bytes / alignment + 1) * alignment;
    buffers_.push(buffer),
        tenancies_.push({size, until, buffer.stack >= 0 || output >= 0, id, timing.phase == safe_phase});
  }

  constexpr void allocate(int buffer) {
    if (buffer >= 0 && !std::exchange(tenancies_[buffer].allocated, true))
      steps_.push({Step::allocate, nullptr, 0, 0, 0, 0, buffer});
  }

  constexpr int run_of(const List<Term>& run) {
    // Equal runs are stored once, so that they share their instantiations.
    for (const int known : runs_) {
      int i = 0;
      while (i < run.size && known + i < terms_.size && terms_.data[known + i] == run.data[i]) ++i;
      if (i == run.size) return known;
    }
    const int first = terms_.size;
    for (const Term& term : run) terms_.push(term);
    if (runs_.size < 32) runs_.push(first);
    return first;
  }

  constexpr int access(int home, const Place& at, Layout layout = {}) {
    const Placed& value = p_.values[home];
    const Access::Base base = value.rank == 0                    ? Access::scalar
                              : value.op->role == Role::argument ? Access::argument
                                                                 : Access::buffer;
    const int index = base == Access::scalar     ? home
                      : base == Access::argument ? static_cast<int>(value.literal)
                                                 : buffer_of_[home];
    const int extents = run_of(at.extents);
    return accesses_.push({base, index, value.dtype, at.offset, at.rank(), extents, run_of(at.strides), layout});
  }

  constexpr int whole_access(int id) { return access(p_.values[id].home, p_.place(id), p_.layout(id)); }

  constexpr Operand operand(int id) {
    return {p_.values.data[id].dtype, id, p_.values.data[id].rank == 0 ? -1 : whole_access(id)};
  }

  constexpr void emit(int at) {
    const int id = s_.order.data[at];
    const Placed& value = p_.values.data[id];
    Step step{Step::compute, value.op,         value.dtype, id, operands_.size, value.arity, 0,
              value.literal, value.in_gradient};
    facts_.dtypes |= value.rank == 0 ? 1U << value.dtype : 0U;
    if (s_.timing.data[id].domain >= 0) return slot_[id] < 0 ? emit_loop(at) : void();
    switch (value.op->category) {
      case Category::elementwise:
        for (int k = 0, from = 0; k < value.arity; ++k)
          from = p_.links.data[value.inputs + k], operands_.push({p_.values.data[from].dtype, from});
        pack_operands(step, operands_.data);
        break;
      case Category::leaf:
        if (value.rank > 0 || value.op->role == Role::form || value.op->role == Role::result) return;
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
    steps_.push(step);
  }

  /// The three integers, and then the extents of both shapes. `index` is the rank of the first.
  constexpr void check_operands(int id, Step& step) {
    for (int k = 0; k < 3; ++k) operands_.push(operand(p_.input(id, k)));
    for (int k = 3; k < 5; ++k)
      for (int axis = 0; axis < p_.values[p_.input(id, k)].arity; ++axis)
        operands_.push(operand(p_.input(p_.input(id, k), axis)));
    step.kind = Step::check, step.count = operands_.size - step.first, step.index = p_.values[p_.input(id, 3)].arity;
  }

  /// The results, and then the operands that have entries. `index` is the number of results.
  constexpr void kernel_operands(int id, Step& step) {
    const Placed& value = p_.values[id];
    for (int k = 0; k < value.op->results; ++k) {
      const int result = value.op->results == 1 ? id : id + 1 + k;
      allocate(buffer_of_[result]), operands_.push(operand(result));
    }
    for (int k = 0; k < value.arity; ++k)
      if (p_.values[p_.input(id, k)].op->role != Role::form) operands_.push(operand(p_.input(id, k)));
    step.kind = Step::kernel, step.count = operands_.size - step.first, step.index = value.op->results;
  }

  /// Memory that a loop touches, before its axes are put in order.
  struct Touch {
    int home = 0;
    Place at;
  };

  /// A loop under construction.
  struct Body {
    int first_step = 0;
    List<Touch> touches;
    List<int> loaded, loaded_slots;
    unsigned dtypes = 0;
  };

  constexpr int body_step(Body& body, Step step, const List<int>& slots = {}) {
    step.slot = bodies_.size - body.first_step, step.first = operands_.size, step.count = slots.size;
    for (const int slot : slots) operands_.push({bodies_[body.first_step + slot].dtype, slot});
    body.dtypes |= 1U << step.dtype;
    pack_operands(step, operands_.data);
    return bodies_.push(step), step.slot;
  }

  /// The slot that holds operand k of `id` in the body.
  constexpr int read(Body& body, int id, int k) {
    const int from = p_.input(id, k), home = p_.values[from].home;
    if (s_.can_fuse(id, k) && s_.same_loop(id, from)) return slot_[from];
    for (int i = 0; i < body.loaded.size; ++i)
      if (body.loaded[i] == from) return body.loaded_slots[i];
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

  constexpr void add_to_body(Body& body, int id, const Place& domain) {
    const Placed& value = p_.values[id];
    Step write{Step::store, value.op, value.dtype};
    allocate(buffer_of_[value.home]);
    if (value.op->category == Category::elementwise) {
      List<int> slots;
      for (int k = 0; k < value.arity; ++k) slots.push(read(body, id, k));
      slot_[id] = body_step(body, {Step::compute, value.op, value.dtype, 0, 0, 0, 0, 0, value.in_gradient}, slots);
      if (buffer_of_[id] < 0) return;
      write.index = body.touches.push({id, p_.place(id)});
    } else if (value.op->category == Category::update) {
      slot_[id] = read(body, id, 1);
      write.kind = value.op->overwrites ? Step::store : Step::accumulate;
      write.index = body.touches.push({value.home, p_.places[value.window]});
    } else {
      slot_[id] = read(body, id, 0);
      steps_.push({Step::fill, value.op, value.dtype, id, 0, 0, whole_access(id)});
      Place target{{}, domain.extents, {}};
      p_.place(id).stretch_to(p_.terms, target);
      write.kind = Step::reduce, write.index = body.touches.push({id, target});
    }
    body_step(body, write, {slot_[id]});
  }

  constexpr void emit_loop(int at) {
    const int first = s_.order[at], over = s_.looped(first), inner = p_.values[first].inner;
    const Place domain = p_.place(over);
    Body body{bodies_.size, {}, {}, {}};
    for (; at < s_.order.size && s_.timing[s_.order[at]].time == s_.timing[first].time; ++at)
      if (s_.same_loop(first, s_.order[at])) add_to_body(body, s_.order[at], domain);

    // If every access is dense in the loop's order, or stands still, the axes merge into one.
    bool flat = true;
    for (Touch& touch : body.touches) {
      touch.at.extents = domain.extents;
      flat = flat && (stands_still(touch.at) || touch.at.is_dense(p_.terms, inner));
    }
    const List<Term> extents = ordered(domain.extents, domain, flat ? -1 : inner, p_.size(domain));
    Loop loop{extents.size,   run_of(extents),   body.first_step, bodies_.size - body.first_step,
              accesses_.size, body.touches.size, body.dtypes};
    for (const Touch& touch : body.touches) {
      const List<Term> strides = ordered(touch.at.strides, domain, flat ? -1 : inner, {stands_still(touch.at) ? 0 : 1});
      access(touch.home, {touch.at.offset, extents, strides});
    }
    Step* const steps = bodies_.data + loop.first_step;
    if (!overwrites_its_input(loop)) loop.probes = speculate(steps, loop.steps, operands_.data, loop.steps);
    take_over_zeroing(loop);
    pair_twins(steps, loop.steps, operands_.data);
    const Term size = p_.size(domain);
    loop.tiny = loop.rank <= 4 && size.is_constant() && size.value <= 64;
    while (loop.code < loops_.size && !same_code(loop, loops_[loop.code])) ++loop.code;
    steps_.push({Step::loop, nullptr, 0, 0, 0, 0, loops_.push(loop)});
  }

  /// The buffer that step i of the loop touches, or -1.
  constexpr int buffer_at(const Loop& loop, int i) const {
    const Step& step = bodies_.data[loop.first_step + i];
    if (!step.touches_memory()) return -1;
    const Access& at = accesses_.data[loop.first_access + step.index];
    return at.base == Access::buffer ? at.index : -1;
  }

  constexpr bool overwrites_its_input(const Loop& loop) const {
    List<bool> loaded(buffers_.size + 1);
    for (int i = 0; i < loop.steps; ++i) {
      const Step::Kind kind = bodies_.data[loop.first_step + i].kind;
      if (kind == Step::load && buffer_at(loop, i) >= 0) loaded.data[buffer_at(loop, i)] = true;
      if (kind == Step::store && loaded.data[buffer_at(loop, i)]) return true;
    }
    return false;
  }

  /// A stencil's gradient adds into zeros. Writing them just ahead of the additions saves a pass over memory.
  constexpr void take_over_zeroing(Loop& loop) {
    int at = steps_.size - 1;
    while (at >= 0 &&
           (steps_[at].kind == Step::compute || steps_[at].kind == Step::literal || steps_[at].kind == Step::allocate ||
            (steps_[at].kind == Step::fill && accesses_[steps_[at].index].base == Access::scalar)))
      --at;
    if (at < 0 || steps_[at].kind != Step::loop || loop.rank != 1) return;
    const Loop& fill = loops_[steps_[at].index];
    const Step* const filling = bodies_.data + fill.first_step;
    if (fill.rank != 1 || fill.steps != 3 || fill.tiny || filling[0].kind != Step::literal || filling[0].value != 0 ||
        filling[1].kind != Step::compute || filling[1].op->role != Role::identity || filling[2].kind != Step::store ||
        filling[2].op->category != Category::elementwise || !terms_[accesses_[fill.first_access].strides].is(1))
      return;
    int adding = 0;
    for (int i = 0; i < loop.steps; ++i) {
      const Step& step = bodies_[loop.first_step + i];
      if ((step.kind == Step::accumulate) != (buffer_at(loop, i) == buffer_at(fill, 2))) return;
      if (step.kind == Step::accumulate && !terms_[accesses_[loop.first_access + step.index].strides].is(1)) return;
      adding += step.kind == Step::accumulate ? 1 : 0;
    }
    if (adding > 1) loop.zeroes = steps_[at].index, steps_[at].kind = Step::nothing;
  }

  /// Whether the loops differ only in what a kernel is given at run time.
  constexpr bool same_code(const Loop& a, const Loop& b) const {
    const auto alike = [&](int first, int second) {
      const Term s = terms_[first + a.rank - 1], t = terms_[second + a.rank - 1];
      return s == t || (!s.is_constant() && !t.is_constant());
    };
    if (a.steps != b.steps || a.rank != b.rank || a.dtypes != b.dtypes || (a.zeroes < 0) != (b.zeroes < 0) ||
        !alike(a.extents, b.extents))
      return false;
    for (int i = 0; i < a.steps; ++i) {
      const Step &s = bodies_.data[a.first_step + i], &t = bodies_.data[b.first_step + i];
      if (!same_step(s, t)) return false;
      if (!s.touches_memory()) continue;
      const int first = accesses_[a.first_access + s.index].strides,
                second = accesses_[b.first_access + t.index].strides;
      // Strided accesses may form blocks, which depend on their offsets.
      if (!alike(first, second) || (a.rank == 1 && terms_[first].is_constant() && terms_[first].value > 1))
        return false;
    }
    return true;
  }

  static constexpr bool stands_still(const Place& at) {
    for (int axis = 0; axis < at.rank(); ++axis)
      if (!at.strides[axis].is(0) && !at.extents[axis].is(1)) return false;
    return true;
  }

  /// One term for each axis that is longer than 1, with `inner` last. With no `inner`, the one term `merged`.
  static constexpr List<Term> ordered(const List<Term>& by_axis, const Place& domain, int inner, Term merged) {
    if (inner < 0) return {merged};
    List<Term> result;
    for (int axis = 0; axis < by_axis.size; ++axis)
      if (axis != inner && !domain.extents[axis].is(1)) result.push(by_axis[axis]);
    return result.push(by_axis[inner]), result;
  }

  Placement p_;
  Schedule s_;
  List<int> buffer_of_, slot_, runs_;
  List<Tenancy> tenancies_;
  List<Step> steps_, bodies_;
  List<Operand> operands_;
  List<Access> accesses_;
  List<Term> terms_;
  List<Buffer> buffers_;
  List<Loop> loops_;
  PlanFacts facts_;
  int first_of_time_ = 0;  ///< in the order, while buffers are assigned
};

template <Layout... L> struct Layouts {
  static constexpr Layout values[sizeof...(L) + 1] = {L..., Layout{}};
};

/// The Plan of H for these layouts of its arguments, and these fastest axes of its outputs.
template <Holder H, class Arguments, class Outputs, bool Fusion> struct Planned;

template <Holder H, class Arguments, int... Inner, bool Fusion> struct Planned<H, Arguments, Ints<Inner...>, Fusion> {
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
    return {nodes + arrays + 1, 4 * arrays, links + 3 * arrays, 3 * arrays, 16 * arrays, 2 * arrays, arrays, arrays};
  }

  static constexpr const auto& plan = built<Builder, sizes_to_build<Builder, guess()>()>;
};

}  // namespace constgrad::detail
