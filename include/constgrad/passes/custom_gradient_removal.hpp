// Copy propagation through the nodes that only attach a custom gradient. Their first operands are their results, and
// they have no kernel, so this pass is always on.
//
//   t0 = f(x)                            t0 = f(x)
//   t1 = custom_gradient(t0, x)   ==>    return t0
//   return t1
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct CustomGradientRemoval {
  static constexpr bool applies(const Program& program) { return program.has(Role::custom_gradient); }

  static constexpr void run(const Program& from, Builder& to) {
    rewrite(from, to, [&](int id, const int* new_id) {
      if (from.role(id) == Role::custom_gradient) return new_id[from.input(id, 0)];
      if (from.role(id) != Role::result) return to.copy(from, id, new_id);
      const int op = from.input(id, 0);
      const bool is_custom = from.role(op) == Role::custom_gradient;
      return is_custom ? new_id[from.input(op, from.position(id))] : to.copy(from, id, new_id);
    });
  }
};

}  // namespace constgrad::detail
