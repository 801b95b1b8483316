// Reverse and forward mode: a ActiveProgram's rules, applied node by node.
#pragma once
#include <constgrad/autodiff/activity.hpp>

namespace constgrad::detail {

/// A cotangent or a tangent. One that is zero by structure has no node.
/// A marked one may hold zeros that a mask put there, which must stay zero through infinite and NaN partials.
struct Differential {
  int id = -1;
  bool marked = false;
};

struct GradientRule {
  static constexpr std::string_view name = "gradient rule";
};

/// Requires that the two nodes have equal extents, on behalf of O.
template <class O> constexpr void require_same_shape(Trace& trace, int a, int b) {
  for (int axis = 0; axis < trace.rank(a); ++axis)
    if (trace.extent(a, axis) != trace.extent(b, axis))
      trace.require(check_ops<O>[0], {trace.extent(a, axis), trace.extent(b, axis), trace.index(0),
                                      trace.shape_node_of(a), trace.shape_node_of(b)});
}

/// Not constexpr. A diagnose should have stopped the sweep, and if none did, this does: the result would be a silent
/// zero.
void derivative_without_a_rule();

/// One replay of a Program in a trace, which any number of sweeps may follow.
class Sweep {
 public:
  constexpr Sweep(Trace& trace, const ActiveProgram& derivation, const int* arguments)
      : trace_(trace),
        d_(derivation),
        given_(arguments),
        primal_(trace.splice(d_.program, arguments, d_.program.live_nodes())),
        arguments_(8),
        map_(32) {}

  /// An output as the rules read it. Only `values` is for the caller.
  constexpr int output(int k) const { return primal_[d_.program.outputs[k]]; }

  constexpr List<int> values() const {
    if (!same(d_.program.nodes, d_.original.nodes)) return trace_.call(d_.original, given_);
    List<int> all(d_.program.output_count);
    for (int k = 0; k < all.size; ++k) all[k] = output(k);
    return all;
  }

  /// From a cotangent for each output, to one for each of `count` arguments.
  constexpr List<Differential> reverse(const List<Differential>& seeds, int count) {
    const bool outer = std::exchange(trace_.in_gradient, true);
    const Program& program = d_.program;
    List<Differential> flows(program.size), result(count);
    for (int k = 0; k < seeds.size; ++k)
      if (d_.active[program.outputs[k]]) accumulate(flows[program.outputs[k]], seeds[k]);
    for (int id = program.size; id-- > 0;) {
      if (!d_.active[id]) continue;
      if (trace_.rule_of = program.nodes[id].op; d_.rule_of[id] < 0) {
        if (program.role(id) == Role::argument) result[program.position(id)] = flows[id];
      } else if (const Rule& rule = *d_.rules[d_.rule_of[id]]; rule.kind == Rule::partials) {
        pull_partials(id, rule, flows.data);
      } else {
        pull_vjp(id, rule, flows.data);
      }
    }
    return trace_.in_gradient = outer, result;
  }

  /// From a tangent for each argument, to one for each output.
  constexpr List<Differential> forward(const List<Differential>& seeds) {
    const bool outer = std::exchange(trace_.in_gradient, true);
    const Program& program = d_.program;
    List<Differential> flows(program.size), result(program.output_count);
    for (int id = 0; id < program.size; ++id) {
      if (!d_.active[id]) continue;
      if (trace_.rule_of = program.nodes[id].op; d_.rule_of[id] < 0) {
        if (program.role(id) == Role::argument) flows[id] = seeds[program.position(id)];
      } else if (const Rule& rule = *d_.rules[d_.rule_of[id]]; rule.kind == Rule::partials) {
        push_partials(id, rule, flows.data);
      } else {
        push_whole(id, rule, flows.data);
      }
    }
    for (int k = 0; k < result.size; ++k) result[k] = flows[program.outputs[k]];
    return trace_.in_gradient = outer, result;
  }

 private:
  constexpr void accumulate(Differential& total, Differential more) {
    if (more.id >= 0)
      total = {total.id < 0 ? more.id : trace_.emit<op::Add>(total.id, more.id), total.marked || more.marked};
  }

