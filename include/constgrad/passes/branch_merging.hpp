// Branches on one predicate that update the same large operand run as one, so that neither needs a copy of it. A second
// derivative has one for the tangent of the state, and one for those of the residuals.
//
//   a = cond(p, f, g, x)           ==>      (a, b) = cond(p, x -> (f(x), h(x)), x -> (g(x), k(x)), x)
//   b = cond(p, h, k, x)
#pragma once
#include <algorithm>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/passes/loop_merging.hpp>

namespace constgrad::detail {

/// The op of a branch has `branch(is_then)`, `passes`, and `With`: the same op on two other bodies.
class BranchMerging {
 public:
  static constexpr bool repeats = true;
  static constexpr bool applies(const Program& program) { return first_pair(program).size == 2; }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    using O = typename PairIn<P>::template OpAt<0>;
    using Then = typename BodyUnder<BuiltProgram<Maker<P, true>>, O::passes>::type;
    using Else = typename BodyUnder<BuiltProgram<Maker<P, false>>, O::passes>::type;
    merge(P::program, to, op_info<typename O::template With<Then, Else>>);
  }

 private:
  /// Only a branch has a predicate for its first operand.
  static constexpr List<int> first_pair(const Program& program) {
    List<int> branches;
    for (int id = 0; id < program.size; ++id) {
      const OpInfo& op = *program.nodes[id].op;
      if (op.runs_bodies && op.updates_operands && program.nodes[program.input(id, 0)].dtype == dtype_of<bool>)
        branches.push(id);
    }
    if (branches.size < 2) return {};

    const List<bool> live = program.live_nodes();
    for (const int a : branches)
      for (const int b : branches)
        if (a < b && live[a] && live[b] && program.input(a, 0) == program.input(b, 0) &&
            update_one_operand(program, a, b) && !LoopMerging::dependents(program, {a})[b])
          return {a, b};
    return {};
  }

  static constexpr bool update_one_operand(const Program& program, int a, int b) {
    for (const int of_a : program.results_of(a)) {
      for (const int of_b : program.results_of(b)) {
        const Use first = updated_use(program, of_a), second = updated_use(program, of_b);
        if (first.user != absent && second.user != absent && program.input(a, first.k) == program.input(b, second.k))
          return true;
      }
    }
    return false;
  }

  /// The arguments of both branches, each once.
  static constexpr List<int> arguments_of(const Program& program, const List<int>& pair) {
    List<int> all;
    for (const int id : pair)
      for (int k = 1; k < program.nodes[id].arity; ++k)
        if (std::find(all.begin(), all.end(), program.input(id, k)) == all.end()) all.push(program.input(id, k));
    return all;
  }

  template <StaticProgram P> struct PairIn {
    static constexpr FixedList<int, 2> ids = first_pair(P::program);
    template <int K> using OpAt = typename CallAt<P::program.nodes[ids[K]].op>::Op;
  };

  /// Its outputs are the results that are used.
  template <StaticProgram P, bool IsThen> struct Maker {
    static constexpr void make(Builder& builder) {
      const Program& outer = P::program;
      const List<int> pair = first_pair(outer), shared = arguments_of(outer, pair), uses = use_counts(outer);
      const Program bodies[] = {PairIn<P>::template OpAt<0>::branch(IsThen),
                                PairIn<P>::template OpAt<1>::branch(IsThen)};
      List<int> declared(shared.size);
      for (int k = 0; k < shared.size; ++k) declared[k] = builder.argument_like(k, outer, shared[k]);
      for (int i = 0; i < 2; ++i) {
        List<int> arguments;
        for (int k = 1; k < outer.nodes[pair[i]].arity; ++k) {
          const auto position = std::find(shared.begin(), shared.end(), outer.input(pair[i], k)) - shared.begin();
          arguments.push(declared[static_cast<int>(position)]);
        }
        const List<int> outputs = builder.call(bodies[i], arguments.data);
        for (int k = 0; k < outputs.size; ++k)
          if (uses[outer.result(pair[i], k)] > 0) builder.outputs.push(outputs[k]);
      }
    }
  };

  static constexpr void merge(const Program& from, Builder& to, const OpInfo* merged_op) {
    const List<int> pair = first_pair(from), uses = use_counts(from);
    const List<bool> live = from.live_nodes(), is_later = LoopMerging::dependents(from, pair);
    List<int> new_id(from.size, absent);
    for (int id = 0; id < from.size; ++id)
      if (live[id] && !is_later[id]) new_id[id] = to.copy(from, id, new_id.data);

    List<int> operands{new_id[from.input(pair[0], 0)]}, results;
    for (const int argument : arguments_of(from, pair)) operands.push(new_id[argument]);
    List<DType> dtypes;
    List<List<int>> extents;
    for (const int id : pair) {
      for (const int result : from.results_of(id)) {
        if (uses[result] == 0) continue;
        results.push(result);
        dtypes.push(from.nodes[result].dtype);
        extents.push(from.mapped_extents(result, new_id.data));
      }
    }
    const int first = to.add_results(merged_op, operands, dtypes.data, extents);
    for (const int id : pair) {
      new_id[id] = first;
      for (const int result : from.results_of(id)) new_id[result] = first;
    }
    for (int k = 0; k < results.size; ++k) new_id[results[k]] = first + k;

    for (int id = 0; id < from.size; ++id)
      if (live[id] && new_id[id] == absent) new_id[id] = to.copy(from, id, new_id.data);
    copy_outputs(from, to, new_id);
  }
};

}  // namespace constgrad::detail
