// StaticPrograms that are made by code, or from another one by swapping some of its ops.
#pragma once
#include <algorithm>
#include <constgrad/ir/builder.hpp>

namespace constgrad::detail {

/// The Program that `Maker::make(builder)` records.
template <class Maker> struct BuiltProgram {
  struct Task {
    template <ProgramSizes Sizes> static constexpr auto run() {
      Builder builder;
      Maker::make(builder);
      return builder.store<Sizes>();
    }
  };
  static constexpr Program program = result_of_task<Task, sizes_that_fit<Task, first_room({96, 256, 16})>()>.view();
};

/// The nodes whose op has this flag.
constexpr List<int> nodes_flagged(const Program& program, bool OpInfo::* flag) {
  List<int> ids;
  for (int id = 0; id < program.size; ++id)
    if (program.nodes[id].op->*flag) ids.push(id);
  return ids;
}

/// P, with `Swap::op_for<C>()` in place of each Call C that has the flag `Swap::flag`.
/// Only ops change, so the ids of the nodes, and all that is indexed by them, stay valid.
template <StaticProgram P, class Swap> class WithOpsSwapped {
  // Clang 16 does not destroy a temporary List inside a template argument.
  static constexpr int flagged = nodes_flagged(P::program, Swap::flag).size;
  static constexpr FixedList<int, flagged> ids = nodes_flagged(P::program, Swap::flag);

  template <int... Id> static constexpr auto swapped(Ints<Id...> /*ids*/) {
    const OpInfo* const ops[] = {Swap::template op_for<CallAt<P::program.nodes[Id].op>>()...};
    FixedList<Node, P::program.size> all;
    std::copy_n(P::program.nodes, P::program.size, all.data);
    for (int k = 0; k < ids.size; ++k) all.data[ids[k]].op = ops[k];
    return all;
  }
  static constexpr auto nodes = swapped(IntsOf<&ids>{});

 public:
  static constexpr Program program = [] {
    Program copy = P::program;
    copy.nodes = nodes.data;
    return copy;
  }();
};

}  // namespace constgrad::detail
