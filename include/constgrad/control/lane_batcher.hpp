// The batching rules that need a block of at least one element: those for checks and indices that vary, and for the
// ops that look across the lanes. The ops with a body have theirs in control/lane_rules.hpp.
#pragma once
#include <constgrad/ops/extrema.hpp>
#include <constgrad/ops/gather.hpp>
#include <constgrad/ops/internal/lanes.hpp>
#include <constgrad/passes/batcher.hpp>

namespace constgrad::detail {

/// With the lanes, no value has a higher rank than this.
inline constexpr int highest_lane_rank = 6;

/// x with its first two axes exchanged.
constexpr int swapped_axes(Builder& builder, int x) {
  const OpInfo* const swaps[] = {op_info<op::Transpose, 1, 0>, op_info<op::Transpose, 1, 0, 2>,
                                 op_info<op::Transpose, 1, 0, 2, 3>, op_info<op::Transpose, 1, 0, 2, 3, 4>,
                                 op_info<op::Transpose, 1, 0, 2, 3, 4, 5>};
  const OpInfo* const swap = swaps[builder.rank(x) - 2];
  if (same(builder.nodes[x].op, swap) && builder.nodes[x].batch_axes() == 0) return builder.input(x, 0);
  List<int> extents = builder.extents(x);
  std::swap(extents[0], extents[1]);
  return builder.add(swap, builder.dtype(x), {x}, extents);
}

/// By node: whether it is large, and only ever added up over the lanes. The lanes then share one such *total*, as a
/// table's gradient or that of a layer's weights. `summed` is by output.
constexpr List<bool> find_totals(const Program& program, const List<bool>& summed, const bool* varies) {
  const List<int> uses = use_counts(program);
  List<int> summing_uses(program.size);
  List<bool> is_total(program.size);
  for (int k = 0; k < program.output_count; ++k) summing_uses[program.outputs[k]] += summed[k] ? 1 : 0;
  for (int id = program.size; id-- > 0;) {
    const Node& node = program.nodes[id];
    if (node.rank == 0 || !varies[id] || summing_uses[id] != uses[id] || !is_large(program, id)) continue;
    const Use updated = updated_use(program, id);
    if (node.op->role == Role::argument) {
      is_total[id] = true;
    } else if (node.op->role == Role::add) {
      is_total[id] = program.nodes[program.input(id, 0)].rank == program.nodes[program.input(id, 1)].rank;
      for (int k = 0; is_total[id] && k < 2; ++k) ++summing_uses[program.input(id, k)];
    } else if (updated.user != absent) {
      const OpInfo& op = *program.nodes[updated.user].op;
      const bool is_loop = is_counted_loop(op.role);
      is_total[id] =
          op.role == Role::add_to_slice || is_op<op::ScatterAdd>(op) || (is_loop && only_adds(program, id, updated));
      if (is_total[id]) ++summing_uses[program.input(updated.user, updated.k)];
    }
  }
  return is_total;
}

/// What the type of an op with a body says of its batched form.
struct LaneOp {
  /// From the length and the operands, which are batched if they vary, and summed if they are totals.
  List<int> (*record)(Builder& builder, int length, const List<int>& operands) = nullptr;
  const bool* varying_operands = nullptr;
};

/// The batched form of an op on whole values, and the positions of the operands that it takes.
struct LaneKernel {
  const OpInfo* op = nullptr;
  List<int> operands;
};

class LaneBatcher : Batcher {
 public:
  /// `varies` and `is_total` are by node. An argument that is a total arrives as its sum.
  constexpr LaneBatcher(Builder& to, const Program& body, int length, const List<bool>& is_sequence,
                        const List<bool>& varies, const List<bool>& is_total)
      : Batcher(to, body, length, is_sequence, varies), is_total_(is_total) {}

  /// But for the ops with a body.
  constexpr bool is_possible() const {
    for (int id = 0; id < body_.size; ++id) {
      const Node& node = body_.nodes[id];
      if (node.op->role == Role::report || (batched_[id] && node.rank >= highest_lane_rank)) return false;
      if (node.op->role == Role::shape_of) continue;
      for (int axis = 0; axis < node.rank; ++axis)
        if (batched_[body_.extent(id, axis)]) return false;
      if (batched_[id] && !has_batched_form(id) && !has_lane_form(id) && !needs_kernel(id)) return false;
    }
    return true;
  }

