// Abstract interpretation of a Program: for each entry of each node, the set of columns that it depends on.
// What is not understood makes every entry depend on all that the operands do, so the answer is always a superset.
// A loop or a batch is followed step by step, so that stays within one step.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/control/batch_op.hpp>
#include <constgrad/sparsity/known_values.hpp>

namespace constgrad::detail {

struct LoopInside;

/// A Program, with the bodies of its loops and batches.
struct WithLoops {
  Program program;
  const LoopInside* loops = nullptr;  ///< in the order of their nodes
  int loop_count = 0;
};

/// Of the body's outputs, the first `carries` are its next arguments, or else the first `sums` are added up.
struct LoopInside {
  int node = 0;
  WithLoops body;
  int carries = 0, sums = 0, sequences = 0;
};

constexpr bool is_loop_or_batch(Role role) { return role == Role::batch || is_counted_loop(role); }

template <StaticProgram P> class LoopsOf {
  static constexpr FixedList<int, P::program.size> ids = [] {
    List<int> found;
    for (int id = 0; id < P::program.size; ++id)
      if (is_loop_or_batch(P::program.role(id))) found.push(id);
    return found;
  }();

  template <class Body, int Carries, int Sequences, bool Backward>
  static constexpr LoopInside inside(int node, Scan<Body, Carries, Sequences, Backward> /*op*/) {
    return {node, LoopsOf<OptimisedBody<Body>>::value, Carries, 0, Sequences};
  }
  template <class Body, int Sequences, int Summed>
  static constexpr LoopInside inside(int node, Batch<Body, Sequences, Summed> /*op*/) {
    return {node, LoopsOf<OptimisedBody<Body>>::value, 0, Summed, Sequences};
  }
  template <int... Id> static constexpr std::array<LoopInside, sizeof...(Id) + 1> all(Ints<Id...> /*ids*/) {
    return {inside(Id, typename CallAt<P::program.nodes[Id].op>::Op{})..., LoopInside{}};
  }
  static constexpr auto loops = all(IntsOf<&ids>{});

 public:
  static constexpr WithLoops value{P::program, loops.data(), ids.size};
};

class Dependence {
 public:
  /// `uses` are the Program's `use_counts`.
  constexpr Dependence(const WithLoops& analysed, const List<int>& uses, const List<KnownArgument>& arguments,
                       ColumnSets& sets)
      : analysed_(analysed),
        program_(analysed.program),
        known_(analysed.program, arguments),
        uses_left_(uses),
        sets_(sets) {
    for (int id = 0; id < program_.size; ++id) {
      const Node& node = program_.nodes[id];
      if (node.op->role == Role::result) continue;
      known_.find_integers(id);
      if (uses.data[id] == 0) continue;
      // A Fetch reads the vector of a Locate later.
      for (int k = 0; k < node.arity && node.op->role != Role::address; ++k) --uses_left_.data[program_.input(id, k)];
      visit(id);
    }
  }

  /// Each output may be taken once.
  constexpr Known take_output(int k) {
    --uses_left_[program_.outputs[k]];
    return take(program_.outputs[k]);
  }

  static constexpr int union_of(Known& value, ColumnSets& sets) {
    if (value.sets.size == 0) return value.uniform;
    if (value.united == absent) {
      for (const int set : value.sets) sets.include(set);
      value.united = sets.united();
    }
    return value.united;
  }

 private:
  constexpr void visit(int id) {
    const Node& node = program_.nodes[id];
    if (!node.op->computes_values) return;
    // Most nodes of a long loop are these.
    if (node.rank == 0 && node.op->category == Category::elementwise && !node.op->works_on_arrays) {
      for (int k = 0; k < node.arity; ++k) sets_.include(known_.operand(id, k).set(0));
      known_[id].uniform = sets_.united();
      return;
    }
    if (follow(id)) return;
    int all = ColumnSets::nothing;
    for (int k = 0; k < node.arity; ++k) all = both(all, union_of(known_.operand(id, k), sets_));
    for (const int result : program_.results_of(id)) {
      known_[result].sets = {};
      known_[result].uniform = all;
    }
  }