  /// A derivative in the dtype and shape of the node `like`.
  constexpr Differential fitted(Differential flow, int like) {
    const int rank = trace_.nodes.data[like].rank;
    if (trace_.nodes.data[flow.id].rank > rank) flow.id = trace_.with_shape<op::Sum>(flow.id, {});
    if (trace_.nodes.data[flow.id].dtype != trace_.nodes.data[like].dtype)
      flow.id = trace_.convert(flow.id, trace_.dtype(like));
    if (trace_.nodes.data[flow.id].rank < rank)
      flow.id = trace_.with_shape<op::Broadcast>(flow.id, trace_.extents(like));
    return flow;
  }

  constexpr Differential checked(Differential flow, int like) {
    flow = fitted(flow, like);
    return require_same_shape<GradientRule>(trace_, flow.id, like), flow;
  }

  /// An output of the partials of the node `id`.
  constexpr int partial(int id, const Rule& rule, int output) {
    const Node& node = d_.program.nodes[id];
    const Program& program = rule.program;
    const int last = program.outputs[output];
    if (program.nodes[last].op->role == Role::argument) {
      const int position = static_cast<int>(program.nodes[last].literal);
      return primal_.data[position == 0 ? id : d_.program.links[node.inputs + position - 1]];
    }
    arguments_.reserve(node.arity + 1), map_.reserve(program.size), arguments_.data[0] = primal_.data[id];
    for (int i = 0; i < node.arity; ++i) arguments_.data[i + 1] = primal_.data[d_.program.links[node.inputs + i]];
    const bool* const needed = rule.needed_by(output);
    for (int at = 0; at <= last; ++at)
      map_.data[at] = needed[at] ? trace_.call_node(program, at, map_.data, arguments_.data) : -1;
    return map_.data[last];
  }

  /// x * x has one partial, 2 x, which saves an addition in each sweep.
  constexpr bool is_self_product(int id) const {
    const Node& node = d_.program.nodes[id];
    return node.op->role == Role::mul && d_.program.links[node.inputs] == d_.program.links[node.inputs + 1];
  }

  /// `flow` times the partial in `entry`, which reverse mode conjugates.
  constexpr Differential scaled(int id, const Rule& rule, const Entry& entry, Differential flow, Mode mode) {
    if (entry.has_two_factors) return scaled_twice(id, rule, entry, flow, mode);
    const bool masks = entry.kind == Entry::masking, guards = flow.marked || rule.guarded;
    const Node& last = rule.program.nodes[rule.program.outputs[entry.output]];
    if (last.op->role == Role::literal && (last.literal == 1 || last.literal == -1))
      return {last.literal == 1 ? flow.id : trace_.emit<op::Neg>(flow.id), flow.marked};
    const DType dtype = trace_.nodes.data[flow.id].dtype;
    int factor = partial(id, rule, entry.output);
    if (masks && last.dtype == dtype_of<bool>)
      return {trace_.emit<op::Where>(factor, flow.id, trace_.literal(0, dtype)), true};
    if (mode == Mode::reverse && is_complex(last.dtype)) factor = trace_.emit<op::Conj>(factor);
    factor = trace_.convert(factor, dtype);
    if (is_self_product(id)) factor = trace_.emit<op::Add>(factor, factor);
    if (masks)
      return {guards ? trace_.emit<MulEitherZero>(flow.id, factor) : trace_.emit<op::MulNoNan>(flow.id, factor), true};
    const int product = guards ? trace_.emit<op::MulNoNan>(factor, flow.id) : trace_.emit<op::Mul>(factor, flow.id);
    if (mode == Mode::forward || !last.op->holds_norm_slope) return {product, flow.marked};
    // As `norm_pullback` does in a vjp rule.
    int operands[] = {product, primal_[id]};
    return {trace_.elementwise(op_info<NormPullback, zero_at_origin>, dtype, operands, 2), flow.marked};
  }

  constexpr Differential scaled_twice(int id, const Rule& rule, const Entry& entry, Differential flow, Mode mode) {
    const Entry inner{Entry::value, false, entry.output - 1};
    const Entry outer{entry.kind, false, entry.output};
    const bool forward = mode == Mode::forward;
    const Differential halfway = scaled(id, rule, forward ? inner : outer, flow, mode);
    return scaled(id, rule, forward ? outer : inner, halfway, mode);
  }

