// The cotangent of a part is zeros with that part added in. Added to a total, it goes straight into the total, and so
// costs its own size. A loop or a branch that only adds into an operand counts as such an addition.
//
//   t0 = embed(zeros, g, i)                 t0 = embed(total, g, i)
//   t1 = scatter_add(t0, j, h)      ==>     t1 = scatter_add(t0, j, h)
//   return total + t1                       return t1
#pragma once
#include <constgrad/passes/reordering.hpp>

namespace constgrad::detail {

class Accumulation {
 public:
  static constexpr bool applies(const Program& program) {
    for (int id = 0; id < program.size; ++id)
      if (program.nodes[id].rank > 0 && is_large_sum(program, id) &&
          (is_update(program, program.input(id, 0)) || is_update(program, program.input(id, 1))))
        return true;
    return false;
  }

  static constexpr void run(const Program& from, Builder& to) {
    Reordering graph(from);
    const List<int> uses = use_counts(from);
    // By node: if it is zeros with parts added in, and has one user, then the use of those zeros.
    List<Use> start(from.size);
    for (int id = 0; id < from.size; ++id) {
      if (from.nodes[id].rank == 0 || !graph.live[id]) continue;
      const Use updated = updated_use(from, id);
      if (updated.user != absent && only_adds(from, id, updated)) {
        const int base = from.input(updated.user, updated.k);
        start[id] = is_zero_fill(from, base) ? updated : start[base];
      } else if (is_large_sum(from, id)) {
        start[id] = join(graph, id, start);
      }
      if (uses[id] != 1) start[id] = {};
    }
    graph.copy_to(to);
  }

 private:
  static constexpr bool is_update(const Program& program, int id) { return updated_use(program, id).user != absent; }

  /// Only in a derivative do the terms have one shape before any check, and has a zero no sign.
  static constexpr bool is_large_sum(const Program& program, int id) {
    return program.role(id) == Role::add && program.nodes[id].in_gradient &&
           program.nodes[program.input(id, 0)].rank > 0 && program.nodes[program.input(id, 1)].rank > 0 &&
           is_large(program, id);
  }

  /// Starts one term of the sum from the other. Returns the start of the sum.
  static constexpr Use join(Reordering& graph, int sum, const List<Use>& start) {
    for (const int k : {1, 0}) {
      const int parts = graph.program.input(sum, k), total = graph.program.input(sum, 1 - k);
      const Use zeros = start[parts];
      if (zeros.user == absent || graph.needs(total, zeros.user)) continue;
      graph.set_operand(zeros, total);
      graph.replace(sum, parts);
      return start[total];
    }
    return {};
  }
};

}  // namespace constgrad::detail