  /// Fills in the node's entries, if it can.
  constexpr bool follow(int id) {
    const OpInfo& op = *program_.nodes[id].op;
    if (is_loop_or_batch(op.role)) return follow_loop(id);
    if (op.category == Category::view) return pick(id, program_.input(id, 0), known_.window(id, id));
    if (op.category == Category::update)
      return put(id, id, known_.operand(id, 1), known_.window(id, program_.input(id, 1)), op.overwrites);
    if (op.role == Role::gather) return pick(id, program_.input(id, 0), scattered(id));
    if (is_op<constgrad::op::ScatterAdd>(op) || is_op<ScatterSet>(op))
      return put(id, id, known_.operand(id, 2), scattered(id), is_op<ScatterSet>(op));
    if (is_op<TakeOut>(op))
      return pick(id + 2, program_.input(id, 0), scattered(id)) && put(id, id + 1, Known{}, scattered(id), true);
    if (is_op<Fetch>(op)) {
      const int vector = program_.input(program_.input(program_.input(id, 0), 0), 0);
      return pick(id, vector, known_.gathered(vector, program_.input(id, 2), 0));
    }
    if (op.role == Role::from_elements) return follow_assembly(id);

    bool depends = false;
    for (int k = 0; k < program_.nodes[id].arity; ++k) depends = depends || !known_.operand(id, k).is_free();
    if (!depends || op.role == Role::address) return true;
    if (known_.size(id) <= 0) return false;
    if (op.category == Category::elementwise) return follow_entries(id);
    if (op.category == Category::reduction || op.role == Role::norm) return follow_reduction(id);
    return op.role == Role::matmul && follow_product(id);
  }

  constexpr int both(int a, int b) {
    sets_.include(a);
    sets_.include(b);
    return sets_.united();
  }

  /// The value of a node, which is moved if nothing will read it again.
  constexpr Known take(int id) {
    if (uses_left_[id] > 0 || !known_.owns(id)) return known_[id];
    return std::move(known_[id]);
  }

  constexpr List<int> scattered(int id) {
    return known_.gathered(program_.input(id, 0), program_.input(id, 1),
                           static_cast<int>(program_.nodes[id].op->attributes[0]));
  }

  /// The node is these entries of x.
  constexpr bool pick(int id, int x, const List<int>& places) {
    const Known& from = known_[x];
    Known& to = known_[id];
    if (from.sets.size == 0) to.uniform = from.uniform;
    if (from.integers.size == 1) to.integers = from.integers;
    for (int i = 0; from.sets.size > 0 && i < places.size; ++i) to.sets.push(from.set(places[i]));
    for (int i = 0; from.integers.size > 1 && i < places.size; ++i) to.integers.push(from.integer(places[i]));
    return places.size > 0;
  }

  /// The result is the first operand of `op`, with the entries of `part` at these places.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): it may be that operand too, which is moved
  constexpr bool put(int op, int result, Known part, const List<int>& places, bool overwrites) {
    if (places.size == 0) return false;
    const int size = known_.size(result);
    Known& to = known_[result];
    to = take(program_.input(op, 0));
    to.united = absent;
    if (to.sets.size != size && !(to.is_free() && part.is_free())) to.sets = List<int>(size, to.set(0));
    for (int i = 0; to.sets.size > 0 && i < places.size; ++i)
      to.sets[places[i]] = overwrites ? part.set(i) : both(to.sets[places[i]], part.set(i));

    const bool stores_integers = overwrites && part.integers.size > 0;
    if (!stores_integers) {
      to.integers = {};
    } else if (to.integers.size != size) {
      to.integers = List<Index>(size, to.integer(0));
    }
    for (int i = 0; stores_integers && i < places.size; ++i) to.integers[places[i]] = part.integer(i);
    return true;
  }

  constexpr bool follow_entries(int id) {
    const int arity = program_.nodes[id].arity, count = known_.size(id);
    bool varies = false;
    for (int k = 0; k < arity; ++k) {
      const int has = known_.operand(id, k).sets.size;
      if (has > 1 && has != count) return false;
      varies = varies || has > 1;
    }
    for (int i = 0; varies && i < count; ++i) {
      for (int k = 0; k < arity; ++k) sets_.include(known_.operand(id, k).set(i));
      known_[id].sets.push(sets_.united());
    }
    return varies;
  }

  constexpr bool follow_assembly(int id) {
    for (int k = 0; k + 1 < program_.nodes[id].arity; ++k) {
      known_[id].sets.push(known_.operand(id, k).set(0));
      if (!is_floating(program_.nodes[id].dtype)) known_[id].integers.push(known_.operand(id, k).integer(0));
    }
    if (union_of(known_[id], sets_) == ColumnSets::nothing) known_[id].sets = {};
    return true;
  }

