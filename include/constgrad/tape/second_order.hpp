// Products of a Hessian with directions, from one recording that keeps second partials.
//
// This is the second-order adjoint of Griewank and Walther, "Evaluating Derivatives", section 5.4. It gives what a tape
// of dual numbers would, but the function runs once for all the directions. With the cotangent w and the tangents t,
//
//   z = f(a, b)      ==>      dw_a += f_a dw_z + w_z (f_aa t_a + f_ab t_b)
#pragma once
#include <constgrad/tape/lanes.hpp>

namespace constgrad::detail {

/// The Adjoints have been swept, and the recording has no nodes. Its sources come first. Like the sweeps of lanes.hpp, this has no guards.
template <int Width> class HessianProducts {
 public:
  HessianProducts(Statements& statements, const Adjoints& adjoints, Slot sources_end)
      : tangents(statements.memory.tangent_lanes, statements.slots(), sources_end),
        products(statements.memory.cotangent_lanes, statements.slots(), statements.slots()),
        statements_(statements),
        cotangents_(adjoints.cells()) {}

  /// From the `tangents` of the sources to their `products`. It adds to those.
  [[gnu::flatten]] void run() const {
    push_tangents(statements_, tangents);
    const SlotLanes<Width> t = tangents, dw = products;
    const double* const w = cotangents_;
    const Curvature* const first = statements_.curvatures().data();
    const Curvature* next = first + statements_.curvatures().size();
    const auto begin = [&](std::size_t slot) {
      for (; next != first && next[-1].result >= slot; --next) {
        const Curvature term = next[-1];
        if (term.result != slot) continue;
        const double weight = w[slot] * term.partial;
        dw[term.a] += weight * t[term.b];
        dw[term.b] += weight * t[term.a];
      }
      return dw.take(slot);
    };
    statements_.walk_back(
        [w](std::size_t slot) { return !is_masked(w[slot]); }, begin,
        [&](const auto& pack, const Edge& edge) { dw[edge.operand()] += double{edge.partial} * pack; },
        [](std::size_t /*node*/) {});
  }

  const SlotLanes<Width> tangents, products;

 private:
  const Statements& statements_;
  const double* cotangents_;
};

}  // namespace constgrad::detail