  constexpr void pull_partials(int id, const Rule& rule, Differential* flows) {
    const Node& node = d_.program.nodes[id];
    for (int k = is_self_product(id) ? 1 : 0, from = 0; k < node.arity && flows[id].id >= 0; ++k)
      if (from = d_.program.links[node.inputs + k]; d_.active[from] && rule.entries[k].kind != Entry::zero)
        accumulate(flows[from],
                   fitted(scaled(id, rule, rule.entries[k], flows[id], Mode::reverse), primal_.data[from]));
  }

  constexpr void push_partials(int id, const Rule& rule, Differential* flows) {
    const Node& node = d_.program.nodes[id];
    for (int k = is_self_product(id) ? 1 : 0, from = 0; k < node.arity; ++k)
      if (from = d_.program.links[node.inputs + k]; flows[from].id >= 0 && rule.entries[k].kind != Entry::zero)
        accumulate(flows[id], scaled(id, rule, rule.entries[k], flows[from], Mode::forward));
    if (flows[id].id >= 0) flows[id] = fitted(flows[id], primal_.data[id]);
  }

  /// The arguments of a vjp or jvp rule. Returns false if every one of `seeds`, which are its first, is zero.
  constexpr bool gather(int id, const List<int>& seeds, const Differential* flows, List<int>& arguments, bool& marked) {
    bool some = false;
    for (const int seed : seeds) some = some || flows[seed].id >= 0, marked = marked || flows[seed].marked;
    if (!some) return false;
    for (const int seed : seeds) arguments.push(flows[seed].id >= 0 ? flows[seed].id : zeros(primal_[seed]));
    for (const int result : results_of(id)) arguments.push(primal_[result]);
    if (d_.program.nodes[id].op->takes_usage)
      for (const int mask : usage(id)) arguments.push(mask);
    for (const int input : inputs_of(id)) arguments.push(primal_[input]);
    return true;
  }

  constexpr int zeros(int like) { return trace_.role(like) == Role::shape_of ? like : trace_.zeros_like(like); }

  constexpr int ones(int like) { return trace_.filled(1, trace_.dtype(like), trace_.extents(like)); }

  /// For each result of the op at `id`, a mask that is 0 at the entries that nothing reads. A cotangent cannot tell
  /// that, as it may be 0 by chance. So ones are pulled back through the views and gathers of those results.
  constexpr List<int> usage(int id) {
    const Program& program = d_.program;
    List<bool> is_part(program.size);
    List<Differential> masks(program.size);
    const auto read_whole = [&](int node) {
      if (is_part[node]) masks[node] = {ones(primal_[node])};
    };
    for (const int result : results_of(id)) is_part[result] = true;
    for (int at = id + 1; at < program.size; ++at) {
      if (!d_.active[at] || is_part[at]) continue;
      const bool rearranges = program.nodes[at].op->category == Category::view || program.role(at) == Role::gather;
      is_part[at] = rearranges && is_part[program.input(at, 0)];
      for (int k = 0; k < program.nodes[at].arity && !is_part[at]; ++k) read_whole(program.input(at, k));
    }
    for (int k = 0; k < program.output_count; ++k)
      if (d_.active[program.outputs[k]]) read_whole(program.outputs[k]);
    for (int at = program.size - 1; at > id; --at)
      if (is_part[at] && d_.rule_of[at] >= 0) pull_vjp(at, *d_.rules[d_.rule_of[at]], masks.data);

    List<int> all;
    for (const int result : results_of(id)) all.push(masks[result].id >= 0 ? masks[result].id : zeros(primal_[result]));
    return all;
  }

  constexpr List<int> results_of(int id) const {
    List<int> results(d_.program.nodes[id].op->results);
    for (int k = 0; k < results.size; ++k) results[k] = d_.program.result(id, k);
    return results;
  }

  constexpr List<int> inputs_of(int id) const {
    List<int> inputs(d_.program.nodes[id].arity);
    for (int k = 0; k < inputs.size; ++k) inputs[k] = d_.program.input(id, k);
    return inputs;
  }

