// Double buffering, elided: a loop's next state is written straight over its last, where no entry is read after that.
//
//   loop { next[i] = state[i] * t[i] + c }      ==>      loop { state[i] = state[i] * t[i] + c }
//   copy next to state
#pragma once
#include <constgrad/plan/draft.hpp>

namespace constgrad::detail {

/// Whether a finished Draft would compute the same if one buffer had the memory of one argument.
class CarryReuse {
 public:
  constexpr CarryReuse(const Draft& draft, int buffer, int argument)
      : draft_(draft), buffer_(buffer), argument_(argument) {}

  constexpr bool is_safe() const {
    bool is_overwritten = false;
    for (const Step& step : draft_.steps) {
      bool touches_argument = false, touches_buffer = false;
      for (const int access : accesses_of(step)) {
        touches_argument = touches_argument || is_argument(access);
        touches_buffer = touches_buffer || is_buffer(access);
      }
      // Later loops read a located vector through its address.
      const bool locates = step.kind == Step::kernel && step.op->role == Role::address;
      if (touches_argument && (is_overwritten || locates)) return false;
      if (touches_argument && touches_buffer && !reads_before_writing(step)) return false;
      is_overwritten = is_overwritten || touches_buffer;
    }
    return true;
  }

 private:
  constexpr bool is_argument(int access) const {
    return draft_.accesses[access].base == Access::argument && draft_.accesses[access].index == argument_;
  }
  constexpr bool is_buffer(int access) const {
    return draft_.accesses[access].base == Access::buffer && draft_.accesses[access].index == buffer_;
  }

  constexpr List<int> accesses_of(const Step& step) const {
    if (step.kind == Step::loop) {
      const Loop& loop = draft_.loops[step.loop_index()];
      return consecutive(loop.first_access, loop.accesses);
    }
    List<int> all;
    if (step.kind == Step::load || step.kind == Step::fill) all.push(step.access());
    for (int k = 0; step.kind == Step::kernel && k < step.count; ++k)
      if (draft_.operands[step.first + k].access != absent) all.push(draft_.operands[step.first + k].access);
    return all;
  }

  /// Whether the step is a loop that loads each entry of the argument before it stores to that entry of the buffer.
  constexpr bool reads_before_writing(const Step& call) const {
    if (call.kind != Step::loop) return false;
    const Loop& loop = draft_.loops[call.loop_index()];
    // A second attempt must find the memory as the first did.
    if (loop.probes != dtype_of<NoValue>) return false;
    int first = absent;
    bool has_stored = false;
    for (int i = 0; i < loop.steps; ++i) {
      const Step& step = draft_.bodies[loop.first_step + i];
      if (!step.touches_memory()) continue;
      const int access = loop.first_access + step.access();
      if (!is_argument(access) && !is_buffer(access)) continue;
      if (first == absent) first = access;
      const bool is_in_order = is_buffer(access) ? step.kind == Step::store : step.kind == Step::load && !has_stored;
      if (!is_in_order || !walk_together(draft_.accesses[first], draft_.accesses[access])) return false;
      has_stored = has_stored || is_buffer(access);
    }
    return true;
  }

  /// Along contiguous rows, as loads and stores of other strides may be reordered into blocks.
  constexpr bool walk_together(const Access& a, const Access& b) const {
    for (int axis = 0; axis < a.rank; ++axis)
      if (draft_.exprs[a.strides + axis] != draft_.exprs[b.strides + axis]) return false;
    return a.offset == b.offset && draft_.exprs[a.strides + a.rank - 1].is(1);
  }

  const Draft& draft_;
  int buffer_, argument_;
};

}  // namespace constgrad::detail
