// Liveness analysis through the steps of a loop, and of the loops inside it. A carry is live if a used result depends
// on it after any number of steps. A worklist visits each node once, however many steps that takes.
#pragma once
#include <constgrad/ir/in_place.hpp>

namespace constgrad::detail {

class LoopLiveness {
 public:
  /// `is_used` says which of the loop's results something reads.
  constexpr LoopLiveness(const Program& body, int carries, const List<bool>& is_used) {
    open({body, carries, absent, absent});
    for (int k = 0; k < is_used.size; ++k)
      if (is_used[k]) keep(0, k);
    while (pending_.size > 0) {
      --pending_.size;
      visit(pending_.data[pending_.size].scope, pending_.data[pending_.size].id);
    }
  }

  /// By result.
  constexpr const List<bool>& is_kept() const { return scopes_[0].is_kept; }
  /// By node of the body.
  constexpr const List<bool>& is_live() const { return scopes_[0].is_live; }

  /// Whether dropping the dead results would save more than a count.
  constexpr bool has_dead_work() const {
    for (const Scope& scope : scopes_) {
      const List<bool> runs = scope.body.live_nodes();
      for (int id = 0; id < runs.size; ++id) {
        if (!runs.data[id] || scope.is_live.data[id]) continue;
        const Node& node = scope.body.nodes[id];
        if (node.op->computes_values && family(node.dtype) != Family::integer) return true;
      }
    }
    return false;
  }

 private:
  /// The body of the loop, or of one inside it.
  struct Scope {
    Program body;
    int carries = 0;
    int outer = 0, loop = 0;  ///< the scope around it, and its op's node there
    List<bool> is_live{}, is_kept{};
    List<int> inner{};  ///< by node: 1 more than the scope of a loop that has one
  };
  struct Place {
    int scope, id;
  };

  constexpr int open(Scope scope) {
    const Program body = scope.body;
    scope.is_live = List<bool>(body.size);
    scope.is_kept = List<bool>(body.output_count);
    scope.inner = List<int>(body.size);
    const int position = scopes_.insert(std::move(scope));
    for (int id = 0; id < body.size; ++id)
      if (body.nodes[id].op->has_effect) mark(position, id);
    return position;
  }

  constexpr void mark(int scope, int id) {
    bool& is_marked = scopes_.data[scope].is_live.data[id];
    if (!is_marked) pending_.push({scope, id});
    is_marked = true;
  }

  constexpr void keep(int scope, int result) {
    scopes_[scope].is_kept[result] = true;
    mark(scope, scopes_[scope].body.outputs[result]);
  }

  constexpr void visit(int scope, int id) {
    const Program body = scopes_.data[scope].body;
    const Node& node = body.nodes[id];
    const Role role = node.op->role;
    for (int axis = 0; axis < node.rank; ++axis) mark(scope, body.links[node.first_extent + axis]);
    if (role == Role::argument) return read_argument(scope, node.position());
    if (role == Role::result && is_counted_loop(body.role(body.input(id, 0))))
      return keep(enter(scope, body.input(id, 0)), node.position());
    for (int k = 0; k < node.arity; ++k) mark(scope, body.links[node.first_input + k]);
    for (int k = 0; node.op->results > 1 && k < node.op->results; ++k) mark(scope, id + 1 + k);
  }

  constexpr void read_argument(int scope, int k) {
    if (k >= scopes_[scope].carries) return;
    keep(scope, k);
    const int outer = scopes_[scope].outer;
    if (outer != absent) mark(outer, scopes_[outer].body.input(scopes_[scope].loop, 1 + k));
  }

  /// The scope of an inner loop. It needs all its operands but the starts of real carries, which it will drop in its
  /// turn unless they are live. Until it does they may be zeros.
  constexpr int enter(int scope, int loop) {
    if (scopes_[scope].inner[loop] > 0) return scopes_[scope].inner[loop] - 1;
    const Program body = scopes_[scope].body;
    const OpInfo& op = *body.nodes[loop].op;
    scopes_[scope].is_live[loop] = true;
    for (int k = 0; k < body.nodes[loop].arity; ++k) {
      const int operand = body.input(loop, k);
      if (k == 0 || k > op.carries || !is_floating(body.nodes[operand].dtype)) mark(scope, operand);
    }
    const int inner = open({*op.loop_body, op.carries, scope, loop});
    scopes_[scope].inner[loop] = inner + 1;
    return inner;
  }

  List<Scope> scopes_;
  List<Place> pending_;
};

}  // namespace constgrad::detail
