// Reverse and forward mode by source transformation. A Sweep inlines the Program once, and can then run through it any
// number of times, backward or forward, inlining each active node's rule.
//
//   t0 = sin(x)           reverse, from dt1:       dt0 = dt1 * x                  forward, from dx:
//   t1 = t0 * x                                    dx = dt1 * t0                    dt0 = cos(x) * dx
//   return t1                                      dx = dx + cos(x) * dt0           dt1 = x * dt0 + t0 * dx
#pragma once
#include <algorithm>
#include <constgrad/autodiff/rule_inlining.hpp>
#include <constgrad/core/errors.hpp>
#include <constgrad/ops/abs.hpp>

namespace constgrad::detail {

/// What a run-time error names, if a rule returns the wrong shape.
struct GradientRule {
  static constexpr std::string_view name = "gradient rule";
};

/// Not constexpr. A diagnostic should have stopped the sweep. If none did, this does: the result would be a silent
/// zero.
[[noreturn]] inline void derivative_without_a_rule(std::string_view op) { raise<Error>(op, "it has no gradient rule"); }

class Sweep {
 public:
  /// `arguments` has a node of `builder` for each argument of the Program, and must outlive the Sweep.
  constexpr Sweep(Builder& builder, const ActiveProgram& source, const int* arguments)
      : builder_(builder),
        source_(source),
        program_(source.program),
        arguments_(arguments),
        primal_(builder.inline_nodes(program_, arguments, program_.live_nodes())) {}

  /// For `run_part`. `primal` has the builder's node for each that the rules of that part read.
  constexpr Sweep(Builder& builder, const ActiveProgram& source, const List<int>& primal)
      : builder_(builder), source_(source), program_(source.program), arguments_(nullptr), primal_(primal) {}

  /// Sweeps the nodes from `first` up to `last`. `derivatives` is by node.
  constexpr void run_part(Mode mode, int first, int last, List<Differential>& derivatives) {
    const GradientScope scope(builder_);
    for (int id = 0; id < last; ++id)
      if (derivatives.data[id].id != absent) derivatives.data[id] = seeded(id, derivatives.data[id]);
    for (int step = first; step < last; ++step) {
      const int id = mode == Mode::reverse ? first + last - 1 - step : step;
      if (!source_.active[id] || source_.rule_index[id] == absent) continue;
      builder_.current_rule = program_.nodes[id].op;
      if (mode == Mode::reverse) {
        pull_back(id, derivatives.data);
      } else {
        push_forward(id, derivatives.data);
      }
    }
  }

  /// An output as the rules read it. Only `values` is for the caller.
  constexpr int output(int k) const { return primal_[program_.outputs[k]]; }

  /// By node of the Program: its value in the builder.
  constexpr const List<int>& primal() const { return primal_; }

  constexpr List<int> values() const {
    if (!same(program_.nodes, source_.original.nodes)) return builder_.call(source_.original, arguments_);
    List<int> all(program_.output_count);
    for (int k = 0; k < all.size; ++k) all[k] = output(k);
    return all;
  }

  /// From a cotangent for each of the first outputs, to one for each of `argument_count` arguments.
  constexpr List<Differential> reverse(const List<Differential>& seeds, int argument_count) {
    const GradientScope scope(builder_);
    List<Differential> cotangents(program_.size), result(argument_count);
    for (int k = 0; k < seeds.size; ++k)
      if (source_.active[program_.outputs[k]])
        accumulate(program_.outputs[k], cotangents.data, seeded(program_.outputs[k], seeds[k]));
    for (int id = program_.size; id-- > 0;) {
      if (!source_.active[id]) continue;
      builder_.current_rule = program_.nodes[id].op;
      if (source_.rule_index[id] != absent) {
        pull_back(id, cotangents.data);
      } else if (program_.role(id) == Role::argument) {
        result[program_.position(id)] = cotangents[id];
      }
    }
    return result;
  }

  /// From a tangent for each argument, to one for each output.
  constexpr List<Differential> forward(const List<Differential>& seeds) {
    const GradientScope scope(builder_);
    List<Differential> tangents(program_.size), result(program_.output_count);
    for (int id = 0; id < program_.size; ++id) {
      if (!source_.active[id]) continue;
      builder_.current_rule = program_.nodes[id].op;
      if (source_.rule_index[id] != absent) {
        push_forward(id, tangents.data);
      } else if (program_.role(id) == Role::argument) {
        tangents[id] = seeded(id, seeds[program_.position(id)]);
      }
    }
    for (int k = 0; k < result.size; ++k) result[k] = tangents[program_.outputs[k]];
    return result;
  }

