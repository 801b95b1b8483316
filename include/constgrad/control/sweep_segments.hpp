// Outlining, for a Jacobian in lanes: a Program and its sweep are cut into segments, each of which one constant
// evaluation can scalarise. What passes between them waits in a frame. So the cost of compiling is linear in the size.
//
//   value, segment 0:   t1 = sin(x) * y                    sweep, segment 1:   dt1 = dt2 * 2 t1
//   value, segment 1:   t2 = t1 * t1                       sweep, segment 0:   dx = dt1 * y * cos(x)
#pragma once
#include <constgrad/autodiff/sweep.hpp>
#include <constgrad/passes/scalarisation.hpp>
#include <constgrad/plan/flat_code.hpp>

namespace constgrad::detail {

/// Whether the node is an integer that the simplifier will find, such as the start of `tail<3>()`.
constexpr bool is_constant_integer(const Program& program, int id, int depth = 4) {
  const Node& node = program.nodes[id];
  if (node.dtype != dtype_of<Index> || node.rank > 0) return false;
  if (node.op->role == Role::literal) return true;
  if (depth == 0 || (!is_arithmetic(node.op->role) && node.op->role != Role::extent_arithmetic)) return false;
  for (int k = 0; k < node.arity; ++k)
    if (!is_constant_integer(program, program.input(id, k), depth - 1)) return false;
  return true;
}

/// Of a view or an update.
constexpr bool has_constant_window(const Program& program, int id) {
  for (int k = first_view_parameter(program.nodes[id]); k < program.nodes[id].arity; ++k)
    if (program.role(program.input(id, k)) != Role::shape_of && !is_constant_integer(program, program.input(id, k)))
      return false;
  return true;
}

/// Whether scalarisation has a form for each node, and all that a derivative passes through has this dtype.
constexpr bool can_sweep_in_lanes(const ActiveProgram& source, DType dtype) {
  const Program& program = source.program;
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    const OpInfo& op = *node.op;
    if (op.role == Role::report || op.can_fail || is_half(node.dtype) || (source.active[id] && node.dtype != dtype))
      return false;
    if (node.dtype == dtype_of<NoValue>) continue;  // a check, a shape, or the factors of a matrix
    if ((op.category == Category::view || op.category == Category::update) && !has_constant_window(program, id))
      return false;
    if (node.rank > 0 && small_size(program, id) == 0) return false;
    const bool is_known = op.role == Role::sum || op.role == Role::matmul || op.role == Role::norm;
    if ((op.category == Category::opaque || op.category == Category::reduction) && !is_known &&
        !can_unroll(program, id))
      return false;
  }
  return true;
}

/// The segments of the first `results` outputs' sweep. In their Programs, an argument's position is a FramePlace.
class SweepSegments {
 public:
  constexpr SweepSegments(const ActiveProgram& source, Mode mode, int results)
      : source_(source),
        program_(source.program),
        is_reverse_(mode == Mode::reverse),
        last_active_use_(program_.size),
        is_result_(program_.size) {
    for (int k = 0; k < results; ++k) is_result_[program_.outputs[k]] = true;
    for (int id = 0; id < program_.size; ++id) {
      const Node& node = program_.nodes[id];
      for (int k = 0; source.active[id] && k < node.arity; ++k)
        last_active_use_.data[program_.links[node.first_input + k]] = id;
    }
  }

  /// Where each segment begins, and then the Program's size.
  static constexpr List<int> bounds(const Program& program) {
    List<int> found{0};
    for (int id = 0, work = 0; id < program.size; ++id) {
      if (!program.nodes[id].op->computes_values) continue;
      if (work > cost::most_segment_work) {
        found.push(id);
        work = 0;
      }
      work += scalar_work(program, id);
    }
    found.push(program.size);
    return found;
  }

  /// Whether the frame has a place for the node's derivative. Its segment ends at `last`.
  constexpr bool passes_derivative(int id, int last) const {
    return source_.active[id] &&
           (program_.role(id) == Role::argument || is_result_[id] || last_active_use_[id] >= last);
  }

  /// The nodes whose derivatives the sweep of a segment leaves in the frame.
  constexpr List<int> derivatives_written(int first, int last) const {
    if (is_reverse_) return active_inputs(first, last);
    List<int> found;
    for (int id = first; id < last; ++id)
      if (program_.role(id) != Role::argument && passes_derivative(id, last)) found.push(id);
    return found;
  }

