// Dependence analysis, for cache blocking and for Jacobians: an axis of samples, along which a Program computes each
// sample by itself, and then at most adds the samples up.
//
//   t0: [n, k] = matmul(x, w)         by sample
//   t1: [n, k] = tanh(t0)             by sample
//   t2: [d, k] = matmul(x^T, t1)      a sum over the samples
//   t3: [d, k] = t2 + w               afterwards
#pragma once
#include <constgrad/ir/in_place.hpp>
#include <constgrad/ir/views.hpp>
#include <constgrad/ops/gather.hpp>

namespace constgrad::detail {

/// By node: the extent that stands for all that the checks on the arguments' shapes make equal to it.
constexpr List<int> extent_classes(const Program& program) {
  List<int> root = consecutive(0, program.size);
  List<bool> is_early(program.size);
  for (int id = 0; id < program.size; ++id) {
    const Role role = program.role(id);
    is_early.data[id] =
        role == Role::extent || role == Role::literal ||
        (role == Role::extent_arithmetic && is_early[program.input(id, 0)] && is_early[program.input(id, 1)]);
    if (role != Role::match || !is_early[program.input(id, 0)] || !is_early[program.input(id, 1)]) continue;
    int kept = root[program.input(id, 0)], dropped = root[program.input(id, 1)];
    if (program.role(dropped) == Role::literal || (program.role(kept) != Role::literal && dropped < kept))
      std::swap(kept, dropped);
    for (int other = 0; other < id; ++other)
      if (root.data[other] == dropped) root.data[other] = kept;
  }
  return root;
}

class SeparableAxis {
 public:
  /// When a node is computed.
  enum Stage { before, by_sample, summed, scattered, afterwards };

  /// By node: whether to look at it, and if it is a batch that only stacks, how many sequences it has.
  struct Part {
    const bool* nodes;
    const int* sequences;
  };

  /// `count` is the extent of the axis, and stands for its class among `classes`. Its outputs must be totals.
  constexpr SeparableAxis(const Program& program, const List<int>& classes, int count)
      : SeparableAxis(program, classes, count, {List<bool>(program.size, true).data, List<int>(program.size).data}) {
    for (int k = 0; k < program.output_count; ++k)
      if (stage[program.outputs[k]] == by_sample) is_separable = false;
  }

  /// The nodes outside the part come `before`.
  constexpr SeparableAxis(const Program& program, const List<int>& classes, int count, Part part)
      : stage(program.size), axis(program.size, absent), program_(program), classes_(classes), count_(count) {
    const List<int> uses = use_counts(program);
    for (int id = 0; id < program.size && is_separable; ++id) {
      find_axis(id);
      if (part.nodes[id]) classify(id, uses, part.sequences[id]);
    }
  }

  constexpr bool is_in_block(int id) const { return stage[id] != before && stage[id] != afterwards; }
  constexpr bool is_count(int extent) const { return classes_[extent] == count_; }

  bool is_separable = true;
  List<Stage> stage;  ///< by node
  List<int> axis;     ///< by node: where it has the samples, or `absent`

 private:
  /// In place of an axis: the node has two of that length.
  static constexpr int ambiguous = -2;

  constexpr void find_axis(int id) {
    const Node& node = program_.nodes[id];
    for (int at = 0; at < node.rank && node.op->role != Role::shape_of; ++at)
      if (is_count(program_.extent(id, at))) axis.data[id] = axis.data[id] == absent ? at : ambiguous;
  }

  constexpr void classify(int id, const List<int>& uses, int sequences) {
    const Node& node = program_.nodes[id];
    bool reads_samples = false, reads_totals = false;
    for (int k = 0; k < node.arity; ++k) {
      const Stage of_operand = stage.data[program_.links[node.first_input + k]];
      reads_samples = reads_samples || of_operand == by_sample;
      reads_totals = reads_totals || of_operand > by_sample;
    }
    if (!reads_totals &&
        (sequences > 0 ? is_batch_of_samples(id, sequences) : axis.data[id] >= 0 && maps_samples(id))) {
      stage.data[id] = by_sample;
    } else if (!reads_samples) {
      stage.data[id] = reads_totals ? afterwards : before;
    } else if (axis[id] == absent && !reads_totals && sums_samples(id)) {
      stage[id] = summed;
    } else if (axis[id] == absent && scatters_samples(id, uses)) {
      stage[id] = scattered;
    } else {
      is_separable = false;
    }
  }

  constexpr int axis_of(int id, int k) const { return axis[program_.input(id, k)]; }
  constexpr int rank_of_operand(int id, int k) const { return program_.nodes[program_.input(id, k)].rank; }

  /// Whether operand k has the samples this many axes from its end, or else is broadcast along that axis.
  constexpr bool lines_up(int id, int k, int from_end) const {
    const int x = program_.input(id, k), at = program_.nodes[x].rank - from_end;
    if (axis[x] != absent) return axis[x] >= 0 && axis[x] == at;
    return at < 0 || program_.fixed_extent(x, at) == 1;
  }

  constexpr bool is_batch_of_samples(int id, int sequences) const {
    for (int k = 1; k < program_.nodes[id].arity; ++k)
      if (axis_of(id, k) != (k <= sequences ? 0 : absent)) return false;
    return axis[id] != ambiguous;
  }

