// Residuals that each depend on their own sample, and on parameters that all share. A seed at one sample is known to be
// zero at every other, so the rows of the Jacobian are a batch of the gradients of one sample.
//
//   t0: [n, k] = exp(t * p)                       batch(n, t):
//   t1: [n] = sum(t0, axis 1)          ==>          t0: [k] = exp(t[i] * p)
//   return jacobian(t1, p)                          return jacobian(sum(t0), p)
#pragma once
#include <constgrad/control/divergence.hpp>
#include <constgrad/control/lane_batcher.hpp>
#include <constgrad/passes/separable_axis.hpp>
#include <numeric>

namespace constgrad::detail {

/// The active part of a Program, as a function of one sample. Its arguments are the sequences, the chosen arguments,
/// and what else it reads. Its outputs are the Program's first `results`.
class SampleSplit {
 public:
  constexpr SampleSplit(const Program& program, SeparableAxis::Part part, const List<int>& chosen, int results)
      : count(run_time_extent(program)),
        from_(program),
        active_(part.nodes),
        results_(results),
        classes_(extent_classes(program)),
        samples_(program, classes_, classes_[count], part) {
    for (const int position : chosen) shared_.push(program.argument(position));
    for (int id = 0; id < program.size; ++id)
      if (is_inside(id)) find_inputs(id);
  }

  /// The last run-time extent of the first output, or `absent`.
  static constexpr int run_time_extent(const Program& program) {
    int found = absent;
    for (int axis = 0; axis < program.nodes[program.outputs[0]].rank; ++axis)
      if (program.fixed_extent(program.outputs[0], axis) == dyn) found = program.extent(program.outputs[0], axis);
    return found;
  }

  constexpr bool exists() const {
    if (!samples_.is_separable || from_.role(classes_[count]) == Role::literal || !has_few_results()) return false;
    for (const int id : sequences)
      if (!is_on_first_two_axes(id)) return false;
    for (const int id : shared_)
      if (samples_.axis[id] != absent) return false;
    return is_shared_part_cheap();
  }

  /// Each value loses its axis of samples. `bodies` is by node, for the batches.
  constexpr void make(Builder& to, const List<Program>& bodies) const {
    List<int> new_id(from_.size, absent);
    int position = 0;
    for (const int id : sequences) new_id[id] = declare(to, id, position++);
    for (const int id : shared_) new_id[id] = declare(to, id, position++);
    for (int id = 0; id < from_.size; ++id) {
      if (from_.role(id) == Role::literal) new_id[id] = to.copy(from_, id, new_id.data);
      if (!is_inside(id) || new_id[id] != absent) continue;
      const GradientScope scope(to, from_.nodes[id].in_gradient);
      if (from_.role(id) == Role::batch) {
        call_on_sample(to, id, bodies[id], new_id);
      } else {
        new_id[id] = on_sample(to, id, new_id);
      }
    }
    for (int k = 0; k < results_; ++k) to.outputs.push(new_id[from_.outputs[k]]);
  }

  /// Of the batch, from the builder's node for each of the Program's.
  constexpr List<int> operands(Builder& builder, const List<int>& primal) const {
    List<int> all;
    for (const int id : sequences) all.push(samples_.axis[id] == 0 ? primal[id] : swapped_axes(builder, primal[id]));
    for (const int id : shared_) all.push(primal[id]);
    return all;
  }

  /// A stack over the samples, with those on the axis where this result has them.
  constexpr int in_order_of_result(Builder& builder, int result, int stack) const {
    return samples_.axis[from_.outputs[result]] == 0 ? stack : swapped_axes(builder, stack);
  }

  int count;  ///< the node of the number of samples
  List<int> sequences;

 private:
  constexpr bool is_inside(int id) const {
    return from_.role(id) != Role::argument && active_[from_.role(id) == Role::result ? from_.input(id, 0) : id];
  }
  constexpr bool is_by_sample(int id) const { return samples_.stage[id] == SeparableAxis::by_sample; }

  constexpr bool is_on_first_two_axes(int id) const {
    int added = 0;
    for (const int x : shared_) added = std::max(added, active_[x] ? from_.nodes[x].rank : 0);
    return samples_.axis[id] == 0 || (samples_.axis[id] == 1 && from_.nodes[id].rank + added <= highest_lane_rank);
  }

