// Dead-argument elimination: a loop drops the results and the stacks that no used result depends on, and a branch the
// zeros that it adds into for nothing. A second derivative computes the first again beside it, and a total that nothing
// reads would be zeroed at each step of an outer loop.
//
//   (a, b) = repeat(n, (s, t) -> (f(s), t + g(s)), (x, zeros))      ==>      a = repeat(n, s -> f(s), x)
//   return a                                                                 return a
#pragma once
#include <algorithm>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/passes/loop_liveness.hpp>
#include <constgrad/passes/options.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// What an op with a body keeps of its results, and drops of its arguments.
struct Narrowing {
  /// Of the loop `id` of `outer`.
  static constexpr Narrowing of_loop(const Program& outer, int id, const Program& body, int carries, int sequences) {
    const LoopLiveness liveness(body, carries, used_results(outer, id));
    const List<bool>& is_kept = liveness.is_kept();
    const List<bool>& live = liveness.is_live();
    Narrowing found(body, is_kept);
    found.pays = std::find(is_kept.begin(), is_kept.end(), false) != is_kept.end() && liveness.has_dead_work();
    for (int k = 0; k < carries; ++k) {
      if (is_kept[k]) continue;
      found.dropped.push(k);
      found.pays = found.pays || is_large(body, body.argument(k));
    }
    for (int k = carries; k < is_kept.size; ++k)
      found.pays = found.pays || (!is_kept[k] && is_large(outer, outer.result(id, k)));
    found.carries = carries - found.dropped.size;
    for (int k = carries; k < carries + sequences; ++k) {
      if (live[body.argument(k)] || !is_stack(outer, outer.input(id, 1 + k))) continue;
      found.dropped.push(k);
      found.pays = true;
    }
    found.sequences = carries + sequences - found.carries - found.dropped.size;
    return found;
  }

  static constexpr Narrowing of_branch(const Program& outer, int id, const Program& first, const Program& second) {
    const List<bool> is_kept = used_results(outer, id);
    List<bool> in_first(first.size), in_second(second.size);
    mark_live(first, is_kept, in_first);
    mark_live(second, is_kept, in_second);
    Narrowing found(first, is_kept);
    for (int k = 0; k + 1 < outer.nodes[id].arity; ++k)
      if (is_large_zero_fill(outer, outer.input(id, 1 + k)) && !in_first[first.argument(k)] &&
          !in_second[second.argument(k)])
        found.dropped.push(k);
    found.pays = found.dropped.size > 0;
    return found;
  }

  /// Whether another loop stacks the node.
  static constexpr bool is_stack(const Program& program, int id) {
    return program.role(id) == Role::result && program.nodes[program.input(id, 0)].op->body_size > 0 &&
           updated_use(program, id).user == absent;
  }

  static constexpr bool is_large_zero_fill(const Program& program, int id) {
    return is_zero_fill(program, id) && is_large(program, id);
  }

  /// The body without the dropped arguments. It may still read their extents, which become its last arguments.
  constexpr void make(Builder& builder, const Program& body) const {
    List<int> arguments(body.argument_count());
    int position = 0;
    for (int k = 0; k < arguments.size; ++k)
      if (!is_dropped(k)) arguments[k] = builder.argument_like(position++, body, body.argument(k));
    for (const int k : dropped) {
      const int argument = model.argument(k);
      List<int> extents;
      for (int axis = 0; axis < model.nodes[argument].rank; ++axis) {
        const Index fixed = model.fixed_extent(argument, axis);
        extents.push(fixed >= 0 ? builder.index(fixed) : builder.argument(position++, dtype_of<Index>));
      }
      arguments[k] = builder.filled(0, model.nodes[argument].dtype, extents);
    }
    const List<int> outputs = builder.call(body, arguments.data);
    for (const int k : kept) builder.outputs.push(outputs[k]);
  }

  /// The operands of the new op, from those of the old. The first is not an argument of the body.
  constexpr List<int> operands(Builder& builder, const List<int>& old) const {
    List<int> ids;
    for (int k = 0; k < old.size; ++k)
      if (!is_dropped(k - 1)) ids.push(old[k]);
    for (const int k : dropped) {
      const int argument = model.argument(k), rank = model.nodes[argument].rank;
      const int step_axes = builder.rank(old[1 + k]) - rank;
      for (int axis = 0; axis < rank; ++axis)
        if (model.fixed_extent(argument, axis) < 0) ids.push(builder.extent(old[1 + k], step_axes + axis));
    }
    return ids;
  }

  Program model;  ///< a body, for its arguments
  List<int> kept, dropped;
  int carries = 0, sequences = 0;  ///< that a loop has left
  bool pays = false;               ///< a count costs less than another body would take to compile

 private:
  constexpr Narrowing(const Program& body, const List<bool>& is_kept) : model(body) {
    for (int k = 0; k < is_kept.size; ++k)
      if (is_kept[k]) kept.push(k);
  }

  static constexpr List<bool> used_results(const Program& outer, int id) {
    const List<int> uses = use_counts(outer);
    List<bool> is_used(outer.nodes[id].op->results);
    for (int k = 0; k < is_used.size; ++k) is_used[k] = uses[outer.result(id, k)] > 0;
    return is_used;
  }

