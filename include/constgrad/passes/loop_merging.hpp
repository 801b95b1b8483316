// Runs independent loops of one length as one, so that they share their common work. A Jacobian through a loop has one
// for each column, and a value with its gradient has one for the value and one that keeps the states.
#pragma once
#include <constgrad/passes/scalarisation.hpp>
#include <constgrad/trace/apply.hpp>

namespace constgrad::detail {

/// A loop's node in a Program. Its operands are the number of steps, and then the arguments of its body.
struct LoopNode {
  int id = 0;
  Program body;
  int states = 0, sequences = 0;
};

/// The arguments of several bodies, sorted into classes that hold equal values at every step.
class MergedBody {
 public:
  constexpr MergedBody(const Program& program, const List<LoopNode>& loops) : loops_(loops) {
    for (const LoopNode& loop : loops) {
      first_.push(all_.size);
      for (int k = 0; k + 1 < program.nodes[loop.id].arity; ++k) {
        const Part part = k < loop.states ? state : k < loop.states + loop.sequences ? sequence : constant;
        all_.push({part, program.input(loop.id, k + 1), loop.body, loop.body.argument(k)});
      }
    }
    for (Argument& argument : all_)
      while (!may_equal(argument, all_[argument.leader])) ++argument.leader;
    // Assume that states which start equal stay so, and split those that a step tells apart.
    for (bool split = true; split;) {
      Trace scratch;
      make(scratch), split = refine();
    }
    lanes = lanes_for(program);
    if (Trace scratch; lanes > 0) make(scratch);
    if (Trace scratch; lanes < 0) lanes = 0, make(scratch);
  }

  /// Records the body: one argument for each class, and as outputs the states and then what each loop stacks.
  constexpr void make(Trace& trace) {
    if (lanes > 0) return make_in_lanes(trace);
    List<int> nodes;
    operands.size = 0;
    for (const Part part : {state, sequence, constant}) {
      for (int i = 0; i < all_.size; ++i)
        if (Argument& argument = all_[i]; argument.part == part && argument.leader == i)
          argument.position = operands.push({argument.operand}),
          nodes.push(trace.argument_like(argument.position, argument.body, argument.node));
      if (part == state) states = operands.size;
      if (part == sequence) sequences = operands.size - states;
    }
    trace.outputs = List<int>(states);
    results = List<List<int>>(loops_.size);
    for (int j = 0; j < loops_.size; ++j) {
      List<int> in;
      for (int i = first_[j]; i < (j + 1 < loops_.size ? first_[j + 1] : all_.size); ++i) in.push(nodes[position(i)]);
      const List<int> out = trace.call(loops_[j].body, in.data);
      for (int k = 0; k < out.size; ++k) {
        if (k < loops_[j].states) all_[first_[j] + k].next = trace.outputs[position(first_[j] + k)] = out[k];
        results[j].push(k < loops_[j].states ? position(first_[j] + k) : trace.outputs.push(out[k]));
      }
    }
  }

  int states = 0, sequences = 0;
  int lanes = 0;             ///< if the loops run side by side in vectors, their length
  List<List<int>> operands;  ///< nodes of the Program: one, or one for each lane
  List<List<int>> results;   ///< for each result of each loop, the one that replaces it

 private:
  enum Part { state, sequence, constant };
  struct Argument {
    Part part = state;
    int operand = 0;
    Program body;
    int node = 0;
    int leader = 0;  ///< the first of its class
    int position = 0, next = 0;
  };

  static constexpr bool may_equal(const Argument& a, const Argument& b) {
    bool equal = a.part == b.part && a.operand == b.operand;
    for (int axis = 0; equal && axis < a.body.nodes[a.node].rank; ++axis)
      equal = a.body.fixed_extent(a.node, axis) == b.body.fixed_extent(b.node, axis);
    return equal;
  }

  constexpr bool is_common(int k) const {
    for (const int first : first_)
      if (all_[first + k].leader != all_[k].leader) return false;
    return true;
  }