  constexpr bool has_few_results() const {
    Index sweeps = 0;
    for (int k = 0; k < results_; ++k) {
      const int id = from_.outputs[k];
      if (!is_by_sample(id) || !is_on_first_two_axes(id)) return false;
      Index entries = 1;
      for (int axis = 0; axis < from_.nodes[id].rank; ++axis) {
        const Index extent = axis == samples_.axis[id] ? 1 : from_.fixed_extent(id, axis);
        if (extent == dyn || (entries *= extent) > cost::few_sweeps) return false;
      }
      sweeps += entries;
    }
    return sweeps <= cost::few_sweeps;
  }

  /// Each sample is swept back through the work that all share, so that must cost about as much as its row.
  constexpr bool is_shared_part_cheap() const {
    List<bool> holds_data(from_.size);
    for (int id = 0; id < from_.size; ++id) {
      const Node& node = from_.nodes[id];
      holds_data[id] = !active_[id] && node.op->role != Role::shape_of && is_large(from_, id);
      if (!is_inside(id) || is_by_sample(id)) continue;
      if (samples_.stage[id] != SeparableAxis::before || samples_.axis[id] != absent) return false;
      bool reads_large = false;
      for (const int x : from_.inputs_of(id)) {
        holds_data[id] = holds_data[id] || holds_data[x];
        reads_large = reads_large || is_large(from_, x);
      }
      const bool is_reduction = node.op->category == Category::reduction;
      if (is_reduction && reads_large && (holds_data[id] || from_.nodes[from_.input(id, 0)].rank > 1)) return false;
      if (node.op->category == Category::opaque && (reads_large || node.op->can_fail)) return false;
    }
    return true;
  }

  constexpr void find_inputs(int id) {
    add_extents(id);
    for (int k = from_.role(id) == Role::batch ? 1 : 0; k < from_.nodes[id].arity; ++k) {
      const int x = from_.input(id, k);
      if (from_.role(x) == Role::shape_of) {
        add_extents(x);
      } else if (!is_inside(x)) {
        add_input(x, is_by_sample(id) && samples_.axis[x] != absent ? sequences : shared_);
      }
    }
  }

  constexpr void add_extents(int id) {
    for (int axis = 0; axis < from_.nodes[id].rank; ++axis)
      if (!samples_.is_count(from_.extent(id, axis))) add_input(from_.extent(id, axis), shared_);
  }

  constexpr void add_input(int id, List<int>& inputs) const {
    if (from_.role(id) != Role::literal && std::find(inputs.begin(), inputs.end(), id) == inputs.end()) inputs.push(id);
  }

  constexpr int declare(Builder& to, int id, int position) const {
    List<Index> fixed;
    for (int axis = 0; axis < from_.nodes[id].rank; ++axis)
      if (axis != samples_.axis[id]) fixed.push(from_.fixed_extent(id, axis));
    return to.argument(position, from_.nodes[id].dtype, fixed.data, fixed.size);
  }

  constexpr void call_on_sample(Builder& to, int batch, const Program& body, List<int>& new_id) const {
    List<int> arguments;
    for (int k = 1; k < from_.nodes[batch].arity; ++k) arguments.push(new_id[from_.input(batch, k)]);
    const List<int> results = to.call(body, arguments.data);
    for (int k = 0; k < results.size; ++k) new_id[from_.result(batch, k)] = results[k];
  }

  /// An op that lines up its operands' last axes does without the samples. Any other sees an axis of one sample.
  constexpr int on_sample(Builder& to, int id, const List<int>& new_id) const {
    const Node& node = from_.nodes[id];
    const int at = samples_.axis[id];
    List<int> shape = extents(to, id, new_id), operands = from_.inputs_of(id);
    const List<int> own = without(shape, at);
    if (node.op->role == Role::reshape) return to.with_shape<op::Reshape>(new_id[operands[0]], own);
    if (node.op->role == Role::broadcast) {
      const int x = new_id[operands[0]];
      const int unit = at == absent || samples_.axis[operands[0]] != absent ? absent : at - node.rank + to.rank(x);
      return to.with_shape<op::Broadcast>(to.with_shape<op::Reshape>(x, without(to.extents(x), unit)), own);
    }

    const bool lines_up = node.op->category == Category::elementwise || node.op->category == Category::reduction ||
                          node.op->role == Role::norm;
    if (lines_up) shape = own;
    for (int& x : operands) {
      if (from_.role(x) == Role::shape_of) {
        x = to.shape_node(without(extents(to, x, new_id), lines_up ? at : absent));
      } else {
        x = lines_up ? new_id[x] : with_unit_axis(to, new_id[x], samples_.axis[x]);
      }
    }
    const int result = to.rebuild(node, operands, shape);
    return lines_up || at == absent ? result : to.with_shape<op::Reshape>(result, own);
  }