  using Batcher::sums_stored_matrices;

  /// The ops that need a LaneKernel.
  constexpr List<int> kernel_nodes() const {
    List<int> ids;
    for (int id = 0; id < body_.size; ++id)
      if (needs_kernel(id)) ids.push(id);
    return ids;
  }

  /// `ops` has an entry for each op with a body, in order, and `kernels` one for each of the `kernel_nodes`.
  constexpr void run(const int* arguments, const LaneOp* ops, const LaneKernel* kernels) {
    const GradientScope scope(to_, false);
    for (int id = 0; id < body_.size; ++id) {
      const Node& node = body_.nodes[id];
      to_.in_gradient = node.in_gradient;
      const LaneOp* const op = node.op->runs_bodies ? ops++ : nullptr;
      if (node.op->runs_bodies && batched_[id]) {
        with_body(id, *op);
        id += node.op->results > 1 ? node.op->results : 0;
      } else if (needs_kernel(id)) {
        add_kernel(id, *kernels++);
        id += node.op->results > 1 ? node.op->results : 0;
      } else if (is_total_[id]) {
        sum_[id] = node.op->role == Role::argument ? arguments[node.position()] : total(id);
      } else if (node.op->role == Role::largest_lane) {
        new_id_[id] = largest(body_.input(id, 0));
      } else if (batched_[id] && !has_batched_form(id)) {
        new_id_[id] = lane_node(id);
      } else {
        visit(id, arguments);
      }
    }
  }

  constexpr int summed_output(int k) {
    const GradientScope scope(to_, body_.nodes[body_.outputs[k]].in_gradient);
    return sum_over_batch(body_.outputs[k]);
  }
  constexpr int output(int k, bool as_batch) {
    return as_batch ? with_batch_axis(body_.outputs[k]) : new_id_[body_.outputs[k]];
  }

 private:
  // Clang needs this before the members that call it.
  template <class O> static constexpr const OpInfo* on_axis(Index axis) {
    return [axis]<int... Axis>(Ints<Axis...>) {
      const OpInfo* const infos[] = {op_info<O, Axis>...};
      return infos[axis];
    }(Count<highest_lane_rank>{});
  }

  constexpr bool operand_varies(int id, int k) const { return batched_[body_.input(id, k)]; }

  /// Whether the node is a slice, or an update of one, with a start on each axis.
  constexpr bool has_starts(int id) const {
    const Node& node = body_.nodes[id];
    const bool is_window = is_op<op::Slice>(*node.op) || node.op->category == Category::update;
    return is_window && node.batch_axes() == 0 && node.arity == 2 + rank(body_.input(id, 0));
  }

  constexpr bool has_lane_form(int id) const {
    const Node& node = body_.nodes[id];
    const OpInfo& op = *node.op;
    if (op.runs_bodies || op.role == Role::live_lane || has_starts(id)) return true;
    if (op.role == Role::result) return true;
    if (op.category == Category::check)
      return op.role != Role::match && !operand_varies(id, 1) && !operand_varies(id, 2);
    if (op.role == Role::search) return !operand_varies(id, 0);
    if (op.role != Role::gather && !is_op<op::ScatterAdd>(op)) return false;
    const bool shares_whole = op.role == Role::gather ? !operand_varies(id, 0) : is_total_[id];
    return !operand_varies(id, 1) || (shares_whole && op.attributes[0] <= 1);
  }

  /// The last resort, for a kernel that takes any strides. Work on a large matrix would gain nothing from the lanes
  /// around it.
  constexpr bool needs_kernel(int id) const {
    const OpInfo& op = *body_.nodes[id].op;
    if (!batched_[id] || op.category != Category::opaque || op.needs != Needs::anything || op.has_effect ||
        op.role == Role::untraced || has_batched_form(id) || has_lane_form(id))
      return false;
    for (const int result : body_.results_of(id))
      if (is_total_[result] || is_large_matrix(result)) return false;
    return !op.floating || !is_large(body_, body_.input(id, 0));
  }

