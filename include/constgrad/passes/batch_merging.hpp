// The derivative of a batch runs the batch's loops again, block by block. If it does not need the batch's values, as
// under a sum, one batch gives both, and its loops run forward once.
//
//   ys = batch(n, x -> f(x), xs)                      (ys, ds) = batch(n, (x, g) -> (f(x), vjp(f)(x, g)), xs, gs)
//   ds = batch(n, (x, g) -> vjp(f)(x, g), xs, gs)  ==>
#pragma once
#include <constgrad/passes/loop_merging.hpp>

namespace constgrad::detail {

/// The op of a batch has `Written`, `sequences`, `summed`, `passes`, `With`, and `Origin`: the batch of loops that it
/// is a derivative of, or else itself.
class BatchMerging {
 public:
  static constexpr bool repeats = true;

  template <StaticProgram P> static constexpr bool applies() {
    if constexpr (P::program.count(Role::batch) > 1) return first_pair<P>().size == 2;
    return false;
  }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    LoopMerging::merge(P::program, to, first_pair<P>(), PairIn<P>::merged(),
                       op_info<typename PairIn<P>::template MergedOp<>>);
  }

 private:
  template <StaticProgram P, int Id> using OpAt = typename CallAt<P::program.nodes[Id].op>::Op;

  static constexpr List<int> live_batches(const Program& program) {
    const List<bool> live = program.live_nodes();
    List<int> ids;
    for (int id = 0; id < program.size; ++id)
      if (live[id] && program.role(id) == Role::batch) ids.push(id);
    return ids;
  }
  template <StaticProgram P> static constexpr FixedList<int, P::program.size> batches = live_batches(P::program);

  template <StaticProgram P> static constexpr List<int> first_pair() {
    return []<int... Id>(Ints<Id...>) {
      const OpInfo* const origins[] = {op_info<typename OpAt<P, Id>::Origin>..., nullptr};
      const int sizes[] = {OpAt<P, Id>::Written::program.size..., 0};
      return first_pair(P::program, {Id...}, origins, sizes);
    }(IntsOf<&batches<P>>{});
  }

  static constexpr List<int> first_pair(const Program& program, const List<int>& ids, const OpInfo* const* origins,
                                        const int* sizes) {
    for (int b = 0; b < ids.size; ++b) {
      for (int a = 0; a < b; ++a) {
        const bool is_derivative =
            same(origins[b], program.nodes[ids[a]].op) && !same(origins[b], program.nodes[ids[b]].op);
        if (is_derivative && sizes[a] + sizes[b] <= cost::most_merged_nodes && reads_all_of(program, ids[b], ids[a]) &&
            !LoopMerging::dependents(program, {ids[a]})[ids[b]])
          return {ids[a], ids[b]};
      }
    }
    return {};
  }

  static constexpr bool reads_all_of(const Program& program, int reader, int id) {
    const List<int> read = program.inputs_of(reader);
    for (const int operand : program.inputs_of(id))
      if (std::find(read.begin(), read.end(), operand) == read.end()) return false;
    return read[0] == program.input(id, 0);
  }

  /// It is also the Maker of the merged body.
  template <StaticProgram P> struct PairIn {
    static constexpr FixedList<int, 2> ids = first_pair<P>();

    template <int K> static constexpr LoopNode node() {
      using O = OpAt<P, ids[K]>;
      return {ids[K], O::Written::program, 0, O::sequences, O::summed};
    }
    static constexpr MergedBody merged() { return MergedBody(P::program, {node<0>(), node<1>()}); }
    static constexpr void make(Builder& builder) { merged().make(builder); }
    static constexpr int sequences = merged().sequences, sums = merged().sums;

    template <class Self = PairIn, class O = OpAt<P, ids[0]>>
    using MergedOp =
        typename O::template With<typename BodyUnder<BuiltProgram<Self>, O::passes>::type, sequences, sums>;
  };
};

}  // namespace constgrad::detail