  static constexpr void mark_live(const Program& body, const List<bool>& is_kept, List<bool>& live) {
    for (int k = 0; k < is_kept.size; ++k)
      if (is_kept[k]) live[body.outputs[k]] = true;
    body.mark_live(live.data);
  }

  constexpr bool is_dropped(int k) const { return std::find(dropped.begin(), dropped.end(), k) != dropped.end(); }
};

/// The live ops with a body that have a result that nothing reads, or large zeros or a stack for an operand.
constexpr List<int> narrowing_candidates(const Program& program) {
  List<int> ids, uses;
  for (int id = 0; id < program.size; ++id) {
    if (!program.nodes[id].op->runs_bodies) continue;
    if (uses.size == 0) uses = use_counts(program);
    bool is_used = false, may_pay = false;
    for (const int result : program.results_of(id)) {
      is_used = is_used || uses[result] > 0;
      may_pay = may_pay || (uses[result] == 0 && (is_counted_loop(program.role(id)) || is_large(program, result)));
    }
    for (const int operand : program.inputs_of(id))
      may_pay = may_pay || Narrowing::is_large_zero_fill(program, operand) || Narrowing::is_stack(program, operand);
    if (is_used && may_pay) ids.push(id);
  }
  return ids;
}
// Clang 16 does not destroy a temporary List inside a template argument.
template <StaticProgram P> inline constexpr int candidate_count = narrowing_candidates(P::program).size;
template <StaticProgram P>
inline constexpr FixedList<int, candidate_count<P>> candidates_of = narrowing_candidates(P::program);

/// passes/loop_merging.hpp and passes/branch_merging.hpp say what those ops have.
class DeadArgumentElimination {
 public:
  static constexpr bool repeats = true;  // a dropped carry may have started from the result of an earlier loop

  template <StaticProgram P> static constexpr bool applies() {
    return []<int... Id>(Ints<Id...>) {
      return (constant_of<Narrowed<P, Id>::pays()> || ...);
    }(IntsOf<&candidates_of<P>>{});
  }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    [&]<int... Id>(Ints<Id...>) {
      const Replacement replacements[] = {Narrowed<P, Id>::replacement()...};
      replace(P::program, to, replacements, sizeof...(Id));
    }(IntsOf<&candidates_of<P>>{});
  }

 private:
  struct Replacement {
    int id = absent;  ///< of the op, if it changes
    Narrowing (*narrowing)() = nullptr;
    const OpInfo* op = nullptr;
  };

  template <StaticProgram P, int Id> struct Narrowed {
    using O = typename CallAt<P::program.nodes[Id].op>::Op;
    static constexpr bool is_loop = is_counted_loop(O::role);

    static constexpr Narrowing narrowing() {
      if constexpr (is_loop) {
        return Narrowing::of_loop(P::program, Id, O::body(), O::carries, O::sequences);
      } else {
        return Narrowing::of_branch(P::program, Id, O::branch(true), O::branch(false));
      }
    }
    static constexpr bool pays() {
      if constexpr (is_loop || requires { O::branch(true); }) return narrowing().pays;
      return false;
    }

    template <bool IsThen> struct Maker {
      static constexpr void make(Builder& builder) {
        if constexpr (is_loop) {
          narrowing().make(builder, O::body());
        } else {
          narrowing().make(builder, O::branch(IsThen));
        }
      }
    };
    static constexpr int carries() { return narrowing().carries; }
    static constexpr int sequences() { return narrowing().sequences; }

    static constexpr Replacement replacement() {
      if constexpr (!pays()) {
        return {};
      } else if constexpr (is_loop) {
        using Body = typename BodyUnder<BuiltProgram<Maker<true>>, O::passes>::type;
        return {Id, &narrowing, op_info<typename O::template With<Body, carries(), sequences()>>};
      } else {
        using Then = typename BodyUnder<BuiltProgram<Maker<true>>, O::passes>::type;
        using Else = typename BodyUnder<BuiltProgram<Maker<false>>, O::passes>::type;
        return {Id, &narrowing, op_info<typename O::template With<Then, Else>>};
      }
    }
  };

  static constexpr void replace(const Program& from, Builder& to, const Replacement* ops, int count) {
    const List<bool> live = from.live_nodes();
    List<int> new_id(from.size, absent);
    for (int id = 0; id < from.size; ++id) {
      if (!live[id]) continue;
      const Replacement* const found = std::find_if(ops, ops + count, [&](const auto& each) { return each.id == id; });
      if (found == ops + count) {
        new_id[id] = to.copy(from, id, new_id.data);
        continue;
      }
      const Narrowing narrowing = found->narrowing();
      List<int> old = from.inputs_of(id);
      for (int& operand : old) operand = new_id[operand];
      List<DType> dtypes;
      List<List<int>> extents;
      for (const int k : narrowing.kept) {
        dtypes.push(from.nodes[from.result(id, k)].dtype);
        extents.push(from.mapped_extents(from.result(id, k), new_id.data));
      }
      const GradientScope scope(to, from.nodes[id].in_gradient);
      const int first = to.add_results(found->op, narrowing.operands(to, old), dtypes.data, extents);
      for (int k = 0; k < narrowing.kept.size; ++k) new_id[from.result(id, narrowing.kept[k])] = first + k;
      id = from.result(id, from.nodes[id].op->results - 1);
    }
    copy_outputs(from, to, new_id);
  }
};

}  // namespace constgrad::detail