  constexpr void add_kernel(int id, const LaneKernel& kernel) {
    List<int> operands;
    for (const int k : kernel.operands) {
      const int x = body_.input(id, k);
      operands.push(body_.role(x) == Role::shape_of ? new_id_[x] : with_batch_axis(x));
    }
    List<DType> dtypes;
    List<List<int>> extents;
    for (const int result : body_.results_of(id)) {
      dtypes.push(body_.nodes[result].dtype);
      extents.push(batched_shape(result));
    }
    const int first = to_.add_results(kernel.op, operands, dtypes.data, extents);
    for (int k = 0; k < dtypes.size; ++k) new_id_[body_.result(id, k)] = first + k;
  }

  constexpr void with_body(int id, const LaneOp& op) {
    List<int> operands = body_.inputs_of(id);
    List<bool> starts_total(operands.size);
    for (const int result : body_.results_of(id))
      if (is_total_[result]) starts_total[updated_use(body_, result).k] = true;
    for (int k = 0; k < operands.size; ++k) {
      const int x = operands[k];
      operands[k] = starts_total[k] ? sum_over_batch(x) : op.varying_operands[k] ? with_batch_axis(x) : new_id_[x];
    }
    const List<int> results = op.record(to_, count_, operands);
    for (int k = 0; k < results.size; ++k) {
      const int result = body_.result(id, k);
      (is_total_[result] ? sum_ : new_id_)[result] = results[k];
    }
  }

  constexpr int lane_node(int id) {
    const Node& node = body_.nodes[id];
    const int x = body_.input(id, 0);
    if (node.op->role == Role::shape_of) return to_.shape_node({});  // of a check's message
    if (node.op->category == Category::check) return check_extremes(id);
    if (node.op->role == Role::live_lane) return from_live_lane(x, body_.input(id, 1));
    if (node.op->category == Category::view) return read_windows(id);
    if (node.op->category == Category::update) return write_windows(id, with_batch_axis(x), !node.op->overwrites);
    if (node.op->role == Role::search)
      return to_.add(node.op, node.dtype, {new_id_[x], new_id_[body_.input(id, 1)]}, batched_shape(id));
    if (operand_varies(id, 1)) return gather_shared(id);

    List<int> operands{with_batch_axis(x), new_id_[body_.input(id, 1)]};
    const Index axis = node.op->attributes[0] + 1;
    if (node.op->role == Role::gather)
      return to_.add(on_axis<op::Gather>(axis), node.dtype, operands, batched_shape(id));
    operands.push(with_batch_axis(body_.input(id, 2)));
    return to_.add(on_axis<op::ScatterAdd>(axis), node.dtype, operands, batched_shape(id));
  }

  /// The sum of a total over the lanes, from that of the total before it.
  constexpr int total(int id) {
    const Node& node = body_.nodes[id];
    const int base = sum_over_batch(body_.input(id, 0));
    if (node.op->role == Role::add) return to_.emit<op::Add>(base, sum_over_batch(body_.input(id, 1)));
    const bool is_scatter = node.op->category != Category::update;
    if (!is_scatter && !has_batched_form(id)) return write_windows(id, base, true);

    List<int> operands = body_.inputs_of(id);
    const int part = operands[is_scatter ? 2 : 1];
    for (int& operand : operands) operand = new_id_[operand];
    operands[0] = base;
    if (is_scatter && operand_varies(id, 1)) {
      operands[2] = node.op->attributes[0] == 0 ? with_batch_axis(part) : swapped_axes(to_, with_batch_axis(part));
    } else {
      operands[is_scatter ? 2 : 1] = sum_over_batch(part);
    }
    return to_.rebuild(node, operands, to_.extents(base));
  }

  // Across the lanes.

  /// 1 in the lanes where the bool holds, and otherwise 0, in a dtype that the loop of its comparison has packs of.
  constexpr int indicator(int truth) {
    int source = truth;
    while (body_.nodes[source].dtype == dtype_of<bool> && body_.nodes[source].arity > 0)
      source = body_.input(source, 0);
    const DType dtype = body_.nodes[source].dtype == dtype_of<float> ? dtype_of<float> : dtype_of<double>;
    return to_.emit<op::Where>(new_id_[truth], to_.literal(1, dtype), to_.literal(0, dtype));
  }

  constexpr int largest(int x) {
    if (!batched_[x]) return new_id_[x];
    if (body_.nodes[x].dtype != dtype_of<bool>) return to_.with_shape<op::ReduceMax>(new_id_[x], {});
    const int lanes = to_.with_shape<op::Sum>(indicator(x), {});
    int compared[] = {lanes, to_.literal(0, to_.dtype(lanes))};
    return to_.elementwise(op_info<op::NotEqual>, dtype_of<bool>, compared, 2);
  }

