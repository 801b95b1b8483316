// How many nodes each mode would spend on a Jacobian, once its structural zeros are gone.
#pragma once
#include <bit>
#include <constgrad/ir/program.hpp>
#include <cstdint>

namespace constgrad::detail {

struct ModeCosts {
  int forward = 0, reverse = 0;
};

/// Each edge of the Program costs forward mode a node for each argument entry behind it, and reverse mode one for each
/// result entry ahead of it. There are at most 64 of either. Both costs are 0 unless the Program is split into scalars.
constexpr ModeCosts mode_costs(const Program& program, const auto& chosen_arguments, int results) {
  List<std::uint64_t> behind(program.size), ahead(program.size);
  const auto is_chosen = [&](int id) {
    for (const int position : chosen_arguments)
      if (program.role(id) == Role::argument && program.position(id) == position) return true;
    return false;
  };
  std::uint64_t bit = 1;
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    const bool entry = node.rank == 0 && node.op->category == Category::view;
    if (node.op->category > Category::check && !entry && node.op->role != Role::from_elements &&
        (node.rank > 0 || node.op->category != Category::elementwise))
      return {};
    if (node.rank == 0 && is_chosen(entry ? program.input(id, 0) : id)) behind[id] = std::exchange(bit, bit << 1);
    for (int k = 0; k < node.arity && is_floating(node.dtype); ++k) behind[id] |= behind[program.input(id, k)];
  }

  bit = 1;
  for (int k = 0; k < results; ++k) {
    const int id = program.outputs[k];
    if (program.role(id) != Role::from_elements) ahead[id] |= std::exchange(bit, bit << 1);
    for (int i = 0; program.role(id) == Role::from_elements && i + 1 < program.nodes[id].arity; ++i)
      ahead[program.input(id, i)] |= std::exchange(bit, bit << 1);
  }
  ModeCosts costs;
  for (int id = program.size; id-- > 0;) {
    for (int k = 0; k < program.nodes[id].arity && behind[id] != 0 && ahead[id] != 0; ++k) {
      const int from = program.input(id, k);
      ahead[from] |= ahead[id];
      if (behind[from] != 0) costs.forward += std::popcount(behind[from]), costs.reverse += std::popcount(ahead[id]);
    }
  }
  return costs;
}

}  // namespace constgrad::detail
