// Batching, as in JAX's vmap: a loop over a batch becomes its body, with one more axis on each op. A body that was
// scalarised becomes one fused loop with an element in each SIMD lane. The rules for each op are the Batcher's.
//
//   t0: [n, 3] = batch(n, xs, w):          t0: [n, 3] = broadcast(w)
//     t1: [3] = x * w               ==>    t1: [n, 3] = xs * t0
//     return sin(t1)                       return sin(t1)
//   return t0
#pragma once
#include <constgrad/passes/batcher.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// What the type of an op with the batch role says. Its operands are the count, and then its body's arguments.
struct BatchNode {
  Program body;  ///< optimised
  int sequences = 0, summed = 0;
  /// If `has_record`, this replaces the op. It gets the operands and the results' extents, and returns the results.
  List<int> (*record)(Builder&, const List<int>&, const List<List<int>>&) = nullptr;
  bool has_record = false;
};

struct Batching {
  static constexpr bool grows = true;
  static constexpr bool applies(const Program& program) { return program.has(Role::batch); }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    constexpr FixedList<int, P::program.size> ids = live_batches(P::program);
    [&]<int... K>(Ints<K...>) {
      const BatchNode batches[] = {
          describe<typename CallAt<P::program.nodes[ids[K]].op>::Op, width_of(P::program, ids[K])>()..., BatchNode{}};
      inline_batches(P::program, to, batches);
    }(Count<ids.size>{});
  }

  /// `batches` has an entry for each live batch, in order. One that has no batched form stays a loop.
  static constexpr void inline_batches(const Program& from, Builder& to, const BatchNode* batches) {
    const List<bool> live = from.live_nodes();
    List<int> known(from.size, absent);  // by node: what a batch before it has made of it
    rewrite(from, to, [&](int id, const int* new_id) {
      if (!live[id] || known[id] != absent) return known[id];
      if (from.role(id) != Role::batch) return to.copy(from, id, new_id);

      const BatchNode& batch = *batches++;
      List<int> operands = from.inputs_of(id), results;
      for (int& operand : operands) operand = new_id[operand];
      Batcher batcher(to, batch.body, operands[0], batch.sequences);
      if (batch.has_record) {
        List<List<int>> extents;
        for (const int result : from.results_of(id)) extents.push(from.mapped_extents(result, new_id));
        results = batch.record(to, operands, extents);
      } else if (batcher.is_possible(batch.summed)) {
        results = batcher.run(operands.data + 1, batch.summed);
        sum_stacks(from, to, id, batch.summed, batcher, known);
      } else {
        return to.copy(from, id, new_id);
      }
      for (int k = 0; k < results.size; ++k) known[from.result(id, k)] = results[k];
      return results[0];
    });
  }

 private:
  /// Of the one block that a short batch of fixed length is, or else `dyn`.
  static constexpr Index width_of(const Program& program, int id) {
    const Node& count = program.nodes[program.input(id, 0)];
    return count.op->role == Role::literal && count.value() <= cost::small_buffer_entries
               ? static_cast<Index>(count.value())
               : dyn;
  }

  static constexpr bool can_inline(const Program& body, int sequences, int summed) {
    Builder unused;
    return Batcher(unused, body, 0, sequences).is_possible(summed);
  }

  /// The one place that chooses how a batch runs: inline, in blocks of lanes, or as a plain loop. A CUDA kernel has no
  /// packs.
  template <class O, Index Width> static constexpr BatchNode describe() {
    using Blocks = typename O::template Blocks<Width>;
    constexpr bool has_passes = O::passes.identity_removal && O::passes.arithmetic && O::passes.splitting &&
                                O::passes.pruning && O::passes.fusion && O::passes.lanes;
    constexpr bool fills_lanes = simd::lanes<float> > 1 && (Width == dyn || Width >= cost::fewest_loops_in_lanes);
    if constexpr (can_inline(O::body(), O::sequences, O::summed)) {
      return {O::body(), O::sequences, O::summed};
    } else if constexpr (!has_passes || !fills_lanes) {
      return as_loop<O>();
    } else if constexpr (Blocks::body().size > cost::most_nodes_in_lanes) {
      return as_loop<O>();
    } else if constexpr (can_inline(Blocks::body(), O::sequences, O::summed)) {
      return {Blocks::body(), O::sequences, O::summed};
    } else if constexpr (Blocks::is_possible()) {
      return {O::body(), O::sequences, O::summed, &Blocks::record, true};
    } else {
      return as_loop<O>();
    }
  }

  /// Large sums become the carries of a loop, so that they can start from a total that the Program has.
  template <class O> static constexpr BatchNode as_loop() {
    constexpr bool has_large_sum = [] {
      bool found = false;
      for (int k = 0; k < O::summed; ++k) found = found || is_large(O::body(), O::body().outputs[k]);
      return found;
    }();
    if constexpr (has_large_sum) {
      return {O::body(), O::sequences, O::summed, &record_loop<O>, true};
    } else {
      return {O::body(), O::sequences, O::summed};
    }
  }

  template <class O>
  static constexpr List<int> record_loop(Builder& to, const List<int>& operands, const List<List<int>>& /*extents*/) {
    return O::record_as_loop(to, operands);
  }

  /// Finds each Sum of a stack of matrices over the batch alone, which then needs no stack.
  static constexpr void sum_stacks(const Program& from, Builder& to, int id, int summed, Batcher& batcher,
                                   List<int>& known) {
    for (int k = summed; k < from.nodes[id].op->results; ++k) {
      const int stack = from.result(id, k), rank = from.nodes[stack].rank;
      for (int sum = stack + 1; rank > 2 && sum < from.size; ++sum) {
        if (from.role(sum) != Role::sum || from.input(sum, 0) != stack || !sums_first_axis(from, sum, stack)) continue;
        const int total = batcher.sum_of_matrices(k);
        if (total == absent) continue;
        known[sum] = from.nodes[sum].rank < rank
                         ? total
                         : to.with_shape<op::Reshape>(total, prepended(to.index(1), to.extents(total)));
      }
    }
  }

  static constexpr bool sums_first_axis(const Program& program, int sum, int x) {
    const int dropped = program.nodes[x].rank - program.nodes[sum].rank;
    if (dropped > 1 || (dropped == 0 && program.fixed_extent(sum, 0) != 1)) return false;
    for (int axis = 1; axis < program.nodes[x].rank; ++axis)
      if (program.extent(x, axis) != program.extent(sum, axis - dropped)) return false;
    return true;
  }

  static constexpr List<int> live_batches(const Program& program) {
    const List<bool> live = program.live_nodes();
    List<int> ids;
    for (int id = 0; id < program.size; ++id)
      if (live[id] && program.role(id) == Role::batch) ids.push(id);
    return ids;
  }
};

}  // namespace constgrad::detail
