// Inlines a vjp or a jvp rule, so that the masks of its differentials survive it. The rule's author knows nothing of
// masks: each node that depends on a differential gets its guard and its mask from the sort of op that it is.
#pragma once
#include <constgrad/autodiff/differential.hpp>
#include <constgrad/autodiff/rule.hpp>

namespace constgrad::detail {

class InlinedRule {
 public:
  /// Inlines what these `outputs` need. The rule's first arguments are the nodes of the `given` differentials.
  constexpr InlinedRule(Builder& builder, const Rule& rule, const List<int>& outputs, const List<int>& arguments,
                        const List<Differential>& given, bool tracks_masks, bool takes_sides)
      : builder_(builder),
        body_(rule.program),
        new_id_(body_.size),
        masks_(body_.size, absent),
        is_differential_(body_.size),
        tracks_masks_(tracks_masks) {
    for (const Differential& each : given) is_guarded_ = is_guarded_ || each.may_be_masked;
    may_be_masked_ = is_guarded_ || rule.masks;
    const bool follows_differentials = tracks_masks ? may_be_masked_ : is_guarded_;

    const List<bool> live = needed_for(rule, outputs);
    for (int at = 0; at < body_.size; ++at) {
      if (!live.data[at]) continue;
      const Node& node = body_.nodes[at];
      if (follows_differentials) follow(at, given);
      if (is_differential_.data[at] && node.op->role != Role::argument) {
        at = copy_differential(at);
      } else if (node.op->role == Role::kink_slope) {
        new_id_.data[at] = new_id_.data[body_.input(at, takes_sides ? 1 : 0)];
      } else if (node.op->role == Role::mask_of || node.op->role == Role::with_mask) {
        new_id_.data[at] = stand_in(at);
      } else {
        new_id_.data[at] = builder.inline_node(body_, at, new_id_.data, arguments.data);
      }
    }
  }

  constexpr Differential output(int k) const {
    const int at = body_.outputs[k];
    if (!tracks_masks_) return {new_id_[at], may_be_masked_};
    if (masks_[at] != absent) return with_mask(builder_, new_id_[at], masks_[at]);
    return {new_id_[at]};
  }

 private:
  constexpr List<bool> needed_for(const Rule& rule, const List<int>& outputs) const {
    List<bool> live(body_.size);
    for (const int each : outputs) {
      if (each == absent) continue;
      const bool* const needed = rule.needed_by(each);
      for (int at = 0; at < body_.size; ++at) live.data[at] = live.data[at] || needed[at];
    }
    return live;
  }

  /// Finds whether the node depends on a differential.
  constexpr void follow(int at, const List<Differential>& given) {
    const Node& node = body_.nodes[at];
    bool& depends = is_differential_.data[at];
    if (node.op->role == Role::argument && node.position() < given.size) {
      depends = true;
      const Differential& source = given[node.position()];
      if (tracks_masks_) masks_[at] = source.id == absent ? builder_.literal(0, node.dtype) : mask_of(builder_, source);
    }
    const bool has_entries = node.op->results > 1 || is_floating(node.dtype);
    for (int k = 0; has_entries && node.op->role != Role::mask_of && k < node.arity; ++k)
      depends = depends || is_differential_.data[body_.links[node.first_input + k]];
  }

  /// For MaskOf or WithMask.
  constexpr int stand_in(int at) {
    const int x = body_.input(at, 0);
    if (body_.role(at) == Role::with_mask) return new_id_[x];
    return mask_like(builder_, {new_id_[x], is_differential_[x], masks_[x]}, new_id_[x]);
  }

  /// Returns the last node that it has copied, as an op's results must follow it at once.
  constexpr int copy_differential(int at) {
    const Node& node = body_.nodes[at];
    const int last = node.op->results > 1 ? at + node.op->results : at;
    if (node.op->role == Role::with_mask) {
      new_id_[at] = stand_in(at);
    } else {
      new_id_[at] = node.arity == 2 ? guarded_copy(at) : builder_.copy(body_, at, new_id_.data);
    }
    for (int part = at + 1; part <= last; ++part) {
      new_id_[part] = builder_.copy(body_, part, new_id_.data);
      is_differential_[part] = is_floating(body_.nodes[part].dtype);
    }
    if (!tracks_masks_) return last;

    if (node.op->category == Category::elementwise) {
      masks_[at] = elementwise_mask(at);
    } else if (node.op->moves_entries) {
      move_masks(at, last);
    } else {
      for (int part = last == at ? at : at + 1; part <= last; ++part)
        if (is_differential_[part]) masks_[part] = mask_of_operands(at, body_.nodes[part].dtype);
    }
    return last;
  }

