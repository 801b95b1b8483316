// Anti-dependences: a large value is read before it is updated, wherever the data allows, so that the update needs no
// copy.
//
//   t0 = set(x, v, i)                 t0 = x[j]
//   t1 = x[j]               ==>       t1 = set(x, v, i)
//   return t0, t1                     return t1, t0
#pragma once
#include <constgrad/passes/reordering.hpp>

namespace constgrad::detail {

class ReadHoisting {
 public:
  static constexpr bool applies(const Program& program) { return late_reads(program).size > 0; }

  static constexpr void run(const Program& from, Builder& to) {
    Reordering graph(from);
    for (const LateRead late : late_reads(from))
      if (graph.live[late.read] && graph.live[late.update] && !graph.needs(late.read, late.update))
        graph.put_after(late.update, late.read);
    graph.copy_to(to);
  }

 private:
  struct LateRead {
    int update = 0, read = 0;
  };

  static constexpr List<LateRead> late_reads(const Program& program) {
    List<LateRead> found;
    List<int> updater;  // by node, once there is one: the first op that updates it
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (!node.op->works_on_arrays && node.rank == 0) continue;
      for (int k = 0; updater.size > 0 && k < node.arity; ++k) {
        const int update = updater[program.input(id, k)];
        if (update != absent) found.push({update, id});
      }
      const Use updated = updated_use(program, id);
      if (updated.user == absent || !is_large(program, id)) continue;
      if (updater.size == 0) updater = List<int>(program.size, absent);
      int& first = updater[program.input(updated.user, updated.k)];
      if (first == absent) first = updated.user;
    }
    return found;
  }
};

}  // namespace constgrad::detail