  /// The second operand of a norm has an entry for each result.
  constexpr bool follow_reduction(int id) {
    const int x = program_.input(id, 0);
    if (known_.size(x) <= 0) return false;
    const List<int> groups = offsets(broadcast_layout(known_.extents(id), known_.extents(x)), known_.size(id));
    List<List<int>> members(known_.size(id));
    for (int i = 0; i < groups.size; ++i) members[groups[i]].push(known_[x].set(i));
    for (int i = 0; i < members.size; ++i) {
      for (const int set : members[i]) sets_.include(set);
      if (program_.role(id) == Role::norm) sets_.include(known_.operand(id, 1).set(i));
      known_[id].sets.push(sets_.united());
    }
    return groups.size > 0;
  }

  /// The axes before the last two broadcast, and those that the result lacks are summed over.
  constexpr bool follow_product(int id) {
    const int a = program_.input(id, 0), b = program_.input(id, 1);
    if (known_.size(a) <= 0 || known_.size(b) <= 0) return false;
    ConstantExprs batch;
    for (const int x : {a, b, id}) {
      if (program_.nodes[x].rank < 2) return false;
      const ConstantExprs own = leading_extents(x);
      while (batch.size < own.size) batch = with_first(batch);
      for (int back = 1; back <= own.size; ++back)
        batch[batch.size - back].value = std::max(batch[batch.size - back].value, own[own.size - back].value);
    }
    const auto matrices = [&](int x) { return offsets(broadcast_layout(leading_extents(x), batch), known_.size(x)); };
    const List<int> of_a = matrices(a), of_b = matrices(b), of_result = matrices(id);

    const Index* const adjoint = program_.nodes[id].op->attributes;
    List<int>& sets = known_[id].sets;
    sets = List<int>(known_.size(id));
    for (int i = 0; i < of_result.size; ++i) {
      const List<int> rows = lines(a, of_a[i], adjoint[0] == 0 ? 0 : 1),
                      columns = lines(b, of_b[i], adjoint[1] == 0 ? 1 : 0);
      int next = of_result[i] * rows.size * columns.size;
      for (const int row : rows) {
        for (const int column : columns) {
          sets_.include(sets[next]);
          sets[next++] = both(row, column);
        }
      }
    }
    return true;
  }

  static constexpr ConstantExprs with_first(const ConstantExprs& extents) {
    ConstantExprs longer{IndexExpr{1}};
    longer.append(extents);
    return longer;
  }

  constexpr ConstantExprs leading_extents(int id) { return known_.extents(id).slice(0, program_.nodes[id].rank - 2); }

  /// The set of each row (axis 0) or column (axis 1) of one of the node's matrices.
  constexpr List<int> lines(int id, int matrix, int axis) {
    const int rank = program_.nodes[id].rank, height = known_.size(id, rank - 2, rank - 1),
              width = known_.size(id, rank - 1, rank);
    const int depth = axis == 0 ? width : height, first = matrix * height * width;
    List<int> sets(axis == 0 ? height : width, known_[id].uniform);
    for (int line = 0; line < sets.size && known_[id].sets.size > 0; ++line) {
      for (int k = 0; k < depth; ++k)
        sets_.include(known_[id].set(first + (axis == 0 ? line * width + k : k * width + line)));
      sets[line] = sets_.united();
    }
    return sets;
  }

  // Loops.

