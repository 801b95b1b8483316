// Horizontal loop fusion: independent loops of one length run as one, so that they share their common work. A Jacobian
// through a loop has one for each column, and a value with its gradient has one for the value and one for the
// residuals.
//
//   a = repeat(n, s -> f(s), x)                     (a, b) = repeat(n, (s, t) -> (f(s), g(s, t)), (x, y))
//   (c, b) = repeat(n, (s, t) -> (f(s), g(s, t)),   ==>      and c is a
//                   (x, y))
#pragma once
#include <constgrad/ops/internal/elements.hpp>
#include <constgrad/passes/merged_body.hpp>
#include <constgrad/passes/options.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// An op with a loop's role has `body()`, `carries`, `sequences`, `passes`, and `With`: the same op on another body.
class LoopMerging {
 public:
  static constexpr bool repeats = true;
  static constexpr bool applies(const Program& program) { return first_group(program).size > 1; }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    using Group = GroupIn<P>;
    merge(P::program, to, first_group(P::program), Group::merged(), op_info<typename Group::template MergedOp<>>);
  }

  /// The first loops that can be merged: they have one length, share an operand, and do not need each other.
  static constexpr List<int> first_group(const Program& program) {
    List<int> loops;
    for (int id = 0; id < program.size; ++id)
      if (is_counted_loop(program.role(id))) loops.push(id);
    if (loops.size < 2) return {};

    const List<bool> live = program.live_nodes();
    for (int i = 0; i < loops.size; ++i) {
      if (!live[loops[i]]) continue;
      List<int> group{loops[i]};
      int nodes = program.nodes[loops[i]].op->body_size;
      for (const int other : loops.slice(i + 1, loops.size)) {
        const int together = nodes + program.nodes[other].op->body_size;
        if (!live[other] || together > cost::most_merged_nodes || !have_common_work(program, group[0], other) ||
            dependents(program, group)[other])
          continue;
        group.push(other);
        nodes = together;
      }
      if (group.size > 1) return group;
    }
    return {};
  }

  /// Copies `from`, with one node of the op `merged_op` in place of the loops of `group`.
  static constexpr void merge(const Program& from, Builder& to, const List<int>& group, const MergedBody& merged,
                              const OpInfo* merged_op) {
    const List<bool> live = from.live_nodes(), is_later = dependents(from, group);
    List<int> new_id(from.size, absent);
    for (int id = 0; id < from.size; ++id)
      if (live[id] && !is_later[id]) new_id[id] = to.copy(from, id, new_id.data);

    const int first_result = add_merged_loop(from, to, group, merged, merged_op, new_id);
    for (int loop = 0; loop < group.size; ++loop) {
      new_id[group[loop]] = first_result;
      for (int k = 0; k < merged.results[loop].size; ++k) {
        const int old = from.result(group[loop], k), result = first_result + merged.results[loop][k];
        const bool is_in_lane = to.rank(result) > from.nodes[old].rank;
        new_id[old] = is_in_lane ? element_at(to, result, {to.index(loop)}) : result;
      }
    }

    for (int id = 0; id < from.size; ++id)
      if (live[id] && is_later[id] && new_id[id] == absent) new_id[id] = to.copy(from, id, new_id.data);
    copy_outputs(from, to, new_id);
  }

  /// The nodes of `group`, and all that needs one of them.
  static constexpr List<bool> dependents(const Program& program, const List<int>& group) {
    List<bool> depends(program.size);
    for (const int id : group) depends[id] = true;
    for (int id = group[0]; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      for (int k = 0; k < node.arity; ++k) depends.data[id] |= depends.data[program.links[node.first_input + k]];
      for (int axis = 0; axis < node.rank; ++axis)
        depends.data[id] |= depends.data[program.links[node.first_extent + axis]];
    }
    return depends;
  }

 private:
  static constexpr int add_merged_loop(const Program& from, Builder& to, const List<int>& group,
                                       const MergedBody& merged, const OpInfo* merged_op, const List<int>& new_id) {
    List<int> operands{new_id[from.input(group[0], 0)]};
    for (const List<int>& old_nodes : merged.operands) {
      List<int> by_lane;
      for (const int node : old_nodes) by_lane.push(new_id[node]);
      operands.push(by_lane.size == 1 ? by_lane[0] : from_elements(to, by_lane, {to.index(by_lane.size)}));
    }

    List<DType> dtypes(merged_op->results);
    List<List<int>> extents(merged_op->results);
    for (int loop = 0; loop < group.size; ++loop) {
      for (int k = 0; k < merged.results[loop].size; ++k) {
        const int old = from.result(group[loop], k), result = merged.results[loop][k];
        dtypes[result] = from.nodes[old].dtype;
        extents[result] = from.mapped_extents(old, new_id.data);
      }
    }
    for (int k = 0; k < merged.carries; ++k) extents[k] = to.extents(operands[k + 1]);
    return to.add_results(merged_op, operands, dtypes.data, extents);
  }

  static constexpr bool have_common_work(const Program& program, int a, int b) {
    if (program.role(a) != program.role(b) || program.input(a, 0) != program.input(b, 0)) return false;
    for (int i = 1; i < program.nodes[a].arity; ++i)
      for (int j = 1; j < program.nodes[b].arity; ++j)
        if (program.input(a, i) == program.input(b, j)) return true;
    return false;
  }

  struct MergedCounts {
    int carries, sequences, lanes;
  };

  /// The first group of P, from the types of its ops. It is also the Maker of the merged body.
  template <StaticProgram P> struct GroupIn {
    static constexpr FixedList<int, P::program.size> ids = first_group(P::program);
    template <int K> using OpAt = typename CallAt<P::program.nodes[ids[K]].op>::Op;

    static constexpr MergedBody merged() {
      return []<int... K>(Ints<K...>) {
        return MergedBody(P::program, {LoopNode{ids[K], OpAt<K>::body(), OpAt<K>::carries, OpAt<K>::sequences}...});
      }(Count<ids.size>{});
    }
    static constexpr void make(Builder& builder) { merged().make(builder); }

    static constexpr MergedCounts counts = [] {
      const MergedBody body = merged();
      return MergedCounts{body.carries, body.sequences, body.lanes};
    }();

    /// In lanes, the body's small vectors are SIMD packs, and so must not be scalarised.
    static constexpr Passes passes = [] {
      Passes switches = OpAt<0>::passes;
      switches.splitting = switches.splitting && counts.lanes == 0;
      return switches;
    }();

    template <class Self = GroupIn>
    using MergedOp = typename OpAt<0>::template With<typename BodyUnder<BuiltProgram<Self>, passes>::type,
                                                     counts.carries, counts.sequences>;
  };
};

}  // namespace constgrad::detail
