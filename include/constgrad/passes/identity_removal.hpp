// Copy propagation: Identity, StopGradient and a watch's mark mean nothing once the derivatives are taken.
//
//   t0 = stop_gradient(x)       t1 = x * x
//   t1 = t0 * x        ==>      return t1
//   return t1
#pragma once
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct IdentityRemoval {
  static constexpr bool applies(const Program& program) { return program.has(Role::identity); }

  static constexpr void run(const Program& from, Builder& to) {
    rewrite(from, to, [&](int id, const int* new_id) {
      return from.role(id) == Role::identity ? new_id[from.input(id, 0)] : to.copy(from, id, new_id);
    });
  }
};

}  // namespace constgrad::detail
