// Activity analysis: which nodes a derivative passes through. A node is *varied* if it depends on a differentiated
// argument, and *active* if a differentiated result also depends on it. One forward pass finds the first, and one
// backward pass the second. In x:
//
//   t0 = exp(y)
//   t1 = sin(x)       varied, active
//   t2 = floor(x)     its derivative is zero, so nothing passes
//   t3 = cos(x)       varied
//   return t0 * t1 + t2, aux(t3)
#pragma once
#include <concepts>
#include <constgrad/autodiff/rule.hpp>

namespace constgrad::detail {

/// A flag for each of the first few arguments or outputs of a Program.
struct FlagList {
  const bool* values = nullptr;
  int size = 0;
};

/// Such flags, from a type.
template <class Mask> struct Flags;
template <int... On> struct Flags<Ints<On...>> {
  static constexpr bool values[sizeof...(On) + 1] = {(On != 0)..., false};
  static constexpr int size = sizeof...(On);
  static constexpr FlagList list{values, size};

  /// Of those that are set.
  static constexpr List<int> positions() {
    List<int> set;
    for (int k = 0; k < size; ++k)
      if (values[k]) set.push(k);
    return set;
  }
};

/// The positions of the flags that are set.
template <class Mask> struct SetFlags;
template <int... On> struct SetFlags<Ints<On...>> {
  static constexpr int count = (0 + ... + (On != 0 ? 1 : 0));
  static constexpr int position(int rank) {
    int at = 0;
    while (!Flags<Ints<On...>>::values[at] || rank-- > 0) ++at;
    return at;
  }
  static constexpr int before(int at) {
    int rank = 0;
    while (at-- > 0) rank += Flags<Ints<On...>>::values[at] ? 1 : 0;
    return rank;
  }
  template <int... K> static auto list(Ints<K...>) -> Ints<position(K)...>;
  using type = decltype(list(Count<count>{}));
};

/// `Ints<flag(0), …, flag(N - 1)>`, for a constant function `flag`.
template <auto Flag, int... K> auto flags_from(Ints<K...>) -> Ints<(Flag(K) ? 1 : 0)...>;
template <int N, auto Flag> using FlagsFrom = decltype(flags_from<Flag>(Count<N>{}));

/// `passes(id, k)` says whether a derivative can pass between a node and its operand k.
template <class F>
concept EdgeTest = std::predicate<F, int, int>;

/// Sets `varied`, by node. Arguments past the flags are not differentiated.
template <EdgeTest Passes>
constexpr void find_varied(const Program& program, FlagList arguments, Passes passes, bool* varied) {
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    for (int k = 0; node.op->computes_values && k < node.arity && !varied[id]; ++k)
      varied[id] = varied[program.links[node.first_input + k]] && passes(id, k);
    if (node.op->role == Role::argument || node.op->role == Role::result) {
      const bool is_source = node.op->role == Role::result
                                 ? varied[program.input(id, 0)]
                                 : node.position() < arguments.size && arguments.values[node.position()];
      varied[id] = is_source && is_floating(node.dtype);
    }
  }
}

/// Sets `active`, by node. Outputs past the flags are differentiated.
template <EdgeTest Passes>
constexpr void find_active(const Program& program, FlagList outputs, Passes passes, const bool* varied, bool* active) {
  for (int k = 0; k < program.output_count; ++k)
    if (k >= outputs.size || outputs.values[k]) active[program.outputs[k]] = varied[program.outputs[k]];
  for (int id = program.size; id-- > 0;) {
    const Node& node = program.nodes[id];
    for (int k = 0; active[id] && k < node.arity; ++k) {
      const int operand = program.links[node.first_input + k];
      active[operand] = active[operand] || (varied[operand] && (node.op->role == Role::result || passes(id, k)));
    }
  }
}

/// Whether an active node's op has the flag.
constexpr bool passes_through(const Program& program, const bool* active, bool OpInfo::* flag) {
  for (int id = 0; id < program.size; ++id)
    if (active[id] && program.nodes[id].op->*flag) return true;
  return false;
}

/// Whether the slope of the node can be infinite where its operands are finite. A quotient's is only in its divisor.
constexpr bool is_steep(const Program& program, int id, bool may_second_vary = true) {
  const Node& node = program.nodes[id];
  if (!node.op->steep || (node.op->results == 1 && !is_floating(node.dtype))) return false;
  if (node.op->role != Role::div && node.op->role != Role::pow) return true;
  const int second = program.input(id, 1);
  if (program.role(second) == Role::literal) {
    const long double value = program.nodes[second].value();
    return node.op->role == Role::pow && (value != value || value < 1);
  }
  return node.op->role == Role::pow || may_second_vary;
}

/// Sets `tracks`, by node: whether a sweep goes on from it to a steep op, or to an end that is flagged in `ends`. Those
/// are arguments in reverse mode, and outputs in forward mode. See autodiff/differential.hpp.
constexpr void find_tracked(const Program& program, Mode mode, const bool* active, FlagList ends, bool* tracks) {
  for (int k = 0; mode == Mode::forward && k < ends.size; ++k)
    if (ends.values[k]) tracks[program.outputs[k]] = true;
  for (int step = 0; step < program.size; ++step) {
    const int id = mode == Mode::reverse ? step : program.size - 1 - step;
    if (!active[id]) continue;
    const Node& node = program.nodes[id];
    if (node.op->steep && is_steep(program, id, node.arity > 1 && active[program.input(id, 1)])) tracks[id] = true;
    if (mode == Mode::reverse && node.op->role == Role::argument && node.position() < ends.size)
      tracks[id] = ends.values[node.position()];
    for (int k = 0; k < node.arity; ++k) {
      const int operand = program.links[node.first_input + k];
      if (mode == Mode::reverse && tracks[operand]) tracks[id] = true;
      if (mode == Mode::forward && tracks[id] && active[operand]) tracks[operand] = true;
    }
  }
}

struct NodeProblem {
  RuleProblem problem = RuleProblem::none;
  int node = 0;
};

constexpr RuleProblem problem_at(const ActiveProgram& source, int id) {
  const Node& node = source.program.nodes[id];
  const Rule& rule = *source.rules[source.rule_index[id]];
  if (rule.kind == Rule::none && node.op->results == 1 && !is_floating(node.dtype)) return RuleProblem::integer;
  if (rule.problem != RuleProblem::none || rule.kind == Rule::jvp) return rule.problem;
  for (int k = 0; k < node.arity; ++k)
    if (source.active[source.program.links[node.first_input + k]] &&
        (k >= rule.output_count || rule.outputs[k].kind == RuleOutput::unregistered))
      return RuleProblem::unregistered;
  return RuleProblem::none;
}

/// The earliest one. An integer on the path comes before a missing rule, which it is often the cause of.
constexpr NodeProblem first_problem(const ActiveProgram& source) {
  NodeProblem first;
  for (int id = 0; id < source.program.size; ++id) {
    if (!source.active[id] || source.rule_index[id] == absent) continue;
    const RuleProblem problem = problem_at(source, id);
    if (problem == RuleProblem::integer) return {problem, id};
    if (problem != RuleProblem::none && first.problem == RuleProblem::none) first = {problem, id};
  }
  return first;
}

}  // namespace constgrad::detail
