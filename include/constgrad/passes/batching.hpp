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
};

struct Batching {
  static constexpr bool grows = true;
  static constexpr bool applies(const Program& program) { return program.has(Role::batch); }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    constexpr FixedList<int, P::program.size> ids = live_batches(P::program);
    [&]<int... K>(Ints<K...>) {
      const BatchNode batches[] = {describe<typename CallAt<P::program.nodes[ids[K]].op>::Op>()..., BatchNode{}};
      inline_batches(P::program, to, batches);
    }(Count<ids.size>{});
  }

  /// `batches` has an entry for each live batch, in order. One that has no batched form stays a loop.
  static constexpr void inline_batches(const Program& from, Builder& to, const BatchNode* batches) {
    const List<bool> live = from.live_nodes();
    List<int> results;  // of the latest batch, if it was inlined
    rewrite(from, to, [&](int id, const int* new_id) {
      if (!live[id]) return absent;
      if (from.role(id) == Role::result && from.role(from.input(id, 0)) == Role::batch && results.size > 0)
        return results[from.position(id)];
      if (from.role(id) != Role::batch) return to.copy(from, id, new_id);

      const BatchNode& batch = *batches++;
      List<int> operands = from.inputs_of(id);
      for (int& operand : operands) operand = new_id[operand];
      Batcher batcher(to, batch.body, operands[0], batch.sequences);
      results.clear();
      if (!batcher.is_possible()) return to.copy(from, id, new_id);
      results = batcher.run(operands.data + 1, batch.summed);
      return results[0];
    });
  }

 private:
  template <class O> static constexpr BatchNode describe() { return {O::body(), O::sequences, O::summed}; }

  static constexpr List<int> live_batches(const Program& program) {
    const List<bool> live = program.live_nodes();
    List<int> ids;
    for (int id = 0; id < program.size; ++id)
      if (live[id] && program.role(id) == Role::batch) ids.push(id);
    return ids;
  }
};

}  // namespace constgrad::detail
