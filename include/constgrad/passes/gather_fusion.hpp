// Producer-consumer fusion for gathers: a gather from a vector becomes an elementwise op on its indices, so that it
// joins the loop that reads it, and is never stored.
//
//   t0 = gather(x, i)            address, stride = Locate(x, i)      checks the indices
//   t1 = t0 * y         ==>      t0 = Fetch(address, stride, i)      elementwise
//                                t1 = t0 * y
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ops/internal/fused_gather.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct GatherFusion {
  static constexpr bool applies(const Program& program) {
    if (!program.has(Role::gather)) return false;
    for (const bool is_fusible : fusible_gathers(program))
      if (is_fusible) return true;
    return false;
  }

  static constexpr void run(const Program& from, Builder& to) {
    const List<bool> is_fusible = fusible_gathers(from);
    rewrite(from, to, [&](int id, const int* new_id) {
      if (!is_fusible[id]) return to.copy(from, id, new_id);
      const GradientScope scope(to, from.nodes[id].in_gradient);
      return fetched(to, new_id[from.input(id, 0)], new_id[from.input(id, 1)]);
    });
  }

 private:
  static constexpr int fetched(Builder& to, int vector, int indices) {
    const DType two_indices[] = {dtype_of<Index>, dtype_of<Index>};
    const int address = to.add_results(op_info<Locate>, {vector, indices}, two_indices, List<List<int>>(2));
    const int stride = address + 1;
    const DType dtype = to.dtype(vector);
    const OpInfo* const fetch =
        dtype == dtype_of<float> ? op_info<Fetch, dtype_of<float>> : op_info<Fetch, dtype_of<double>>;
    int operands[] = {address, stride, indices};
    return to.elementwise(fetch, dtype, operands, 3);
  }

  /// The gathers from real vectors that a loop reads.
  static constexpr List<bool> fusible_gathers(const Program& program) {
    List<bool> is_fusible(program.size);
    for (int id = 0; id < program.size; ++id) {
      const Category category = program.nodes[id].op->category;
      if (category != Category::elementwise && category != Category::reduction) continue;
      for (int k = 0; k < program.nodes[id].arity; ++k) {
        const int operand = program.input(id, k);
        const DType dtype = program.nodes[operand].dtype;
        if (program.role(operand) == Role::gather && program.nodes[program.input(operand, 0)].rank == 1 &&
            (dtype == dtype_of<double> || dtype == dtype_of<float>))
          is_fusible[operand] = true;
      }
    }
    // A vector that is read through its address could not be updated in place.
    for (int id = 0; id < program.size; ++id) {
      const Use updated = updated_use(program, id);
      for (int other = 0; updated.user != absent && is_large(program, id) && other < updated.user; ++other)
        if (is_fusible.data[other] && program.input(other, 0) == program.input(updated.user, updated.k))
          is_fusible[other] = false;
    }
    return is_fusible;
  }
};

}  // namespace constgrad::detail
