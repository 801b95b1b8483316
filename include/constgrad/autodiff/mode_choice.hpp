// How many nodes each mode would spend on a Jacobian, once its structural zeros are gone.
// It propagates sparsity patterns as bit sets. Each edge of the Program costs forward mode a node for each argument
// entry behind it, and reverse mode one for each result entry ahead of it.
#pragma once
#include <bit>
#include <constgrad/ir/program.hpp>
#include <cstdint>

namespace constgrad::detail {

using EntrySet = std::uint64_t;
/// Of the arguments, and of the results.
inline constexpr int most_counted_entries = std::numeric_limits<EntrySet>::digits;

struct ModeCosts {
  int forward = 0, reverse = 0;
};

constexpr bool is_entry_of_tensor(const Node& node) { return node.rank == 0 && node.op->category == Category::view; }

/// Whether the Program only reads entries, computes on scalars, and puts tensors together.
constexpr bool is_scalarised(const Program& program) {
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    const bool is_scalar_op = node.rank == 0 && node.op->category == Category::elementwise;
    if (node.op->computes_values && !is_scalar_op && !is_entry_of_tensor(node) && node.op->role != Role::from_elements)
      return false;
  }
  return true;
}

/// By node: the entries of the chosen arguments that it depends on.
constexpr List<EntrySet> entries_behind(const Program& program, const List<int>& chosen_arguments) {
  List<bool> is_chosen(program.size);
  for (int id = 0; id < program.size; ++id)
    for (int k = 0; program.nodes[id].op->role == Role::argument && k < chosen_arguments.size; ++k)
      if (program.position(id) == chosen_arguments[k]) is_chosen[id] = true;

  List<EntrySet> behind(program.size);
  EntrySet next_bit = 1;
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    if (node.rank == 0 && is_chosen.data[is_entry_of_tensor(node) ? program.input(id, 0) : id]) {
      behind.data[id] = next_bit;
      next_bit <<= 1;
    }
    for (int k = 0; k < node.arity && is_floating(node.dtype); ++k)
      behind.data[id] |= behind.data[program.input(id, k)];
  }
  return behind;
}

/// Both costs are 0 unless the Program is scalarised. Its first `results` outputs count.
constexpr ModeCosts mode_costs(const Program& program, const List<int>& chosen_arguments, int results) {
  if (!is_scalarised(program)) return {};
  const List<EntrySet> behind = entries_behind(program, chosen_arguments);

  List<EntrySet> ahead(program.size);
  EntrySet next_bit = 1;
  for (int k = 0; k < results; ++k) {
    const int id = program.outputs[k];
    const bool is_tensor = program.role(id) == Role::from_elements;
    for (int i = 0; i < (is_tensor ? program.nodes[id].arity - 1 : 1); ++i) {
      ahead[is_tensor ? program.input(id, i) : id] |= next_bit;
      next_bit <<= 1;
    }
  }

  ModeCosts costs;
  for (int id = program.size; id-- > 0;) {
    for (int k = 0; k < program.nodes[id].arity && behind.data[id] != 0 && ahead.data[id] != 0; ++k) {
      const int operand = program.input(id, k);
      ahead.data[operand] |= ahead.data[id];
      if (behind.data[operand] == 0) continue;
      costs.forward += std::popcount(behind.data[operand]);
      costs.reverse += std::popcount(ahead.data[id]);
    }
  }
  return costs;
}

}  // namespace constgrad::detail