  /// The vector-Jacobian product, as a node for each of the `wanted` arguments.
  constexpr List<int> vjp(const List<Differential>& seeds, const List<int>& wanted) {
    const List<Differential> cotangents = reverse(seeds, program_.argument_count());
    List<int> ids;
    for (const int k : wanted) ids.push(or_zeros(builder_, cotangents[k], arguments_[k]));
    return ids;
  }

  /// The Jacobian-vector product, as a node for each of the `wanted` outputs.
  constexpr List<int> jvp(const List<Differential>& seeds, const List<int>& wanted) {
    const List<Differential> tangents = forward(seeds);
    List<int> ids;
    for (const int k : wanted) ids.push(or_zeros(builder_, tangents[k], output(k)));
    return ids;
  }

 private:
  // The functions on elementwise nodes run for most nodes of a long program, so they call little.

  constexpr void pull_back(int id, Differential* cotangents) {
    const Node& node = program_.nodes[id];
    const Rule& rule = *source_.rules[source_.rule_index[id]];
    if (rule.kind != Rule::partials) return run_rule(id, program_.results_of(id), program_.inputs_of(id), cotangents);
    for (int k = is_self_product(node) ? 1 : 0; k < node.arity && cotangents[id].id != absent; ++k) {
      const int operand = program_.links[node.first_input + k];
      if (source_.active[operand] && rule.outputs[k].kind != RuleOutput::zero)
        accumulate(operand, cotangents,
                   fitted(scaled(id, rule, rule.outputs[k], cotangents[id], Mode::reverse), primal_.data[operand]));
    }
  }

  constexpr void push_forward(int id, Differential* tangents) {
    const Node& node = program_.nodes[id];
    const Rule& rule = *source_.rules[source_.rule_index[id]];
    if (rule.kind == Rule::transposed) return push_through_vjp(id, tangents);
    if (rule.kind != Rule::partials) return run_rule(id, program_.inputs_of(id), program_.results_of(id), tangents);
    for (int k = is_self_product(node) ? 1 : 0; k < node.arity; ++k) {
      const Differential& tangent = tangents[program_.links[node.first_input + k]];
      if (tangent.id != absent && rule.outputs[k].kind != RuleOutput::zero)
        accumulate(id, tangents, scaled(id, rule, rule.outputs[k], tangent, Mode::forward));
    }
    if (tangents[id].id != absent) tangents[id] = fitted(tangents[id], primal_.data[id]);
  }

  constexpr bool tracks_masks(int id) const { return tracks_all_masks_ || source_.tracks_masks[id]; }

  /// A seed for the node `id`, with a mask if it needs one.
  constexpr Differential seeded(int id, Differential seed) {
    if (seed.id == absent || !seed.may_be_masked) return seed;
    return tracks_masks(id) ? with_mask(builder_, seed.id, mask_of(builder_, seed)) : Differential{seed.id, true};
  }

  /// Adds to the differential of the node `id`.
  constexpr void accumulate(int id, Differential* all, Differential more) {
    if (more.id == absent) return;
    Differential& total = all[id];
    const int sum = total.id == absent ? more.id : builder_.emit<op::Add>(total.id, more.id);
    const bool may_be_masked = total.may_be_masked || more.may_be_masked;
    if (!may_be_masked || !tracks_masks(id)) {
      total = {sum, may_be_masked};
    } else if (total.id == absent) {
      total = more;
    } else {
      total = with_mask(builder_, sum, mask_of_sum(builder_, mask_of(builder_, total), mask_of(builder_, more)));
    }
  }

  /// The differential in the dtype and shape of the node `like`. A scalar operand of an array op gets a sum.
  constexpr Differential fitted(Differential given, int like) {
    const int rank = builder_.nodes.data[like].rank;
    if (given.mask != absent) given.mask = narrowed(given.mask, like);
    given.id = narrowed(given.id, like);
    if (builder_.nodes.data[given.id].rank < rank)
      given.id = builder_.with_shape<op::Broadcast>(given.id, builder_.extents(like));
    return given;
  }

