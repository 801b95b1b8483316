// A Plan under construction: its tables, and how a placed value gets its entries in them.
#pragma once
#include <constgrad/plan/buffers.hpp>

namespace constgrad::detail {

class Draft {
 public:
  constexpr Draft(Placement& placement, const BufferAssignment& assignment)
      : buffers(assignment.buffers), placement_(placement), buffer_of_(assignment.buffer_of.data) {
    steps.reserve(placement.values.size + 8);
    bodies.reserve(3 * placement.layouts.size);
    operands.reserve(placement.links.size + placement.outputs.size + 1);
    accesses.reserve(2 * placement.layouts.size);
    facts.registers = placement.values.size;
    facts.most_slots = placement.values.size;
    facts.stack_bytes = assignment.stack_bytes;
    for (Buffer& buffer : buffers) {
      buffer.access = whole_access(buffer.first_value);
      // The `bind` step gives an output its memory.
      is_allocated_.push(buffer.is_on_stack() || buffer.output != absent);
    }
  }

  template <PlanSizes Sizes> constexpr Plan<Sizes> store() const {
    return {steps, bodies, operands, accesses, exprs, placement_.pool.formulas, buffers, loops, facts};
  }

  /// Where these expressions begin in the Plan's table. Equal runs are stored once, so that they share their
  /// instantiations.
  constexpr int add_run(const List<IndexExpr>& run) {
    for (int k = 0; k < shared_runs_.size; ++k) {
      const int known = shared_runs_.data[k];
      int i = 0;
      while (i < run.size && known + i < exprs.size && exprs.data[known + i] == run.data[i]) ++i;
      if (i == run.size) return known;
    }
    const int first = exprs.size;
    exprs.append(run);
    if (shared_runs_.size < cost::most_shared_runs) shared_runs_.push(first);
    return first;
  }

  /// An access to the memory of the value `base`.
  constexpr int add_access(int base, IndexExpr offset, const List<IndexExpr>& extents, const List<IndexExpr>& strides,
                           Layout known = {}) {
    const PlacedValue& owner = placement_.values.data[base];
    Access access{Access::scalar, base, owner.dtype, offset, extents.size, add_run(extents), add_run(strides), known};
    if (owner.rank > 0) {
      const bool is_argument = owner.op->role == Role::argument;
      access.base = is_argument ? Access::argument : Access::buffer;
      access.index = is_argument ? owner.position() : buffer_of_[base];
    }
    return accesses.insert(access);
  }

  constexpr int whole_access(int id) {
    const StridedLayout& layout = placement_.layout(id);
    const Layout known = placement_.static_layout(id);
    return add_access(placement_.values.data[id].base, layout.offset, layout.extents, layout.strides, known);
  }

  /// Appends the whole value to the operands. A scalar's slot is its id.
  constexpr void add_operand(int id) {
    const PlacedValue& value = placement_.values.data[id];
    operands.push({value.dtype, id, value.rank == 0 ? absent : whole_access(id)});
  }

  constexpr bool has_buffer(int id) const { return buffer_of_[id] != absent; }

  /// Adds a step that takes the buffer's memory, unless it has some.
  constexpr void allocate(int buffer) {
    if (buffer == absent || is_allocated_.data[buffer]) return;
    is_allocated_.data[buffer] = true;
    steps.push(Step::allocation(buffer));
  }
  constexpr void allocate_for(int id) { allocate(buffer_of_[id]); }

  /// The buffer that step i of the loop touches, or `absent`.
  constexpr int buffer_at(const Loop& loop, int i) const {
    const Step& step = bodies.data[loop.first_step + i];
    if (!step.touches_memory()) return absent;
    const Access& access = accesses.data[loop.first_access + step.access()];
    return access.base == Access::buffer ? access.index : absent;
  }

  List<Step> steps, bodies;
  List<Operand> operands;
  List<Access> accesses;
  List<IndexExpr> exprs;
  List<Buffer> buffers;
  List<Loop> loops;
  PlanFacts facts;

 private:
  Placement& placement_;
  const int* buffer_of_;
  List<bool> is_allocated_;  ///< by buffer
  List<int> shared_runs_;
};

}  // namespace constgrad::detail
