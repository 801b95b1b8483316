// Drops the nodes that only attach a custom gradient to a value. Their first operands are their results.
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct CustomGradientRemoval {
  static constexpr bool applies(const Program& program) { return program.has(Role::custom); }
  static constexpr void run(const Program& from, Trace& to) {
    rewrite(from, to, [&](int id, const int* map) {
      if (from.role(id) == Role::custom) return map[from.input(id, 0)];
      const bool part = from.role(id) == Role::result && from.role(from.input(id, 0)) == Role::custom;
      return part ? map[from.input(from.input(id, 0), from.position(id))] : to.copy(from, id, map);
    });
  }
};

}  // namespace constgrad::detail
