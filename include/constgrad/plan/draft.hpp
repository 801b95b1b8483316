// A Plan under construction, and what its loops can save by knowing each other.
#pragma once
#include <constgrad/plan/sincos.hpp>

namespace constgrad::detail {

struct Draft {
  /// The buffer that step i of the loop touches, or -1.
  constexpr int buffer_at(const Loop& loop, int i) const {
    const Step& step = bodies.data[loop.first_step + i];
    if (!step.touches_memory()) return -1;
    const Access& at = accesses.data[loop.first_access + step.index];
    return at.base == Access::buffer ? at.index : -1;
  }

  constexpr bool overwrites_its_input(const Loop& loop) const {
    List<bool> loaded(buffers.size + 1);
    for (int i = 0; i < loop.steps; ++i) {
      const Step::Kind kind = bodies.data[loop.first_step + i].kind;
      if (kind == Step::load && buffer_at(loop, i) >= 0) loaded.data[buffer_at(loop, i)] = true;
      if (kind == Step::store && loaded.data[buffer_at(loop, i)]) return true;
    }
    return false;
  }

  /// A stencil's gradient adds into zeros. Writing them just ahead of the additions saves a pass over memory.
  constexpr void take_over_zeroing(Loop& loop) {
    int at = steps.size - 1;
    while (at >= 0 && (steps[at].kind == Step::compute || steps[at].kind == Step::literal ||
                       steps[at].kind == Step::allocate || steps[at].kind == Step::measure ||
                       (steps[at].kind == Step::fill && accesses[steps[at].index].base == Access::scalar)))
      --at;
    if (at < 0 || steps[at].kind != Step::loop || loop.rank != 1) return;
    const Loop& fill = loops[steps[at].index];
    if (!fill.only_zeroes || fill.tiny) return;
    int adding = 0;
    for (int i = 0; i < loop.steps; ++i) {
      const Step& step = bodies[loop.first_step + i];
      if ((step.kind == Step::accumulate) != (buffer_at(loop, i) == buffer_at(fill, 2))) return;
      if (step.kind == Step::accumulate && !terms[accesses[loop.first_access + step.index].strides].is(1)) return;
      adding += step.kind == Step::accumulate ? 1 : 0;
    }
    if (adding > 1) loop.zeroes = steps[at].index, steps[at].kind = Step::nothing;
  }

  /// Whether the loops differ only in what a kernel is given at run time.
  constexpr bool same_code(const Loop& a, const Loop& b) const {
    const auto alike = [&](int first, int second) {
      const IndexExpr s = terms[first + a.rank - 1], t = terms[second + a.rank - 1];
      return s == t || (!s.is_constant() && !t.is_constant());
    };
    if (a.steps != b.steps || a.rank != b.rank || a.dtypes != b.dtypes || (a.zeroes < 0) != (b.zeroes < 0) ||
        !alike(a.extents, b.extents))
      return false;
    for (int i = 0; i < a.steps; ++i) {
      const Step &s = bodies.data[a.first_step + i], &t = bodies.data[b.first_step + i];
      if (!same_step(s, t)) return false;
      if (!s.touches_memory()) continue;
      const int first = accesses[a.first_access + s.index].strides, second = accesses[b.first_access + t.index].strides;
      // Strided accesses may form blocks, which depend on their offsets.
      if (!alike(first, second) || (a.rank == 1 && terms[first].is_constant() && terms[first].value > 1)) return false;
    }
    return true;
  }

  List<Step> steps, bodies;
  List<Operand> operands;
  List<Access> accesses;
  List<IndexExpr> terms;
  List<Buffer> buffers;
  List<Loop> loops;
  PlanFacts facts;
};

}  // namespace constgrad::detail