  /// Whether each sample of the node comes from the same sample of its operands.
  constexpr bool maps_samples(int id) const {
    const Node& node = program_.nodes[id];
    const Role role = node.op->role;
    const int from_end = node.rank - axis[id];
    if (node.op->has_effect) return false;
    if (role == Role::result) return stage[program_.input(id, 0)] == by_sample;
    if (node.op->category == Category::elementwise || node.op->category == Category::reduction ||
        role == Role::broadcast || role == Role::norm || role == Role::uninitialised) {
      for (int k = 0; k < node.arity; ++k)
        if (program_.role(program_.input(id, k)) != Role::shape_of && !lines_up(id, k, from_end)) return false;
      return true;
    }
    if (role == Role::reshape) return reshape_keeps_samples(id);
    if (role == Role::matmul) return product_keeps_samples(id, from_end);
    if (role == Role::gather) return gather_keeps_samples(id);
    if (node.op->category == Category::view) return window_keeps_samples(id, id);
    return node.op->category == Category::update && axis_of(id, 0) == axis[id] &&
           window_keeps_samples(id, program_.input(id, 1));
  }

  /// The classes of the extents from `first` up to `last`, apart from those that are 1.
  constexpr List<int> long_extents(int id, int first, int last) const {
    List<int> found;
    for (int at = first; at < last; ++at)
      if (program_.fixed_extent(id, at) != 1) found.push(classes_[program_.extent(id, at)]);
    return found;
  }

  /// If the axes on one side of the samples stay as they are, then those on the other hold the same entries.
  constexpr bool reshape_keeps_samples(int id) const {
    const int x = program_.input(id, 0);
    if (axis[x] < 0) return false;
    const auto equal = [](const List<int>& a, const List<int>& b) {
      return std::equal(a.begin(), a.end(), b.begin(), b.end());
    };
    return equal(long_extents(id, 0, axis[id]), long_extents(x, 0, axis[x])) ||
           equal(long_extents(id, axis[id], program_.nodes[id].rank), long_extents(x, axis[x], program_.nodes[x].rank));
  }

  /// The axis of a product's operand k that the result keeps. The other of its last two is summed over.
  constexpr int kept_axis(int id, int k) const {
    const bool keeps_rows = (k == 0) == (program_.nodes[id].op->attributes[k] == 0);
    return rank_of_operand(id, k) - (keeps_rows ? 2 : 1);
  }

  constexpr bool product_keeps_samples(int id, int from_end) const {
    if (from_end > 2) return lines_up(id, 0, from_end) && lines_up(id, 1, from_end);
    const int k = from_end == 2 ? 0 : 1;
    return axis_of(id, k) == kept_axis(id, k) && axis_of(id, 1 - k) == absent;
  }

  constexpr bool gather_keeps_samples(int id) const {
    if (axis_of(id, 0) == absent) return axis_of(id, 1) >= 0;
    return axis_of(id, 0) >= 0 && axis_of(id, 0) != program_.nodes[id].op->attributes[0] && axis_of(id, 1) == absent;
  }

  /// Runs the rule of a view or an update on an operand whose only stride is along the samples. The window, which is
  /// shaped like the node `like`, must start at the first of them, and step through them along its own such axis.
  constexpr bool window_keeps_samples(int id, int like) const {
    const Node& node = program_.nodes[id];
    const int rank = rank_of_operand(id, 0), window_rank = program_.nodes[like].rank;
    if (axis_of(id, 0) < 0 || axis[like] < 0) return false;
    constexpr IndexExpr any_extent{2}, any_start{1};
    ConstantExprs starts;
    for (int k = first_view_parameter(node); k < node.arity; ++k) {
      const int start = program_.input(id, k);
      const bool is_zero = program_.role(start) == Role::literal && program_.nodes[start].value() == 0;
      if (program_.role(start) != Role::shape_of) starts.push(is_zero ? IndexExpr{0} : any_start);
    }
    IndexExprPool pool;
    StridedLayout operand{{}, ConstantExprs(rank, any_extent), ConstantExprs(rank)};
    StridedLayout window{{}, ConstantExprs(window_rank, any_extent), ConstantExprs(window_rank)};
    operand.strides[axis_of(id, 0)] = {1};
    if (!apply_view_rule(node, {pool, operand, window, starts})) return false;
    for (int at = 0; at < window_rank; ++at)
      if (!window.strides[at].is(at == axis[like] ? 1 : 0)) return false;
    return window.offset.is(0);
  }

  /// Of a node that has no axis of samples: whether it is the sum of its values on each block.
  constexpr bool sums_samples(int id) const {
    const bool is_sum = program_.role(id) == Role::sum;
    if (!is_sum && program_.role(id) != Role::matmul) return false;
    const auto is_summed_axis = [&](int from_end) {
      const int at = program_.nodes[id].rank - from_end;
      return at < 0 || program_.fixed_extent(id, at) == 1;
    };
    const int from_end = rank_of_operand(id, 0) - axis_of(id, 0);
    if (is_sum) return is_summed_axis(from_end);
    if (axis_of(id, 0) < 0 || axis_of(id, 1) < 0) return false;
    const int other_from_end = rank_of_operand(id, 1) - axis_of(id, 1);
    if (from_end > 2 || other_from_end > 2) return from_end == other_from_end && is_summed_axis(from_end);
    return axis_of(id, 0) != kept_axis(id, 0) && axis_of(id, 1) != kept_axis(id, 1);
  }

  /// Its base may be another such scatter, if nothing else reads that.
  constexpr bool scatters_samples(int id, const List<int>& uses) const {
    if (!is_op<op::ScatterAdd>(*program_.nodes[id].op) || axis_of(id, 1) < 0 || axis_of(id, 2) < 0) return false;
    const int base = program_.input(id, 0);
    return (stage[base] == before || (stage[base] == scattered && uses[base] == 1)) &&
           stage[program_.input(id, 1)] <= by_sample && stage[program_.input(id, 2)] <= by_sample;
  }

  Program program_;
  List<int> classes_;
  int count_;
};

}  // namespace constgrad::detail