  constexpr int narrowed(int id, int like) {
    if (builder_.nodes.data[id].rank > builder_.nodes.data[like].rank) id = builder_.with_shape<op::Sum>(id, {});
    const DType dtype = builder_.nodes.data[like].dtype;
    return builder_.nodes.data[id].dtype == dtype ? id : builder_.convert(id, dtype);
  }

  // Elementwise rules: partial derivatives.

  /// x * x has one partial, 2 x, which saves an addition in each sweep.
  constexpr bool is_self_product(const Node& node) const {
    return node.op->role == Role::mul && program_.links[node.first_input] == program_.links[node.first_input + 1];
  }

  /// Inlines one output of the partials of the node `id`.
  constexpr int partial(int id, const Rule& rule, int output) {
    const Node& node = program_.nodes[id];
    const int last = rule.program.outputs[output];
    if (node.arity >= rule_arguments_.size) rule_arguments_ = List<int>(node.arity + 1);
    rule_arguments_.data[0] = primal_.data[id];
    for (int k = 0; k < node.arity; ++k)
      rule_arguments_.data[k + 1] = primal_.data[program_.links[node.first_input + k]];
    if (rule.program.nodes[last].op->role == Role::argument) return rule_arguments_.data[rule.program.position(last)];

    if (last >= rule_ids_.size) rule_ids_ = List<int>(rule.program.size);
    const bool* const needed = rule.needed_by(output);
    for (int at = 0; at <= last; ++at)
      rule_ids_.data[at] =
          needed[at] ? builder_.inline_node(rule.program, at, rule_ids_.data, rule_arguments_.data) : absent;
    return rule_ids_.data[last];
  }

  /// The differential times the partial `slope`, which reverse mode conjugates.
  constexpr Differential scaled(int id, const Rule& rule, const RuleOutput& slope, Differential given, Mode mode) {
    if (slope.has_two_factors) return scaled_twice(id, rule, slope, given, mode);
    const Node& last = rule.program.nodes[rule.program.outputs[slope.output]];
    const OpInfo& op = *program_.nodes[id].op;
    if (op.holds_norm_slope && op.role != Role::kink_product) {
      given = masked_at_origin(id, given, primal_[program_.input(id, program_.nodes[id].arity == 2 ? 1 : 0)]);
    } else if (mode == Mode::forward && last.op->holds_norm_slope && last.op->attributes[0] == strict_at_origin) {
      given = masked_at_origin(id, given, primal_[id]);
    }
    if (last.op->role == Role::literal && (last.payload == 1 || last.payload == -1))
      return {last.payload == 1 ? given.id : builder_.emit<op::Neg>(given.id), given.may_be_masked, given.mask};

    const DType dtype = builder_.nodes.data[given.id].dtype;
    int factor = partial(id, rule, slope.output);
    if (slope.kind == RuleOutput::masking && last.dtype == dtype_of<bool>)
      return masked_by(id, factor, given, builder_.emit<op::Where>(factor, given.id, builder_.literal(0, dtype)));
    if (mode == Mode::reverse && is_complex(last.dtype)) factor = builder_.emit<op::Conj>(factor);
    if (builder_.nodes.data[factor].dtype != dtype) factor = builder_.convert(factor, dtype);
    if (is_self_product(program_.nodes[id])) factor = builder_.emit<op::Add>(factor, factor);
    if (program_.nodes[id].op->kink != Kink::none) return through_kink(id, slope, factor, given, mode);

    Differential result = product(id, slope, factor, given);
    if (mode == Mode::reverse && last.op->holds_norm_slope) {
      // As `norm_pullback` does in a vjp rule.
      int operands[] = {result.id, primal_[id]};
      result.id = builder_.elementwise(op_info<NormPullback, zero_at_origin>, dtype, operands, 2);
    }
    return result;
  }

  /// At the origin of a norm its slope is bounded, and NaN only to mark that it has no one value. So any zero beats it.
  constexpr Differential masked_at_origin(int id, Differential given, int length) {
    if (!tracks_masks(id)) return {given.id, true};
    int compared[] = {length, builder_.literal(0, builder_.dtype(length))};
    const int is_origin = builder_.elementwise(op_info<op::Equal>, dtype_of<bool>, compared, 2);
    const int elsewhere = mask_of(builder_, given);
    return {given.id, true, builder_.emit<op::Where>(is_origin, builder_.emit<MaskOfSeed>(given.id), elsewhere)};
  }

