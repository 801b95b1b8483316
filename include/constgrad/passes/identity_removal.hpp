// Drops Identity and StopGradient, which mean nothing once the derivatives are taken.
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct IdentityRemoval {
  static constexpr bool applies(const Program& program) { return program.has(Role::identity); }
  static constexpr void run(const Program& from, Trace& to) {
    rewrite(from, to, [&](int id, const int* map) {
      return from.role(id) == Role::identity ? map[from.input(id, 0)] : to.copy(from, id, map);
    });
  }
};

}  // namespace constgrad::detail
