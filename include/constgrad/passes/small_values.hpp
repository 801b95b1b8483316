// Which values scalarisation can take apart, and whether that pays.
#pragma once
#include <algorithm>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ops/slice.hpp>

namespace constgrad::detail {

/// The node's number of entries, if it is small enough to scalarise, and else 0.
constexpr int small_size(const Program& program, int id) {
  constexpr Index most = cost::most_scalarised_entries;
  Index size = program.nodes[id].dtype == dtype_of<NoValue> ? 0 : 1;
  for (int axis = 0; axis < program.nodes[id].rank && size > 0; ++axis) {
    const Index extent = program.fixed_extent(id, axis);
    size = extent < 0 || extent > most || size * extent > most ? 0 : size * extent;
  }
  return static_cast<int>(size);
}

/// Whether the node is a Slice whose start only the run knows.
constexpr bool is_moving_window(const Program& program, int id) {
  for (int k = 2; is_op<op::Slice>(*program.nodes[id].op) && k < program.nodes[id].arity; ++k)
    if (program.role(program.input(id, k)) != Role::literal) return true;
  return false;
}

/// Of the first operand of an op of linear algebra.
constexpr Index order_of_matrix(const Program& program, int id) {
  return program.fixed_extent(program.input(id, 0), 0);
}

/// Whether the node is an op of linear algebra, on one real matrix or vector of at most this order.
constexpr bool has_unrolled_form(const Program& program, int id, int largest) {
  const Node& node = program.nodes[id];
  if (node.op->unrolled_order == 0 || (node.dtype != dtype_of<double> && node.dtype != dtype_of<float>)) return false;
  if (node.rank > 2 || program.nodes[program.input(id, 0)].rank != node.op->unrolled_rank) return false;
  return order_of_matrix(program, id) > 0 && order_of_matrix(program, id) <= largest;
}

constexpr bool can_unroll(const Program& program, int id) {
  return has_unrolled_form(program, id, program.nodes[id].op->unrolled_order);
}

/// The same of a factorisation in the lanes of a batch, where larger ones pay.
constexpr bool can_unroll_in_packs(const Program& program, int id) {
  return program.nodes[id].op->unrolled_order == cost::largest_unrolled_order && small_size(program, id) > 0 &&
         has_unrolled_form(program, id, cost::largest_order_in_lanes);
}

/// About how many scalar nodes a small node becomes.
constexpr int scalar_work(const Program& program, int id) {
  const Node& node = program.nodes[id];
  if (node.rank == 0 && !node.op->works_on_arrays) return 1;
  if (node.op->category == Category::view) return 1;
  if (node.op->category == Category::update) return small_size(program, program.input(id, 1));
  const int size = small_size(program, id), operand_size = small_size(program, program.input(id, 0));
  if (node.op->role == Role::matmul) {
    const Index depth = program.fixed_extent(program.input(id, 0), node.op->attributes[0] != 0 ? 0 : 1);
    return 2 * size * static_cast<int>(depth);
  }
  const int entries = std::max(size, operand_size);
  if (node.op->unrolled_order == 0) return entries;
  return entries * (node.op->unrolled_rank == 1
                        ? 3
                        : cost::work_per_factored_entry * static_cast<int>(order_of_matrix(program, id)));
}

/// Whether the node is a small matrix whose rows or columns fill a pack.
constexpr bool fills_packs(const Program& program, int id) {
  return program.nodes[id].rank == 2 && small_size(program, id) >= 2 * cost::shortest_packed_axis &&
         std::max(program.fixed_extent(id, 0), program.fixed_extent(id, 1)) >= cost::shortest_packed_axis;
}

/// By node: whether it is such a product, or follows from one or from an argument, and so is better left whole. A
/// matrix that is put together from entries has zeros to fold, and a pack could not load it at once. With no product,
/// none is.
constexpr List<bool> packed_nodes(const Program& program) {
  List<bool> is_packed(program.size);
  bool has_product = false;
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    if (node.rank != 2 || !fills_packs(program, id)) continue;
    bool reads_packs = false, reads_entries = false;
    for (const int operand : program.inputs_of(id))
      if (fills_packs(program, operand)) (is_packed[operand] ? reads_packs : reads_entries) = true;
    if (node.op->role == Role::matmul) {
      is_packed[id] = !reads_entries;
      has_product = has_product || (reads_packs && !reads_entries);
    } else if (node.op->category == Category::elementwise || node.op->category == Category::view) {
      is_packed[id] = reads_packs;
    } else {
      is_packed[id] = node.op->category == Category::terminal;
    }
  }
  if (has_product) return is_packed;
  return List<bool>(program.size);
}

struct ScalarisationEstimate {
  bool pays;
  bool affords_unrolling;  ///< of the factorisations too
};

/// It pays if the program takes its tensors apart anyway, or if none of them would fill a few packs. The nodes
/// that are `kept` whole count for nothing.
constexpr ScalarisationEstimate estimate_scalarisation(const Program& program, const List<bool>& kept) {
  bool has_tensor = false;
  for (int id = 0; id < program.size && !has_tensor; ++id) has_tensor = program.nodes[id].rank > 0;
  if (!has_tensor) return {};

  const List<bool> live = program.live_nodes();
  int work = program.size / 2;  // for copying the rest
  int unrolling_work = 0, widest = 0;
  bool is_indexed = false, indexes_small = false, loads_packs = false;
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    if (!live.data[id] || !node.op->computes_values || (node.rank == 0 && !node.op->works_on_arrays)) continue;
    const int operand_size = node.op->works_on_arrays ? small_size(program, program.input(id, 0)) : 0;
    const int size = std::max(small_size(program, id), operand_size);
    if (size == 0 || kept.data[id]) continue;
    widest = std::max(widest, size);
    const Category category = node.op->category;
    const bool indexes = category == Category::update || (category == Category::view && node.rank == 0);
    is_indexed = is_indexed || indexes;
    indexes_small = indexes_small || (indexes && operand_size > 1);
    loads_packs =
        loads_packs || (operand_size == 0 && size % cost::packed_window_entries == 0 && is_moving_window(program, id));
    if (category != Category::view && category != Category::update)
      work += node.op->role == Role::matmul ? cost::work_per_product_entry * size : size;
    if (node.op->unrolled_order > 0 && can_unroll(program, id)) unrolling_work += scalar_work(program, id);
  }
  if (loads_packs && !indexes_small) return {};
  const bool is_wanted = widest > 1 && (is_indexed || widest <= cost::always_scalarised_entries);
  return {is_wanted && work <= cost::most_scalarisation_work, work + unrolling_work <= cost::most_scalarisation_work};
}

}  // namespace constgrad::detail