  /// Copies of one body of scalars fill whole SIMD packs, if they stack nothing and there are enough of them.
  constexpr int lanes_for(const Program& program) const {
    const LoopNode& first = loops_[0];
    bool fits = first.body.output_count == first.states && loops_.size > 2;
    for (const LoopNode& loop : loops_) fits = fits && same(program.nodes[loop.id].op, program.nodes[first.id].op);
    for (int id = 0; id < first.body.size; ++id) {
      const Node& node = first.body.nodes[id];
      fits = fits && node.rank == 0 &&
             (node.op->category == Category::terminal || node.op->category == Category::elementwise) &&
             node.op->role != Role::extent_arithmetic;
    }
    int width = 1;
    for (int k = 0; fits && k < first_[1]; ++k) {
      const DType dtype = first.body.nodes[all_[k].node].dtype;
      if (is_common(k)) continue;
      width = dtype == dtype_of<double> ? simd::lanes<double> : dtype == dtype_of<float> ? simd::lanes<float> : 1;
      fits = width > 1 && all_[k].part != sequence;
    }
    return fits && width > 1 ? (loops_.size + width - 1) / width * width : 0;
  }

  /// The one body, with a vector for each argument that differs between the loops. Spare lanes repeat the first loop.
  constexpr void make_in_lanes(Trace& trace) {
    const LoopNode& first = loops_[0];
    const Index length[] = {lanes};
    List<int> in;
    operands.size = 0, states = first.states, sequences = first.sequences;
    for (int k = 0; k < first_[1]; ++k) {
      List<int> entries(is_common(k) ? 1 : lanes);
      for (int j = 0; j < entries.size; ++j) entries[j] = all_[(j < loops_.size ? first_[j] : 0) + k].operand;
      in.push(
          trace.argument(operands.push(entries), first.body.nodes[all_[k].node].dtype, length, is_common(k) ? 0 : 1));
    }
    trace.outputs = trace.call(first.body, in.data);
    for (int k = 0; k < states; ++k) {
      // Loops that swap two operands of a sum agree on it, though not on the operands.
      if (trace.rank(trace.outputs[k]) > trace.rank(in[k])) return void(lanes = -1);
      trace.outputs[k] = trace.with_shape<op::Broadcast>(trace.outputs[k], trace.extents(in[k]));
      for (List<int>& each : results) each[k] = k;
    }
  }

  constexpr int position(int i) const { return all_[all_[i].leader].position; }

  constexpr bool refine() {
    const List<Argument> before = all_;
    bool split = false;
    for (int i = 0; i < all_.size; ++i)
      for (int& leader = all_[i].leader;
           before[leader].leader != before[i].leader || before[leader].next != before[i].next;)
        ++leader, split = true;
    return split;
  }

  List<LoopNode> loops_;
  List<Argument> all_;
  List<int> first_;  ///< by loop: where its arguments begin
};

/// An op with a loop's role has `body()`, `states`, `sequences`, and `With`: the same op on another body.
struct LoopMerging {
  static constexpr bool repeats = true;
  static constexpr bool applies(const Program& program) { return group(program).size > 1; }

  template <StaticProgram H> static constexpr void run(Trace& to) {
    const Program& from = H::program;
    const List<int> ids = group(from);
    const List<bool> live = from.live_nodes(), later = dependents(from, ids);
    const MergedBody merged = Maker<H>::merged();
    using Merged =
        typename Maker<H>::template OpAt<0>::template With<Maker<H>, Maker<H>::counts[0], Maker<H>::counts[1]>;

    List<int> map(from.size, -1);
    for (int id = 0; id < from.size; ++id)
      if (live[id] && !later[id]) map[id] = to.copy(from, id, map.data);
    List<int> inputs{map[from.input(ids[0], 0)]};
    for (const List<int>& entries : merged.operands) inputs.push(side_by_side(to, entries, map));
    List<DType> dtypes(Merged::results);
    List<List<int>> extents(Merged::results);
    each_result(from, ids, merged, [&](int id, int result, int /*loop*/) {
      dtypes[result] = from.nodes[id].dtype, extents[result].size = 0;
      for (int axis = 0; axis < from.nodes[id].rank; ++axis) extents[result].push(map[from.extent(id, axis)]);
    });
    for (int k = 0; k < merged.states; ++k) extents[k] = to.extents(inputs[k + 1]);
    const int first = record_op(to, op_info<Merged>, inputs, dtypes.data, extents);
    for (const int id : ids) map[id] = first;
    each_result(from, ids, merged, [&](int id, int result, int loop) {
      map[id] = first + result;
      if (extents[result].size > from.nodes[id].rank)
        map[id] =
            to.add(op_info<op::Slice, Index{-1}>, dtypes[result], {map[id], to.shape_node({}), to.index(loop)}, {});
    });
    for (int id = 0; id < from.size; ++id)
      if (live[id] && later[id] && map[id] < 0) map[id] = to.copy(from, id, map.data);
    for (int k = 0; k < from.output_count; ++k) to.outputs.push(map[from.outputs[k]]);
  }

