// Which work in a loop's body is the same at every step, and worth doing only once.
#pragma once
#include <algorithm>
#include <constgrad/ir/in_place.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

/// What leaves a loop.
enum class Hoist {
  costly,    ///< into a prelude, which runs only if the loop does
  untraced,  ///< the untraced ops, whatever they depend on, from a loop whose body is known to be safe to run
};

/// A body whose first `changing` arguments differ between its steps, as its prelude and its rest.
class InvariantSplit {
 public:
  constexpr InvariantSplit(const Program& body, int changing, Hoist what = Hoist::costly)
      : body_(body), changing_(changing), what_(what), facts_(body.size), in_rest_(body.size) {
    for (int id = 0; id < body.size; ++id) classify(id);
    find_hoisted();
  }

  /// From (the hoisted values, the constants, the extents of the other arguments) to the hoisted values.
  constexpr void make_prelude(Builder& builder) const {
    int position = 0;
    for (const int id : hoisted) builder.argument_like(position++, body_, id);
    List<int> arguments(body_.argument_count(), absent), new_id(body_.size, absent);
    for (int k = changing_; k < arguments.size; ++k)
      arguments[k] = builder.argument_like(position++, body_, body_.argument(k));
    for (const int id : outer_extents()) new_id[id] = builder.argument(position++, dtype_of<Index>);

    List<bool> live(body_.size);
    for (const int id : hoisted) live[id] = true;
    for (int id = 0; id < body_.size; ++id)
      live[id] = live[id] || (body_.nodes[id].op->category == Category::check && !facts_[id].changes);
    body_.mark_live(live.data, Effects::ignore);
    for (int id = 0; id < body_.size; ++id)
      if (live[id] && new_id[id] == absent) new_id[id] = builder.inline_node(body_, id, new_id.data, arguments.data);
    for (const int id : hoisted) builder.outputs.push(new_id[id]);
  }

  /// The body, with the hoisted values as its last arguments. Each keeps its extents, so that loops fuse as they did.
  constexpr void make_rest(Builder& builder) const {
    List<int> new_id(body_.size, absent);
    for (int id = 0, position = body_.argument_count(); id < body_.size; ++id) {
      if (!in_rest_[id]) continue;
      new_id[id] = facts_[id].moves ? builder.add(op_info<Argument>, computed(body_.nodes[id].dtype), {},
                                                  body_.mapped_extents(id, new_id.data), position++)
                                    : builder.copy(body_, id, new_id.data);
    }
    copy_outputs(body_, builder, new_id);
  }

  /// Records the prelude of a loop of `count` steps on these operands, and returns the hoisted values.
  constexpr List<int> record_prelude(Builder& builder, const OpInfo* prelude, int count, int carries,
                                     const List<int>& operands) const {
    const int once = builder.extent_arithmetic(ExtentArithmetic::min, count, builder.index(1));
    const List<int> new_id = record_extents(builder, carries, operands);
    List<int> all{once};
    List<DType> dtypes;
    List<List<int>> extents;
    for (const int id : hoisted) {
      List<int> shape = body_.mapped_extents(id, new_id.data);
      // Without a step, nothing has checked these.
      for (int axis = 0; axis < shape.size; ++axis)
        if (body_.fixed_extent(id, axis) < 0)
          shape[axis] = builder.extent_arithmetic(ExtentArithmetic::mul, shape[axis], once);
      dtypes.push(body_.nodes[id].dtype);
      extents.push(shape);
      all.push(builder.filled(0, body_.nodes[id].dtype, shape));
    }
    all.append(operands.slice(changing_, operands.size));
    for (const int id : outer_extents()) all.push(new_id[id]);
    return consecutive(builder.add_results(prelude, all, dtypes.data, extents), hoisted.size);
  }

  /// Records the hoisted values with no prelude around them, for a loop with no sequences.
  constexpr List<int> record_in_line(Builder& builder, const List<int>& operands) const {
    List<bool> live(body_.size);
    for (const int id : hoisted) live[id] = true;
    body_.mark_live(live.data, Effects::ignore);
    const List<int> new_id = builder.inline_nodes(body_, operands.data, live);
    List<int> values = hoisted;
    for (int& id : values) id = new_id[id];
    return values;
  }

  List<int> hoisted;  ///< the nodes that move, and that the rest reads

 private:
  struct Facts {
    bool changes = false;       ///< between steps, or it must run at each
    bool is_given = false;      ///< it depends on an argument's entries. What does not is better folded
    bool reads_arrays = false;  ///< it is no mere formula in scalar arguments and extents
    bool moves = false;
  };