  constexpr void record_sweep(Builder& builder, int first, int last) const {
    List<int> primal(program_.size, absent);
    List<Differential> derivatives(program_.size);
    const auto read_derivative = [&](int id) {
      const int stored = builder.argument_like(FramePlace{id, true}.position(), program_, id);
      const bool is_seed = is_reverse_ ? last_active_use_[id] < last : program_.role(id) == Role::argument;
      derivatives[id] =
          source_.tracks_masks[id] && !is_seed ? from_marked(builder, stored) : Differential{stored, true};
    };
    // A cotangent is in the frame once a seed or a later segment has put it there.
    const auto has_cotangent = [&](int id) { return is_result_[id] || last_active_use_[id] >= last; };
    for (int id = first; id < last; ++id) {
      if (!source_.active[id] || program_.role(id) == Role::argument) continue;
      read_operands(builder, program_, id, primal);
      read_value(builder, program_, id, primal);
      if (is_reverse_ && has_cotangent(id)) read_derivative(id);
    }
    for (const int id : active_inputs(first, last))
      if (!is_reverse_ || has_cotangent(id)) read_derivative(id);

    Sweep(builder, source_, primal).run_part(is_reverse_ ? Mode::reverse : Mode::forward, first, last, derivatives);
    // The frame has no places for masks, so those that a later segment needs go as marks.
    for (const int id : derivatives_written(first, last)) {
      const bool is_marked = source_.tracks_masks[id] && (is_reverse_ || last_active_use_[id] >= last);
      builder.outputs.push(
          (is_marked ? marked_like<MarkUnlessRelaxed> : or_zeros)(builder, derivatives[id], primal[id]));
    }
  }

  /// Computes the nodes of a segment. Its outputs are those that `is_kept` flags.
  static constexpr void record_values(Builder& builder, const Program& program, int first, int last,
                                      const bool* is_kept) {
    List<int> new_id(program.size, absent);
    for (int id = first; id < last; ++id) {
      if (program.role(id) == Role::argument) continue;
      if (is_recomputed(program, id)) {
        if (is_kept[id]) read_value(builder, program, id, new_id);
      } else {
        read_operands(builder, program, id, new_id);
        new_id[id] = builder.copy(program, id, new_id.data);
      }
      if (is_kept[id]) builder.outputs.push(new_id[id]);
    }
  }

  /// By node: whether a later segment of the values reads it.
  static constexpr List<bool> values_passed_on(const Program& program, const List<int>& bounds) {
    List<int> last_read(program.size);
    List<bool> is_passed(program.size);
    for (int id = program.size, segment = bounds.size - 2; id-- > 0;) {
      if (id < bounds.data[segment]) --segment;
      const bool is_copied = is_recomputed(program, id);
      is_passed.data[id] = !is_copied && last_read.data[id] >= bounds.data[segment + 1];
      const int read_at = is_copied ? last_read.data[id] : id;
      for (int k = 0; k < program.nodes[id].arity; ++k) {
        int& of_operand = last_read.data[program.links[program.nodes[id].first_input + k]];
        if (of_operand < read_at) of_operand = read_at;
      }
    }
    return is_passed;
  }

 private:
  /// Each segment makes its own constants and views, which cost nothing, and its own factors, which are unrolled.
  static constexpr bool is_recomputed(const Program& program, int id) {
    const OpInfo& op = *program.nodes[id].op;
    if (op.category == Category::elementwise)
      return program.nodes[id].dtype == dtype_of<Index> && is_constant_integer(program, id);
    return op.category == Category::view || op.results > 1 || (!op.computes_values && op.role != Role::argument);
  }

  static constexpr void read_operands(Builder& builder, const Program& program, int id, List<int>& new_id) {
    const Node& node = program.nodes[id];
    for (int k = 0; k < node.arity; ++k) read_value(builder, program, program.links[node.first_input + k], new_id);
    for (int axis = 0; axis < node.rank; ++axis) read_value(builder, program, program.extent(id, axis), new_id);
  }

  static constexpr void read_value(Builder& builder, const Program& program, int id, List<int>& new_id) {
    if (new_id.data[id] != absent) return;
    if (!is_recomputed(program, id)) {
      new_id[id] = builder.argument_like(FramePlace{id, false}.position(), program, id);
    } else if (program.role(id) == Role::result) {
      read_value(builder, program, program.input(id, 0), new_id);
    } else {
      const int parts = program.nodes[id].op->results > 1 ? program.nodes[id].op->results : 0;
      read_operands(builder, program, id, new_id);
      for (int part = id + 1; part <= id + parts; ++part)
        for (int axis = 0; axis < program.nodes[part].rank; ++axis)
          read_value(builder, program, program.extent(part, axis), new_id);
      for (int part = id; part <= id + parts; ++part) new_id[part] = builder.copy(program, part, new_id.data);
    }
  }

  /// The active nodes that a segment reads, and does not compute.
  constexpr List<int> active_inputs(int first, int last) const {
    List<bool> is_found(last);
    List<int> found;
    for (int id = first; id < last; ++id) {
      for (int k = 0; source_.active[id] && k < program_.nodes[id].arity; ++k) {
        const int x = program_.input(id, k);
        if (!source_.active[x] || is_found[x] || (x >= first && program_.role(x) != Role::argument)) continue;
        is_found[x] = true;
        found.push(x);
      }
    }
    return found;
  }

  const ActiveProgram& source_;
  Program program_;
  bool is_reverse_;
  List<int> last_active_use_;  ///< by node
  List<bool> is_result_;       ///< by node
};

}  // namespace constgrad::detail