  /// Copies a binary node, so that the masked zeros of its one differential survive it.
  constexpr int guarded_copy(int at) {
    const int a = body_.input(at, 0), b = body_.input(at, 1);
    const bool is_first = is_differential_[a];
    const Role role = is_first != is_differential_[b] ? body_.role(at) : Role::none;
    const int differential = new_id_[is_first ? a : b], other = new_id_[is_first ? b : a];
    const int mask = masks_[is_first ? a : b];
    const bool is_guarded = tracks_masks_ ? role != Role::none && !masks_nothing(builder_, mask) : true;

    if (role == Role::mul || (role == Role::mul_no_nan && !is_first)) {
      if (!tracks_masks_) return builder_.emit<op::MulNoNan>(other, differential);
      return is_guarded ? builder_.emit<MulMasked>(other, differential, mask)
                        : builder_.emit<op::Mul>(other, differential);
    }
    if (role == Role::mul_no_nan && is_guarded) return builder_.emit<MulEitherZero>(differential, other);
    if (role != Role::div || !is_first || !is_guarded) return builder_.copy(body_, at, new_id_.data);
    const int guarded = builder_.emit<DivGuarded>(differential, other);
    if (!tracks_masks_) return guarded;
    int operands[] = {mask, builder_.literal(0, builder_.dtype(mask))};
    const int is_masked = builder_.elementwise(op_info<op::Equal>, dtype_of<bool>, operands, 2);
    return builder_.emit<op::Where>(is_masked, guarded, builder_.emit<op::Div>(differential, other));
  }

  constexpr int elementwise_mask(int at) {
    const Node& node = body_.nodes[at];
    const auto operand = [&](int k) { return body_.input(at, k); };
    // What a rule chooses in place of a differential is zero, unless it reports that there is no derivative.
    const auto of_choice = [&](int k) {
      if (is_differential_[operand(k)]) return masks_[operand(k)];
      return builder_.literal(builder_.is(new_id_[operand(k)], 0) ? 0 : 1, node.dtype);
    };
    if (node.op->role == Role::with_mask) return new_id_[operand(1)];
    if (node.op->role == Role::kink_product) return masks_[operand(0)];
    if (node.op->role == Role::where) return builder_.emit<op::Where>(new_id_[operand(0)], of_choice(1), of_choice(2));
    if (node.op->role == Role::mul_no_nan && !is_differential_[operand(1)])
      return mask_by(builder_, new_id_[operand(1)], masks_[operand(0)]);
    return mask_of_operands(at, node.dtype);
  }

  /// Entry by entry for an elementwise op. Any other op mixes the entries, so it keeps only a mask of them all.
  constexpr int mask_of_operands(int at, DType dtype) {
    int total = builder_.literal(0, dtype);
    for (const int operand : body_.inputs_of(at)) {
      if (!is_differential_[operand]) continue;
      int mask = masks_[operand];
      if (body_.nodes[at].op->category != Category::elementwise) mask = builder_.with_shape<op::Sum>(mask, {});
      total = mask_of_sum(builder_, total, builder_.convert(mask, dtype));
    }
    return total;
  }

  /// The same op, on the masks. The zeros that it fills in are masked.
  constexpr void move_masks(int at, int last) {
    const Node& node = body_.nodes[at];
    const int first = body_.input(at, 0);
    const bool only_picks = node.op->category == Category::view || node.op->role == Role::sum ||
                            node.op->role == Role::gather || (node.arity == 1 && !node.op->masks);
    if (only_picks && is_differential_[first] && builder_.rank(masks_[first]) == 0) {
      masks_[at] = masks_[first];
      return;
    }
    List<int> operands;
    for (const int x : body_.inputs_of(at))
      operands.push(is_differential_[x] ? spread_like(builder_, masks_[x], new_id_[x]) : new_id_[x]);
    masks_[at] = builder_.rebuild(node, operands, builder_.extents(new_id_[at]));
    for (int part = at + 1; part <= last; ++part) {
      List<int> whole{masks_[at]};
      masks_[part] = builder_.rebuild(body_.nodes[part], whole, builder_.extents(new_id_[part]));
    }
  }

  Builder& builder_;
  Program body_;
  List<int> new_id_, masks_;  ///< by node of the rule
  List<bool> is_differential_;
  bool tracks_masks_;
  bool is_guarded_ = false, may_be_masked_ = false;  ///< of what the rule is given, and of what it returns
};

}  // namespace constgrad::detail
