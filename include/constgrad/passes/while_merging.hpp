// The derivative of a while_loop is a loop of as many steps as it took. The two run as one, which logs what each step
// stacks, as only its end shows how long the stacks are.
//
//   (s, n) = while(test, s -> f(s), x)               (s, log, n) = while(test, s -> (f(s), s), x)
//   (_, saved) = repeat(n, s -> (f(s), s), x)  ==>   saved = read(log, n)
//
// A log lasts until its Program has run. So this comes after the passes, which could move it into another.
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/passes/loop_merging.hpp>

namespace constgrad::detail {

/// If the node is a forward loop of as many steps as a while_loop took, that loop. Otherwise `absent`.
constexpr int counting_loop(const Program& program, int id) {
  if (program.role(id) != Role::forward_loop || program.role(program.input(id, 0)) != Role::result) return absent;
  const int count = program.input(id, 0), op = program.input(count, 0);
  const bool is_last = program.position(count) + 1 == program.nodes[op].op->results;
  return program.role(op) == Role::while_loop && is_last ? op : absent;
}

/// The op of a while_loop has `body()`, `test()`, `carries`, `passes`, `With`, and `ReadLog`.
class WhileMerging {
 public:
  /// The first while_loop and loop that can be merged, if any.
  static constexpr List<int> first_pair(const Program& program) {
    for (int id = 0; id < program.size; ++id) {
      const int counting = counting_loop(program, id);
      if (counting == absent) continue;
      if (program.nodes[id].op->body_size <= cost::most_merged_nodes && needs_only_count(program, id, counting))
        return {counting, id};
    }
    return {};
  }

  template <StaticProgram P> static constexpr bool applies() {
    if constexpr (P::program.has(Role::while_loop))
      if constexpr (pair_size<P> == 2) {
        using Counting = typename PairIn<P>::Counting;
        return Counting::passes.fusion && Counting::results == Counting::carries + 1 &&
               PairIn<P>::Counted::sequences == 0;
      }
    return false;
  }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    using Pair = PairIn<P>;
    merge(P::program, to, Pair::merged(), op_info<typename Pair::template MergedOp<>>,
          op_info<typename Pair::Counting::ReadLog>);
  }

 private:
  template <StaticProgram P> static constexpr int pair_size = first_pair(P::program).size;

  static constexpr bool needs_only_count(const Program& program, int loop, int counting) {
    const List<bool> is_later = LoopMerging::dependents(program, {counting});
    for (int k = 1; k < program.nodes[loop].arity; ++k)
      if (is_later[program.input(loop, k)]) return false;
    for (const int result : program.results_of(loop)) {
      const bool is_stack = updated_use(program, result).user == absent;
      for (int axis = is_stack ? 1 : 0; axis < program.nodes[result].rank; ++axis)
        if (is_later[program.extent(result, axis)]) return false;
    }
    return true;
  }

  /// It is also the Maker of the merged body.
  template <StaticProgram P> struct PairIn {
    static constexpr FixedList<int, 2> ids = first_pair(P::program);
    using Counting = typename CallAt<P::program.nodes[ids[0]].op>::Op;
    using Counted = typename CallAt<P::program.nodes[ids[1]].op>::Op;

    static constexpr MergedBody merged() {
      return MergedBody(P::program, {LoopNode{ids[0], Counting::body(), Counting::carries},
                                     LoopNode{ids[1], Counted::body(), Counted::carries}});
    }
    static constexpr void make(Builder& builder) { merged().make(builder); }

    struct Test {
      static constexpr void make(Builder& builder) {
        const MergedBody both = merged();
        const Program& model = BuiltProgram<PairIn>::program;
        List<int> declared, arguments;
        for (int k = 0; k < both.operands.size; ++k) declared.push(builder.argument_like(k, model, model.argument(k)));
        for (int k = 0; k < Counting::test().argument_count(); ++k) arguments.push(declared[both.position(0, k)]);
        builder.outputs = builder.call(Counting::test(), arguments.data);
      }
    };

    template <class Maker> using Body = typename BodyUnder<BuiltProgram<Maker>, Counted::passes>::type;
    static constexpr int carries() { return merged().carries; }
    template <class Self = PairIn>
    using MergedOp = typename Counting::template With<Body<Test>, Body<Self>, Self::carries()>;
  };

  static constexpr void merge(const Program& from, Builder& to, const MergedBody& merged, const OpInfo* merged_op,
                              const OpInfo* read_log) {
    const List<int> pair = first_pair(from);
    const List<bool> is_later = LoopMerging::dependents(from, pair);
    List<int> new_id(from.size, absent);
    for (int id = 0; id < from.size; ++id)
      if (!is_later[id]) new_id[id] = to.copy(from, id, new_id.data);

    List<int> operands{new_id[from.input(pair[0], 0)]};
    for (const List<int>& old_nodes : merged.operands) operands.push(new_id[old_nodes[0]]);
    List<DType> dtypes(merged_op->results, dtype_of<Index>);
    List<List<int>> extents(merged_op->results);
    for (int k = 0; k < merged.carries; ++k) {
      dtypes[k] = to.dtype(operands[k + 1]);
      extents[k] = to.extents(operands[k + 1]);
    }
    List<int> stacks;
    for (int k = 0; k < merged.results[1].size; ++k)
      if (merged.results[1][k] >= merged.carries) stacks.push(from.result(pair[1], k));
    for (const int stack : stacks) {
      const List<int> shape = from.mapped_extents(stack, new_id.data);
      operands.push(to.filled(0, from.nodes[stack].dtype, shape.slice(1, shape.size)));
    }

    const int first = to.add_results(merged_op, operands, dtypes.data, extents);
    new_id[from.input(pair[1], 0)] = first + merged_op->results - 1;
    for (int loop = 0; loop < 2; ++loop) {
      new_id[pair[loop]] = first;
      for (int k = 0; k < merged.results[loop].size; ++k)
        new_id[from.result(pair[loop], k)] = first + merged.results[loop][k];
    }
    for (const int stack : stacks) {
      const List<int> shape = from.mapped_extents(stack, new_id.data);
      new_id[stack] = to.add(read_log, from.nodes[stack].dtype, {new_id[stack], to.shape_node(shape)}, shape);
    }

    for (int id = 0; id < from.size; ++id)
      if (is_later[id] && new_id[id] == absent) new_id[id] = to.copy(from, id, new_id.data);
    copy_outputs(from, to, new_id);
  }
};

template <StaticProgram P> struct AfterWhileMerging : std::type_identity<P> {};
template <StaticProgram P>
  requires(WhileMerging::applies<P>())
struct AfterWhileMerging<P> : AfterWhileMerging<Rewritten<WhileMerging, P>> {};

/// P is optimised, and is about to be planned.
template <StaticProgram P> using WithMergedWhiles = typename AfterWhileMerging<P>::type;

}  // namespace constgrad::detail
