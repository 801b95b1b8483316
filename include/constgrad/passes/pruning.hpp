// Drops the nodes that no output and no check depends on.
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct Pruning {
  static constexpr bool applies(const Program& /*program*/) { return true; }
  static constexpr void run(const Program& from, Trace& to) {
    const List<bool> live = from.live_nodes();
    rewrite(from, to, [&](int id, const int* map) { return live.data[id] ? to.copy(from, id, map) : -1; });
  }
};

}  // namespace constgrad::detail
