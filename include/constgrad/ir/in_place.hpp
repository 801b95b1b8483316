// Which values are updates of others, and so can take over their memory.
#pragma once
#include <constgrad/core/cost_model.hpp>
#include <constgrad/ir/program.hpp>

namespace constgrad::detail {

/// Whether a copy of the node would cost more than keeping it in place is worth.
constexpr bool is_large(const Program& program, int id) {
  Index size = 1;
  for (int axis = 0; axis < program.nodes[id].rank; ++axis) {
    const Index extent = program.fixed_extent(id, axis);
    if (extent < 0 || extent > cost::small_buffer_entries || (size *= extent) > cost::small_buffer_entries) return true;
  }
  return false;
}

constexpr bool is_zero_fill(const Program& program, int id) {
  return program.role(id) == Role::broadcast && program.role(program.input(id, 0)) == Role::literal &&
         program.nodes[program.input(id, 0)].value() == 0;
}

/// Operand k of the node `user`.
struct Use {
  int user = absent, k = 0;
};

/// The operand that the node is an update of. It has no user if there is none.
constexpr Use updated_use(const Program& program, int id) {
  const bool is_part = program.role(id) == Role::result;
  const int op = is_part ? program.input(id, 0) : id;
  const OpInfo& info = *program.nodes[op].op;
  if (!info.updates_operands || (info.results > 1 && !is_part)) return {};
  const int k = info.updated_operand(is_part ? program.position(id) : 0);
  return k == absent ? Use{} : Use{op, k};
}

/// Whether the node is that operand plus something that does not depend on it.
constexpr bool only_adds(const Program& program, int id, Use updated) {
  return program.nodes[updated.user].op->accumulates(id == updated.user ? 0 : program.position(id));
}

/// By node: how many operands of live nodes it is. An output counts as one.
constexpr List<int> use_counts(const Program& program) {
  const List<bool> live = program.live_nodes();
  List<int> uses(program.size);
  for (int id = 0; id < program.size; ++id)
    for (int k = 0; live.data[id] && k < program.nodes[id].arity; ++k) ++uses.data[program.input(id, k)];
  for (int k = 0; k < program.output_count; ++k) ++uses[program.outputs[k]];
  return uses;
}

/// The position of the large argument that an output is made from by updates and additions alone, or `absent`.
constexpr int updated_argument(const Program& body, int output) {
  if (!is_large(body, body.outputs[output])) return absent;
  List<int> root(body.outputs[output] + 1, absent);
  for (int id = 0; id < root.size; ++id) {
    if (body.nodes[id].rank == 0) continue;
    const Use updated = updated_use(body, id);
    if (updated.user != absent) root[id] = root[body.input(updated.user, updated.k)];
    if (body.role(id) == Role::argument) root[id] = body.position(id);
    if (body.role(id) == Role::add) root[id] = root[body.input(id, root[body.input(id, 0)] != absent ? 0 : 1)];
  }
  return root[root.size - 1];
}

/// Whether an output is the argument at this position plus something else, if anything, and nothing else sees either.
constexpr bool is_running_total(const Program& body, int output, int position) {
  const int sum = body.outputs[output], total = body.argument(position);
  const bool adds = body.role(sum) == Role::add && (body.input(sum, 0) == total || body.input(sum, 1) == total);
  if (!adds && sum != total) return false;
  const List<int> uses = use_counts(body);
  return uses[sum] == 1 && uses[total] == 1;
}

}  // namespace constgrad::detail
