// Liveness analysis through the steps of a loop, and of the loops inside it. A carry is live if a used result depends
// on it after any number of steps, which is a fixed point.
#pragma once
#include <constgrad/ir/in_place.hpp>

namespace constgrad::detail {

class LoopLiveness {
 public:
  /// `is_used` says which of the loop's results something reads.
  constexpr LoopLiveness(const Program& body, int carries, const List<bool>& is_used)
      : is_kept(is_used), is_live(body.size), body_(body) {
    for (bool grew = true; grew;) {
      mark();
      grew = false;
      for (int k = 0; k < carries; ++k)
        if (!is_kept[k] && is_live[body.argument(k)]) grew = is_kept[k] = true;
    }
  }

  /// Whether dropping the dead results would save more than a count.
  constexpr bool has_dead_work() const {
    const List<bool> runs = body_.live_nodes();
    for (int id = 0; id < body_.size; ++id) {
      const Node& node = body_.nodes[id];
      if (runs[id] && !is_live[id] && node.op->computes_values && family(node.dtype) != Family::integer) return true;
    }
    return has_inner_saving_;
  }

  List<bool> is_kept;  ///< by result
  List<bool> is_live;  ///< by node of the body

 private:
  constexpr void mark() {
    for (int k = 0; k < is_kept.size; ++k)
      if (is_kept[k]) is_live[body_.outputs[k]] = true;
    has_inner_saving_ = false;
    for (int id = body_.size; id-- > 0;) {
      const Node& node = body_.nodes[id];
      if (node.op->has_effect) is_live[id] = true;
      if (!is_live[id]) continue;
      const List<bool> is_dead = dead_operands(id);
      for (int k = 0; k < node.arity; ++k)
        if (k >= is_dead.size || !is_dead[k]) is_live[body_.input(id, k)] = true;
      for (int k = 0; k < node.op->results; ++k) mark_extents(body_.result(id, k));
    }
  }

  constexpr void mark_extents(int id) {
    for (int axis = 0; axis < body_.nodes[id].rank; ++axis) is_live[body_.extent(id, axis)] = true;
  }

  /// The starts of the real carries that an inner loop will drop in its turn. Until it does they may be zeros.
  constexpr List<bool> dead_operands(int id) {
    const OpInfo& op = *body_.nodes[id].op;
    if (!is_counted_loop(op.role) || op.results == 1) return {};
    List<bool> is_used(op.results);
    for (int k = 0; k < op.results; ++k) is_used[k] = is_live[body_.result(id, k)];
    const LoopLiveness inner(*op.loop_body, op.carries, is_used);
    if (!inner.has_dead_work()) return {};
    has_inner_saving_ = true;
    List<bool> is_dead(1 + op.carries);
    for (int k = 0; k < op.carries; ++k)
      is_dead[1 + k] = !inner.is_kept[k] && is_floating(body_.nodes[body_.input(id, 1 + k)].dtype);
    return is_dead;
  }

  Program body_;
  bool has_inner_saving_ = false;
};

}  // namespace constgrad::detail