  constexpr List<int> extents(Builder& to, int id, const List<int>& new_id) const {
    List<int> all;
    for (int axis = 0; axis < from_.nodes[id].rank; ++axis)
      all.push(samples_.is_count(from_.extent(id, axis)) ? to.index(1) : new_id[from_.extent(id, axis)]);
    return all;
  }

  static constexpr List<int> without(const List<int>& extents, int at) {
    List<int> rest;
    for (int axis = 0; axis < extents.size; ++axis)
      if (axis != at) rest.push(extents[axis]);
    return rest;
  }

  static constexpr int with_unit_axis(Builder& to, int x, int at) {
    if (at == absent) return x;
    const List<int> own = to.extents(x);
    List<int> shape = own.slice(0, at);
    shape.push(to.index(1));
    shape.append(own.slice(at, own.size));
    return to.with_shape<op::Reshape>(x, shape);
  }

  Program from_;
  const bool* active_;
  int results_;
  List<int> classes_;
  SeparableAxis samples_;
  List<int> shared_;
};

/// The Differentiation S, on one of its samples.
template <class S> class OneSample {
  using Whole = typename S::P;

  template <int Id> static constexpr int mapped_operands() {
    using O = OpOfNode<Whole, Id>;
    if constexpr (O::role == Role::batch) return O::summed == 0 ? O::sequences : 0;
    return 0;
  }

  template <int Id> static constexpr Program body_at() {
    if constexpr (mapped_operands<Id>() > 0) return OpOfNode<Whole, Id>::Written::program;
    return {};
  }

 public:
  static constexpr SampleSplit split() {
    List<int> mapped(Whole::program.size);
    [&]<int... Id>(Ints<Id...>) { ((mapped[Id] = mapped_operands<Id>()), ...); }(IntsOf<&Varying<Whole>::ops>{});
    return {Whole::program,
            {S::template Analysis<Mode::reverse>::may_be_active(), mapped.data},
            S::chosen_leaves(),
            S::main_leaves};
  }

  static constexpr void make(Builder& builder) {
    List<Program> bodies(Whole::program.size);
    [&]<int... Id>(Ints<Id...>) { ((bodies[Id] = body_at<Id>()), ...); }(IntsOf<&Varying<Whole>::ops>{});
    split().make(builder, bodies);
  }

  static constexpr int sequences = split().sequences.size, main_leaves = S::main_leaves;
  static constexpr auto chosen = [] {
    auto positions = S::chosen;
    std::iota(positions.begin(), positions.end(), sequences);
    return positions;
  }();
  static constexpr List<int> chosen_leaves() { return consecutive(sequences, static_cast<int>(chosen.size())); }

  static constexpr bool is_varied(int k) {
    return k >= sequences &&
           Flags<typename S::ArgumentFlags>::values[S::chosen[static_cast<std::size_t>(k - sequences)]];
  }
  using P = BuiltProgram<OneSample>;
  using OutputFlags = Ints<>;
  template <Mode M>
  using Analysis = ActivityAnalysis<M, P, FlagsFrom<sequences + int{S::chosen.size()}, &is_varied>, OutputFlags>;
};

template <class S> constexpr bool has_samples() {
  constexpr Program program = S::P::program;
  if constexpr (S::main_leaves > 0 && program.size <= cost::most_searched_body_nodes && !program.has(Role::untraced))
    if constexpr (SampleSplit::run_time_extent(program) != absent) return OneSample<S>::split().exists();
  return false;
}
template <class S> struct HasSamples : std::bool_constant<has_samples<S>()> {};

}  // namespace constgrad::detail