  constexpr int from_live_lane(int is_live, int x) {
    if (!batched_[is_live] || !batched_[x]) return with_batch_axis(x);
    const int lanes = to_.add(op_info<op::Iota>, dtype_of<Index>, {to_.shape_node({count_})}, {count_});
    const int live = to_.with_shape<op::ReduceMax>(to_.emit<op::Where>(new_id_[is_live], lanes, to_.index(0)), {});
    const List<int> all = batched_shape(x), one = all.slice(1, all.size);
    List<int> operands{new_id_[x], to_.shape_node(one), live};
    operands.append(List<int>(one.size, to_.index(0)));
    const int spare = to_.add(op_info<op::Slice, drops_first_axis>, to_.dtype(new_id_[x]), operands, one);
    return to_.emit<op::Where>(to_.with_shape<op::Broadcast>(aligned(is_live, one.size), all), new_id_[x],
                               one.size == 0 ? spare : to_.with_shape<op::Broadcast>(spare, all));
  }

  /// A check holds on an interval, so the least and the largest lane stand for all.
  constexpr int check_extremes(int id) {
    List<int> operands = body_.inputs_of(id);
    const int checked = with_batch_axis(operands[0]);
    for (int& operand : operands) operand = new_id_[operand];
    operands[0] = to_.with_shape<op::ReduceMin>(checked, {});
    to_.require(body_.nodes[id].op, operands);
    operands[0] = to_.with_shape<op::ReduceMax>(checked, {});
    to_.require(body_.nodes[id].op, operands);
    return absent;
  }

  // Indices that vary.

  /// The lanes, and then the extent of the node's window on each axis of the whole. `part` has the window's entries.
  constexpr List<int> windows_shape(int id, int part) const {
    // In a whole whose extents are all 2, a stride tells which axis it runs along.
    const int axes = rank(body_.input(id, 0));
    const StridedLayout window =
        window_layout(body_.nodes[id], ConstantExprs(axes, IndexExpr{2}), ConstantExprs(rank(part), IndexExpr{2}),
                      ConstantExprs(axes, IndexExpr{0}));
    List<int> extents{count_};
    for (int axis = 0, kept = 0; axis < axes; ++axis) {
      const bool is_kept = kept < rank(part) && window.strides[kept].value == Index{1} << (axes - 1 - axis);
      extents.push(is_kept ? new_id_[body_.extent(part, kept++)] : to_.index(1));
    }
    return extents;
  }

  constexpr List<int> with_starts(int id, List<int> operands) const {
    for (int k = 2; k < body_.nodes[id].arity; ++k) operands.push(new_id_[body_.input(id, k)]);
    return operands;
  }

  constexpr int read_windows(int id) {
    const List<int> shape = windows_shape(id, id);
    const List<int> operands = with_starts(id, {new_id_[body_.input(id, 0)], to_.shape_node(shape)});
    return to_.with_shape<op::Reshape>(to_.add(op_info<ReadLanes>, body_.nodes[id].dtype, operands, shape),
                                       batched_shape(id));
  }

  constexpr int write_windows(int id, int whole, bool adds) {
    const int part = body_.input(id, 1);
    const int windows = to_.with_shape<op::Reshape>(with_batch_axis(part), windows_shape(id, part));
    return to_.add(adds ? op_info<WriteLanes<true>> : op_info<WriteLanes<false>>, body_.nodes[id].dtype,
                   with_starts(id, {whole, windows}), to_.extents(whole));
  }

  /// The indices' axes begin with the lanes, and stand in place of the axis that they count along.
  constexpr int gather_shared(int id) {
    const Node& node = body_.nodes[id];
    const bool is_first = node.op->attributes[0] == 0;
    List<int> extents = batched_shape(id);
    if (!is_first) std::swap(extents[0], extents[1]);
    const int all = to_.add(node.op, node.dtype, {new_id_[body_.input(id, 0)], new_id_[body_.input(id, 1)]}, extents);
    return is_first ? all : swapped_axes(to_, all);
  }

  List<bool> is_total_;
};

}  // namespace constgrad::detail