  constexpr bool follow_loop(int id) {
    const LoopInside* loop = analysed_.loops;
    const LoopInside* const end = analysed_.loop_count == 0 ? loop : loop + analysed_.loop_count;
    while (loop != end && loop->node != id) ++loop;
    if (loop == end || !can_follow(id, *loop)) return false;

    const int count = static_cast<int>(known_.operand(id, 0).integer(0)), changing = loop->carries + loop->sequences;
    List<Known> states(changing);
    List<KnownArgument> arguments(program_.nodes[id].arity - 1);
    for (int k = 0; k < arguments.size; ++k) {
      const int operand = program_.input(id, 1 + k);
      arguments[k].value = k < changing ? &states[k] : &known_[operand];
      arguments[k].is_owned = k < changing;
      for (int axis = k >= loop->carries && k < changing ? 1 : 0; axis < program_.nodes[operand].rank; ++axis)
        arguments[k].extents.push(known_.extent(operand, axis));
    }
    for (int k = 0; k < loop->carries; ++k) {
      const List<int> operands = program_.inputs_of(id);
      const int operand = operands[1 + k];
      if (std::count(operands.begin(), operands.end(), operand) == 1) {
        states[k] = take(operand);
      } else {
        states[k] = known_[operand];
      }
    }

    const List<int> uses = use_counts(loop->body.program);
    // Tests for a fixed point come at doubling intervals, from where their copies cost less than the steps did.
    Index next_test =
        loop->sequences == 0 && loop->body.program.output_count == loop->carries ? cost::first_tested_step : count;
    for (int k = 0; k < loop->carries; ++k) next_test += known_.size(program_.result(id, k));
    for (int step = 0; step < count; ++step) {
      if (step == next_test) {
        if (has_settled(*loop, uses, arguments, states)) break;
        next_test *= 2;
      }
      const int i = program_.role(id) == Role::backward_loop ? count - 1 - step : step;
      for (int k = loop->carries; k < changing; ++k) states[k] = entry_of_sequence(program_.input(id, 1 + k), i, count);
      Dependence body(loop->body, uses, arguments, sets_);
      List<Known> outputs;
      for (int k = 0; k < loop->body.program.output_count; ++k) outputs.push(body.take_output(k));
      for (int k = 0; k < outputs.size; ++k) {
        if (k < loop->carries) {
          states[k] = std::move(outputs[k]);
        } else {
          add_output(program_.result(id, k), k < loop->sums ? 0 : i, k < loop->sums ? 1 : count, outputs[k]);
        }
      }
    }
    for (int k = 0; k < loop->carries; ++k) known_[program_.result(id, k)] = std::move(states[k]);
    return true;
  }

  /// Whether no later step can add a column to any entry of the state, whatever its integers are. It then forgets
  /// those. This is the widening of abstract interpretation, so a long loop over a small state need not be followed to
  /// its end.
  constexpr bool has_settled(const LoopInside& loop, const List<int>& uses, List<KnownArgument> arguments,
                             List<Known>& states) {
    List<Known> widened = states;
    for (int k = 0; k < loop.carries; ++k) {
      widened[k].integers = {};
      arguments[k].value = &widened[k];
      arguments[k].is_owned = false;
    }
    Dependence body(loop.body, uses, arguments, sets_);
    for (int k = 0; k < loop.carries; ++k) {
      const Known next = body.take_output(k);
      for (int i = 0; i < std::max({next.sets.size, states[k].sets.size, 1}); ++i)
        if (!sets_.holds(states[k].set(i), next.set(i))) return false;
    }
    for (Known& state : states) state.integers = {};
    return true;
  }

  constexpr bool can_follow(int id, const LoopInside& loop) {
    const Index count = if_small(known_.operand(id, 0).integer(0));
    for (const int result : program_.results_of(id))
      if (known_.size(result) < 0) return false;
    for (int k = loop.carries; k < loop.carries + loop.sequences; ++k)
      if (known_.size(program_.input(id, 1 + k)) < 0) return false;
    return count >= 0;
  }

  constexpr Known entry_of_sequence(int x, int i, int count) {
    const Known& all = known_[x];
    const int size = known_.size(x) / count;
    const auto part = [&](const auto& list) {
      return list.slice(list.size > 1 ? i * size : 0, list.size > 1 ? (i + 1) * size : list.size);
    };
    return {part(all.sets), all.uniform, absent, part(all.integers)};
  }

  /// Unites an output of a step with entry i of the `count` that the result has along its first axis.
  constexpr void add_output(int result, int i, int count, const Known& output) {
    Known& all = known_[result];
    const int total = known_.size(result), size = total / count;
    if (all.sets.size == 0 && !output.is_free()) all.sets = List<int>(total);
    for (int k = 0; !output.is_free() && k < size; ++k)
      all.sets[i * size + k] = both(all.sets[i * size + k], output.set(k));

    if (output.integers.size == 0 || count == 1) return;
    if (all.integers.size == 0) all.integers = List<Index>(total, unknown_integer);
    for (int k = 0; k < size; ++k) all.integers[i * size + k] = output.integer(k);
  }

  const WithLoops& analysed_;
  Program program_;
  KnownValues known_;
  List<int> uses_left_;  ///< by node
  ColumnSets& sets_;
};

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