  /// The differential times `factor`, which is the partial `slope` of the node `id`.
  constexpr Differential product(int id, const RuleOutput& slope, int factor, Differential given) {
    // MulNoNan is 0 wherever its second operand is.
    if (slope.kind == RuleOutput::masking)
      return masked_by(id, factor, given,
                       given.may_be_masked ? builder_.emit<MulEitherZero>(given.id, factor)
                                           : builder_.emit<op::MulNoNan>(given.id, factor));
    if (!given.may_be_masked) return {builder_.emit<op::Mul>(factor, given.id)};
    if (given.mask == absent || !tracks_masks(id)) return {builder_.emit<op::MulNoNan>(factor, given.id), true};
    return {builder_.emit<MulMasked>(factor, given.id, given.mask), true, given.mask};
  }

  /// `result` is the differential times `weight`, a partial of the node `id` that masks.
  constexpr Differential masked_by(int id, int weight, Differential given, int result) {
    return {result, true, tracks_masks(id) ? mask_by(builder_, weight, mask_of(builder_, given)) : absent};
  }

  /// The product with the slope of a kink, which is `factor` by convention. See trace/kinks.hpp.
  constexpr Differential through_kink(int id, const RuleOutput& slope, int factor, Differential given, Mode mode) {
    const Node& node = program_.nodes[id];
    const int first = primal_[program_.input(id, 0)];
    const DType dtype = builder_.dtype(factor);
    const bool compares = compares_operands(*node.op);
    int compared[] = {first, compares ? primal_[program_.input(id, 1)] : builder_.literal(0, node.dtype)};
    // On a tape an op is alone, and a constant operand is no literal, so only its activity can show the side.
    const bool is_turned = compares && program_.size == 3 && !source_.active[program_.input(id, 0)];
    const bool rises = (node.op->kink == Kink::rising) != is_turned;
    const bool is_chosen = (rises != (node.op->role == Role::min)) == (slope.output == 0);
    const int other_side = slope.kind == RuleOutput::masking ? 0 : -1;
    int at_kink = builder_.literal(is_chosen ? 1 : other_side, dtype);
    if (node.arity == 2 && !compares) {
      int operands[] = {builder_.literal(1, dtype), primal_[program_.input(id, 1)]};
      at_kink = builder_.emit<op::Mul>(at_kink, builder_.elementwise(node.op, dtype, operands, 2));  // copysign
    }
    const int one_sided = builder_.emit<op::Where>(
        builder_.elementwise(op_info<op::Equal>, dtype_of<bool>, compared, 2), at_kink, factor);
    Differential result = product(id, slope, source_.takes_sides ? one_sided : factor, given);
    int operands[] = {result.id, given.id, one_sided, primal_[id]};
    result.id = mode == Mode::reverse ? builder_.elementwise(op_info<KinkProduct>, dtype, operands, 3)
                                      : builder_.elementwise(op_info<KinkTangent, zero_at_origin>, dtype, operands, 4);
    return result;
  }

  constexpr Differential scaled_twice(int id, const Rule& rule, const RuleOutput& slope, Differential given,
                                      Mode mode) {
    const RuleOutput inner{RuleOutput::value, false, slope.output - 1};
    const RuleOutput outer{slope.kind, false, slope.output};
    const bool is_forward = mode == Mode::forward;
    const Differential halfway = scaled(id, rule, is_forward ? inner : outer, given, mode);
    return scaled(id, rule, is_forward ? outer : inner, halfway, mode);
  }

  // Rules on whole values: vjp and jvp.

  constexpr int zeros(int like) { return builder_.role(like) == Role::shape_of ? like : builder_.zeros_like(like); }
  constexpr int ones(int like) { return builder_.filled(1, builder_.dtype(like), builder_.extents(like)); }

  constexpr void append_primals(List<int>& arguments, const List<int>& ids) const {
    for (int k = 0; k < ids.size; ++k) arguments.push(primal_.data[ids.data[k]]);
  }