  /// Runs a rule from the flows of `seeds` to those of `targets`. Only the entries of active targets are copied.
  constexpr void run_rule(int id, const Rule& rule, const List<int>& seeds, const List<int>& targets,
                          Differential* flows) {
    if (rule.kind == Rule::none) derivative_without_a_rule();
    List<int> arguments;
    bool marked = false;
    if (!gather(id, seeds, flows, arguments, marked)) return;
    const Program& program = rule.program;
    List<bool> live(program.size), guarded(program.size);
    for (int k = 0; k < targets.size; ++k)
      if (d_.active[targets[k]] && rule.entry(k).output >= 0)
        for (int at = 0; at < program.size; ++at)
          live.data[at] = live.data[at] || rule.needed_by(rule.entries[k].output)[at];
    List<int> map(program.size);
    for (int at = 0; at < program.size; ++at) {
      if (!live[at]) continue;
      guarded[at] = marked && program.role(at) == Role::argument && program.position(at) < seeds.size;
      for (int k = 0; k < program.nodes[at].arity; ++k) guarded[at] = guarded[at] || guarded[program.input(at, k)];
      map[at] = guarded[at] && program.nodes[at].arity == 2 ? guard(program, at, map.data, guarded.data)
                                                            : trace_.call_node(program, at, map.data, arguments.data);
    }
    for (int k = 0; k < targets.size; ++k)
      if (d_.active[targets[k]] && rule.entry(k).output >= 0)
        accumulate(flows[targets[k]],
                   checked({map[program.outputs[rule.entries[k].output]], marked || rule.masks}, primal_[targets[k]]));
  }

  /// Copies a binary node of a rule, so that the zeros of a marked flow survive it.
  constexpr int guard(const Program& program, int at, const int* map, const bool* guarded) {
    const int a = program.input(at, 0), b = program.input(at, 1);
    if (guarded[a] != guarded[b] && is_floating(program.nodes[at].dtype)) {
      if (program.role(at) == Role::mul)
        return trace_.emit<op::MulNoNan>(map[guarded[a] ? b : a], map[guarded[a] ? a : b]);
      if (program.role(at) == Role::div && guarded[a]) return trace_.emit<DivGuarded>(map[a], map[b]);
      if (program.role(at) == Role::mul_no_nan && guarded[a]) return trace_.emit<MulEitherZero>(map[a], map[b]);
    }
    return trace_.copy(program, at, map);
  }

  constexpr void pull_vjp(int id, const Rule& rule, Differential* flows) {
    run_rule(id, rule, results_of(id), inputs_of(id), flows);
  }

  /// Without a jvp rule, the tangents go backward through the vjp rule, which is linear in its cotangents.
  constexpr void push_whole(int id, const Rule& rule, Differential* flows) {
    const List<int> results = results_of(id), inputs = inputs_of(id);
    if (rule.kind != Rule::transposed) return run_rule(id, rule, inputs, results, flows);
    List<int> arguments;
    for (const int result : results) arguments.push(zeros(primal_[result]));
    for (const int result : results) arguments.push(primal_[result]);
    // Every tangent is asked for. One that does not exist is NaN, which does no harm unless it is read.
    if (d_.program.nodes[id].op->takes_usage)
      for (const int result : results) arguments.push(ones(primal_[result]));
    for (const int input : inputs) arguments.push(primal_[input]);
    Sweep transposed(trace_, *rule.transpose, arguments.data);
    List<Differential> seeds(rule.program.output_count);
    for (int k = 0; k < inputs.size; ++k) {
      const int output = rule.entry(k).output;
      if (output < 0 || flows[inputs[k]].id < 0) continue;
      // A scalar operand of an elementwise op has the op's shape in its rule.
      seeds[output] = fitted(flows[inputs[k]], transposed.output(output));
    }
    const List<Differential> tangents = transposed.reverse(seeds, results.size);
    for (int k = 0; k < results.size; ++k)
      if (tangents[k].id >= 0)
        flows[results[k]] = fitted({tangents[k].id, tangents[k].marked || rule.masks}, primal_[results[k]]);
  }

  Trace& trace_;
  const ActiveProgram& d_;
  const int* given_;
  List<int> primal_;
  List<int> arguments_, map_;  ///< scratch for copying partials
};

}  // namespace constgrad::detail
