// Products of a Hessian with directions, from one recording that keeps second partials.
//
// This is the second-order adjoint of Griewank and Walther, "Evaluating Derivatives", section 5.4. It gives what a tape
// of dual numbers would, but the function runs once for all the directions. With the cotangent w and the tangents t,
//
//   z = f(a, b)      ==>      dw_a += f_a dw_z + w_z (f_aa t_a + f_ab t_b)
#pragma once
#include <constgrad/tape/lanes.hpp>

namespace constgrad::detail {

/// The Adjoints have been swept, unless the Width is 1: the one run then does that on its way. The recording has no
/// nodes. Its sources come first. Like the sweeps of lanes.hpp, this has no guards.
template <int Width> class HessianProducts {
 public:
  HessianProducts(Statements& statements, const Adjoints& adjoints, Slot sources_end)
      : tangents(statements, sources_end),
        products(statements.memory.cotangent_lanes, statements.slots(), statements.slots()),
        statements_(statements),
        cotangents_(adjoints.cells()),
        reached_(Width == 1 ? 0 : statements.slots()) {}

  /// From the seeds of the `tangents` to the `products` of the sources. It adds to those.
  [[gnu::flatten]] void run() {
    tangents.run();
    const SlotLanes<Width> dw = products;
    double* const w = cotangents_;
    LaneFlag* const reached = reached_.data();
    const auto add = [&](Slot slot, const auto& pack) {
      dw[slot] += pack;
      if (Width > 1) reached[slot] = LaneFlag::set;
    };

    const Curvature* const first = statements_.curvatures().data();
    const Curvature* next = first + statements_.curvatures().size();
    const auto add_curvatures = [&](std::size_t slot) {
      if (is_masked(w[slot])) return false;
      for (; next != first && next[-1].result >= slot; --next) {
        const Curvature term = next[-1];
        if (term.result != slot) continue;
        const double weight = w[slot] * term.partial;
        if (tangents.moves(term.b)) add(term.a, weight * tangents[term.b]);
        if (tangents.moves(term.a)) add(term.b, weight * tangents[term.a]);
      }
      return Width == 1 || std::exchange(reached[slot], LaneFlag::clear) == LaneFlag::set;
    };
    const auto pull = [&](const auto& cotangents, const Edge& edge) {
      if (Width == 1) add_unmasked(w[edge.operand()], cotangents.first * edge.partial);
      add(edge.operand(), double{edge.partial} * cotangents.second);
    };
    statements_.walk_back(
        add_curvatures, [&](std::size_t slot) { return std::pair(w[slot], dw.take(slot)); }, pull,
        [](std::size_t /*node*/) {});
  }

  TangentSweep<Width> tangents;
  const SlotLanes<Width> products;

 private:
  const Statements& statements_;
  double* cotangents_;
  std::vector<LaneFlag> reached_;
};

}  // namespace constgrad::detail