 private:
  /// Of the bodies together. Several traces of them must fit in one constant evaluation.
  static constexpr int most_nodes = 1500;

  static constexpr int side_by_side(Trace& to, List<int> entries, const List<int>& map) {
    for (int& entry : entries) entry = map[entry];
    if (entries.size == 1) return entries[0];
    const List<int> length{to.index(entries.size)};
    entries.push(to.shape_node(length));
    return to.add(op_info<FromElements>, to.dtype(entries[0]), entries, length);
  }

  static constexpr void each_result(const Program& from, const List<int>& ids, const MergedBody& merged, auto visit) {
    for (int j = 0; j < ids.size; ++j)
      for (int k = 0; k < merged.results[j].size; ++k) visit(from.result(ids[j], k), merged.results[j][k], j);
  }

  /// The loops themselves, and all that needs one of them.
  static constexpr List<bool> dependents(const Program& program, const List<int>& ids) {
    List<bool> later(program.size);
    for (const int id : ids) later[id] = true;
    for (int id = ids[0]; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      for (int k = 0; k < node.arity; ++k) later.data[id] |= later.data[program.links[node.inputs + k]];
      for (int axis = 0; axis < node.rank; ++axis) later.data[id] |= later.data[program.links[node.extents + axis]];
    }
    return later;
  }

  static constexpr bool have_common_work(const Program& program, int a, int b) {
    if (program.role(a) != program.role(b) || program.input(a, 0) != program.input(b, 0)) return false;
    for (int i = 1; i < program.nodes[a].arity; ++i)
      for (int j = 1; j < program.nodes[b].arity; ++j)
        if (program.input(a, i) == program.input(b, j)) return true;
    return false;
  }

  /// The first loops that can be merged.
  static constexpr List<int> group(const Program& program) {
    List<int> loops, ids;
    for (int id = 0; id < program.size; ++id)
      if (const Role role = program.nodes[id].op->role; role == Role::forward_loop || role == Role::backward_loop)
        loops.push(id);
    if (loops.size < 2) return ids;
    const List<bool> live = program.live_nodes();
    for (int i = 0; i < loops.size && ids.size < 2; ++i) {
      ids = {loops[i]};
      for (int j = i + 1, nodes = program.nodes[loops[i]].op->body_size; j < loops.size && live[loops[i]]; ++j)
        if (const int id = loops[j], more = program.nodes[id].op->body_size; live[id] && nodes + more <= most_nodes &&
                                                                             have_common_work(program, ids[0], id) &&
                                                                             !dependents(program, ids)[id])
          ids.push(id), nodes += more;
    }
    return ids;
  }

  template <StaticProgram H> struct Maker {
    static constexpr FixedList<int, H::program.size> ids = group(H::program);
    template <int K> using OpAt = typename CallAt<H::program.nodes[ids[K]].op>::Op;

    static constexpr MergedBody merged() {
      return []<int... K>(Ints<K...>) {
        return MergedBody(H::program, {LoopNode{ids[K], OpAt<K>::body(), OpAt<K>::states, OpAt<K>::sequences}...});
      }(Count<ids.size>{});
    }
    static constexpr std::array<int, 3> counts = [] {
      const MergedBody body = merged();
      return std::array{body.states, body.sequences, body.lanes};
    }();
    static constexpr bool in_lanes = counts[2] > 0;
    static constexpr void make(Trace& trace) { merged().make(trace); }
  };
};

}  // namespace constgrad::detail