  constexpr void classify(int id) {
    const Node& node = body_.nodes[id];
    const OpInfo& op = *node.op;
    Facts& own = facts_.data[id];
    own.is_given = op.role == Role::argument;
    const bool is_pinned = what_ == Hoist::costly && (op.runs_bodies || op.is_untraced || op.role == Role::report);
    own.changes = (own.is_given && node.position() < changing_) || is_pinned;
    own.reads_arrays = op.works_on_arrays;
    bool follows_moved = false, is_widened = false;
    for (int k = 0; k < node.arity; ++k) {
      const int x = body_.links[node.first_input + k];
      const Facts& operand = facts_.data[x];
      own.changes = own.changes || operand.changes;
      own.is_given = own.is_given || (operand.is_given && body_.nodes[x].op->role != Role::shape_of);
      own.reads_arrays = own.reads_arrays || operand.reads_arrays;
      follows_moved = follows_moved || operand.moves;
      is_widened = is_widened || body_.nodes[x].op->role == Role::broadcast;
    }
    if (own.changes || (!own.is_given && what_ == Hoist::costly)) return;
    if (op.role == Role::result) {
      own.moves = follows_moved;
    } else if (what_ == Hoist::untraced) {
      own.moves = op.is_untraced;
    } else if (op.role == Role::custom_gradient) {  // by now it only passes its value on
      own.moves = follows_moved && can_pass_results(id);
    } else {
      const bool is_free = op.category == Category::elementwise && follows_moved && !is_widened;
      own.moves = (is_free || is_costly(id)) && can_pass_results(id);
    }
  }

  /// Whether it takes longer than reading its result would. The compiler itself hoists arithmetic on scalars.
  constexpr bool is_costly(int id) const {
    const OpInfo& op = *body_.nodes[id].op;
    switch (op.category) {
      case Category::opaque: return op.role != Role::from_elements;
      case Category::reduction: return is_large(body_, body_.input(id, 0));
      case Category::elementwise:
        return op.floating && (op.role == Role::none || op.role == Role::pow || is_large(body_, id));
      default: return false;
    }
  }

  /// A half would cross a body's edge as a float, and an extent must be known before the prelude runs.
  constexpr bool can_pass_results(int id) const {
    for (const int result : body_.results_of(id)) {
      const Node& node = body_.nodes[result];
      if (!is_floating(node.dtype) || computed(node.dtype) != node.dtype) return false;
      for (int axis = 0; axis < node.rank; ++axis) {
        const Facts& extent = facts_[body_.extent(result, axis)];
        if (extent.changes || extent.reads_arrays) return false;
      }
    }
    return true;
  }

  /// Liveness that stops at what moves.
  constexpr void find_hoisted() {
    for (int k = 0; k < body_.output_count; ++k) in_rest_[body_.outputs[k]] = true;
    for (int id = body_.size; id-- > 0;) {
      const Node& node = body_.nodes[id];
      in_rest_.data[id] = in_rest_.data[id] || node.op->has_effect || node.op->role == Role::argument;
      if (!in_rest_.data[id]) continue;
      need_extents(id);
      if (facts_.data[id].moves) {
        hoisted.push(id);
        continue;
      }
      for (int k = 0; k < node.arity; ++k) in_rest_.data[body_.links[node.first_input + k]] = true;
      for (int k = 0; node.op->results > 1 && k < node.op->results; ++k) {
        in_rest_[body_.result(id, k)] = true;
        need_extents(body_.result(id, k));
      }
    }
    std::reverse(hoisted.begin(), hoisted.end());
  }

  constexpr void need_extents(int id) {
    for (int axis = 0; axis < body_.nodes[id].rank; ++axis) in_rest_.data[body_.extent(id, axis)] = true;
  }

  /// The extents of the arguments that change. They themselves do not.
  constexpr List<int> outer_extents() const {
    List<int> ids;
    for (int id = 0; id < body_.size; ++id)
      if (body_.role(id) == Role::extent && body_.nodes[id].extent_argument() < changing_) ids.push(id);
    return ids;
  }

  /// Those, and the extents of the hoisted values, outside the loop. Returns where each node is there.
  constexpr List<int> record_extents(Builder& builder, int carries, const List<int>& operands) const {
    List<bool> live(body_.size);
    for (const int id : hoisted)
      for (int axis = 0; axis < body_.nodes[id].rank; ++axis) live[body_.extent(id, axis)] = true;
    body_.mark_live(live.data, Effects::ignore);
    List<int> new_id(body_.size, absent);
    for (const int id : outer_extents()) {
      const Node& node = body_.nodes[id];
      const int step_axes = node.extent_argument() < carries ? 0 : 1;
      new_id[id] = builder.extent(operands[node.extent_argument()], step_axes + node.extent_axis());
    }
    for (int id = 0; id < body_.size; ++id)
      if (live[id] && new_id[id] == absent) new_id[id] = builder.inline_node(body_, id, new_id.data, operands.data);
    return new_id;
  }

  Program body_;
  int changing_;
  Hoist what_;
  List<Facts> facts_;   ///< by node
  List<bool> in_rest_;  ///< by node
};

}  // namespace constgrad::detail