  /// Inlines the node's rule, from the differentials of `sources` to those of the active `targets`.
  constexpr void run_rule(int id, const List<int>& sources, const List<int>& targets, Differential* all) {
    const Rule& rule = source_.rule(id);
    if (rule.kind == Rule::none) derivative_without_a_rule(program_.nodes[id].op->name);
    List<Differential> given;
    for (const int each : sources) given.push(all[each]);
    if (std::all_of(given.begin(), given.end(), [](Differential each) { return each.id == absent; })) return;

    List<int> arguments;
    for (const int each : sources) arguments.push(all[each].id != absent ? all[each].id : zeros(primal_[each]));
    append_primals(arguments, program_.results_of(id));
    if (program_.nodes[id].op->takes_usage) arguments.append(usage(id));
    append_primals(arguments, program_.inputs_of(id));

    List<int> output_of_target(targets.size, absent);
    for (int k = 0; k < targets.size; ++k)
      if (source_.active[targets.data[k]]) output_of_target.data[k] = rule.output_for(k).output;
    const InlinedRule inlined(builder_, rule, output_of_target, arguments, given, tracks_masks(id),
                              source_.takes_sides);

    for (int k = 0; k < targets.size; ++k) {
      if (output_of_target.data[k] == absent) continue;
      const int like = primal_.data[targets.data[k]];
      const Differential result = fitted(inlined.output(output_of_target.data[k]), like);
      builder_.require_same_shape<GradientRule>(result.id, like);
      accumulate(targets.data[k], all, result);
    }
  }

  /// For each result of the op at `id`, a mask that is 0 at the entries that nothing reads. A cotangent cannot tell
  /// that, as it may be 0 by chance. So ones are pulled back through the views and gathers of those results.
  constexpr List<int> usage(int id) {
    List<bool> is_part(program_.size);
    List<Differential> masks(program_.size);
    const auto read_whole = [&](int node) {
      if (is_part[node]) masks[node] = {ones(primal_[node])};
    };
    for (const int result : program_.results_of(id)) is_part[result] = true;
    for (int at = id + 1; at < program_.size; ++at) {
      if (!source_.active[at] || is_part[at]) continue;
      const bool rearranges = program_.nodes[at].op->category == Category::view || program_.role(at) == Role::gather;
      is_part[at] = rearranges && is_part[program_.input(at, 0)];
      for (int k = 0; k < program_.nodes[at].arity && !is_part[at]; ++k) read_whole(program_.input(at, k));
    }
    for (int k = 0; k < program_.output_count; ++k)
      if (source_.active[program_.outputs[k]]) read_whole(program_.outputs[k]);
    for (int at = program_.size - 1; at > id; --at)
      if (is_part[at] && source_.rule_index[at] != absent) pull_back(at, masks.data);

    List<int> all;
    for (const int result : program_.results_of(id))
      all.push(masks[result].id != absent ? masks[result].id : zeros(primal_[result]));
    return all;
  }

  /// Without a jvp rule, the tangents go backward through the vjp rule, which is linear in its cotangents.
  constexpr void push_through_vjp(int id, Differential* tangents) {
    const Rule& rule = source_.rule(id);
    const List<int> results = program_.results_of(id), inputs = program_.inputs_of(id);
    List<int> arguments;
    for (const int result : results) arguments.push(zeros(primal_[result]));
    append_primals(arguments, results);
    // Every tangent is asked for. One that does not exist is NaN, which does no harm unless it is read.
    if (program_.nodes[id].op->takes_usage)
      for (const int result : results) arguments.push(ones(primal_[result]));
    append_primals(arguments, inputs);

    Sweep transposed(builder_, *rule.transpose, arguments.data);
    transposed.tracks_all_masks_ = tracks_masks(id);
    List<Differential> seeds(rule.program.output_count);
    for (int k = 0; k < inputs.size; ++k) {
      const int output = rule.output_for(k).output;
      // A scalar operand of an elementwise op has the op's shape in its rule.
      if (output != absent && tangents[inputs[k]].id != absent)
        seeds[output] = fitted(tangents[inputs[k]], transposed.output(output));
    }
    const List<Differential> pushed = transposed.reverse(seeds, results.size);
    for (int k = 0; k < results.size; ++k) {
      if (pushed[k].id == absent) continue;
      Differential& tangent = tangents[results[k]];
      tangent = fitted(pushed[k], primal_[results[k]]);
      tangent.may_be_masked = tangent.may_be_masked || (rule.masks && !tracks_masks(id));
    }
  }

  Builder& builder_;
  const ActiveProgram& source_;
  Program program_;
  const int* arguments_;
  List<int> primal_;                     ///< by node of the Program: its value in the builder
  List<int> rule_arguments_, rule_ids_;  ///< scratch for inlining partials
  bool tracks_all_masks_ = false;
};

}  // namespace constgrad::detail
