// Whether a vjp rule is linear in its cotangents, so that forward mode may transpose it.
// It is if its derivative in them does not involve them, nothing hides them from that derivative, and nothing else is
// added in.
//
//   g * cos(x)       linear
//   g * g            the derivative involves g
//   floor(g)         hides g
//   g + x            adds x in
#pragma once
#include <constgrad/autodiff/rule.hpp>

namespace constgrad::detail {

constexpr bool is_zeros(const Program& program, int id) {
  while (program.nodes[id].op->category == Category::view || program.role(id) == Role::cast ||
         (program.nodes[id].op->category == Category::update && is_zeros(program, program.input(id, 1))))
    id = program.input(id, 0);
  return program.role(id) == Role::literal && program.nodes[id].value() == 0;
}

/// Whether the node's derivative in operand k reads one of its results, or an operand that `depends` flags.
constexpr bool slope_depends(const ActiveProgram& source, int id, int k, const List<bool>& depends) {
  const OpInfo& op = *source.program.nodes[id].op;
  const Rule& rule = source.rule(id);
  const RuleOutput slope = rule.output_for(k);
  // Two factors are a power of the result, or close to one.
  if (slope.output == absent || slope.has_two_factors || op.takes_usage) return true;
  const int first_result = rule.kind == Rule::partials ? 0 : op.results, first_operand = first_result + op.results;
  for (int at = 0; at < rule.program.size; ++at) {
    if (!rule.needed_by(slope.output)[at] || rule.program.role(at) != Role::argument) continue;
    const int position = rule.program.position(at);
    if (position >= first_operand ? depends[source.program.input(id, position - first_operand)]
                                  : position >= first_result)
      return true;
  }
  return false;
}

/// Whether operand k of a node with this role is a term of its result.
constexpr bool is_added_in(Role role, int k) {
  return role == Role::add || role == Role::sub || (role == Role::where && k > 0) ||
         ((role == Role::add_to_slice || role == Role::set_slice) && k < 2);
}

/// `source` is the rule, active in its first `cotangents` arguments.
constexpr bool is_linear(const ActiveProgram& source, int cotangents) {
  const Program& program = source.program;
  const List<bool> live = program.live_nodes(Effects::ignore);
  List<bool> depends(program.size);
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    depends[id] = node.op->role == Role::argument && node.position() < cotangents && is_floating(node.dtype);
    for (int k = 0; k < node.arity; ++k) depends[id] = depends[id] || depends[program.input(id, k)];
    if (!live[id] || !depends[id] || node.op->category == Category::terminal) continue;
    if (!source.active[id]) return false;
    for (int k = 0; k < node.arity; ++k) {
      const int operand = program.input(id, k);
      if (depends[operand] && slope_depends(source, id, k, depends)) return false;
      if (!depends[operand] && is_added_in(node.op->role, k) && !is_zeros(program, operand)) return false;
    }
  }
  for (int k = 0; k < program.output_count; ++k)
    if (!depends[program.outputs[k]] && !is_zeros(program, program.outputs[k])) return false;
  return true;
}

}  // namespace constgrad::detail
