// If-conversion: rewrites a batch's body so that all its lanes take the same branches, and the same number of steps.
//
//   cond(p, f, g, x)          ==>     where(p, f(x), g(x))                       if both sides are cheap and safe
//                             ==>     a = cond(any lane p, f, zeros, live(p, x))
//                                     where(p, a, ...)                           otherwise
//   while(test, step, s)      ==>     while(any lane test, s -> where(test(s), step(s), s), s)
//   repeat(n, step, s)        ==>     repeat(largest n, (i, s) -> (i + 1, where(i < n, step(s), s)), s)
//
// The result is still the Program of one element. Only the ops of ops/internal/lanes.hpp look at the others.
#pragma once
#include <constgrad/control/state_splitting.hpp>
#include <constgrad/ops/internal/lanes.hpp>

namespace constgrad::detail {

/// The passes that simplify a body before it is batched. The rest, which reshape its loops, run on the batch.
using StagesBeforeLanes =
    boost::hana::basic_tuple<Stage<CustomGradientRemoval, true>, Stage<ExtensionMerging, true>, Stage<Widening, true>,
                             Stage<Batching, true>, Stage<IdentityRemoval, true>, Stage<Simplification, true>,
                             Stage<Scalarisation, true>, Stage<DeadCodeElimination, true>>;
template <StaticProgram P>
struct Simplified : decltype(boost::hana::fold_left(StagesBeforeLanes{}, std::type_identity<P>{}, RunStage{})){};

constexpr int largest_lane(Builder& builder, int x) { return builder.emit<LargestLane>(x); }

/// A body that only some lanes take, on the Arguments that vary. At least one lane must.
template <StaticProgram Body, class Arguments> class MaskedCall {
  using P = typename Simplified<Body>::type;
  static constexpr const bool* varies = VaryingIn<P, Arguments>::nodes.data;

  static constexpr bool any_node(auto test) {
    for (int id = 0; id < P::program.size; ++id)
      if (test(id, *P::program.nodes[id].op)) return true;
    return false;
  }

  /// By position: whether its data in a lane that is switched off could raise an error, overflow an integer, or never
  /// end a loop. An op that only moves entries fails for its indices alone.
  static constexpr FixedList<bool, Body::program.argument_count()> needs_live_data = [] {
    const Program& program = P::program;
    List<bool> is_risk(program.size), found(Body::program.argument_count());
    for (int id = 0; id < program.size; ++id) {
      const OpInfo& op = *program.nodes[id].op;
      const bool is_integer = family(program.nodes[id].dtype) == Family::integer;
      is_risk[id] = varies[id] && (is_integer || op.has_effect || (op.can_fail && !op.moves_entries));
    }
    program.mark_live(is_risk.data, Effects::ignore);
    for (int id = 0; id < program.size; ++id)
      if (program.role(id) == Role::argument) found[program.position(id)] = is_risk[id] && varies[id];
    return found;
  }();

 public:
  /// Replacing a large argument would cost more than the body may.
  static constexpr bool is_possible = !any_node([](int id, const OpInfo& op) {
    return op.role == Role::argument && needs_live_data[P::program.position(id)] && is_large(P::program, id);
  });

  /// Whether it may as well run when no lane takes it.
  static constexpr bool is_cheap_and_safe() {
    int work = 0;
    return !any_node([&](int id, const OpInfo& op) {
      work += op.computes_values ? 1 : 0;
      return op.has_effect || op.can_fail || (op.computes_values && is_large(P::program, id)) ||
             work > cost::most_nodes_in_untaken_branch;
    });
  }

  static constexpr List<int> arguments(Builder& builder, int is_live, List<int> given) {
    for (int k = 0; k < given.size; ++k)
      if (needs_live_data[k]) given[k] = builder.emit<LiveLane>(is_live, given[k]);
    return given;
  }

  static constexpr List<int> call(Builder& builder, int is_live, const List<int>& given) {
    return builder.call(P::program, arguments(builder, is_live, given).data);
  }

  /// One step of a loop. A lane that is switched off keeps its carries.
  static constexpr List<int> step(Builder& builder, int is_live, const List<int>& given, int carries) {
    List<int> outputs = call(builder, is_live, given);
    for (int k = 0; k < carries; ++k) outputs[k] = builder.emit<op::Where>(is_live, outputs[k], given[k]);
    return outputs;
  }
};

/// If `applies`, then `record(builder, operands)` gives the results of the op O with no divergence.
template <class O, class Operands> struct Converging {
  static constexpr bool applies = false;
};

/// A batch that is left inside another is a loop, in the lanes of the outer one.
template <class O, class Operands>
  requires(O::role == Role::batch)
struct Converging<O, Operands> {
  static constexpr bool applies = SetFlags<Operands>::count > 0;
  static constexpr List<int> record(Builder& builder, const List<int>& operands) {
    return O::record_as_loop(builder, operands);
  }
};

template <class Then, class Else, int... On> struct Converging<Cond<Then, Else>, Ints<1, On...>> {
  template <class Body> using Side = MaskedCall<Body, Ints<On...>>;
  static constexpr bool applies =
      !Cond<Then, Else>::updates_operands && Side<Then>::is_possible && Side<Else>::is_possible;

  static constexpr List<int> record(Builder& builder, const List<int>& operands) {
    const int predicate = operands[0];
    const List<int> arguments = operands.slice(1, operands.size);
    List<int> results = side<Then>(builder, predicate, arguments);
    const List<int> others = side<Else>(builder, builder.emit<op::LogicalNot>(predicate), arguments);
    for (int k = 0; k < results.size; ++k) results[k] = builder.emit<op::Where>(predicate, results[k], others[k]);
    return results;
  }

 private:
  template <class Body> struct Zeros {
    static constexpr void make(Builder& builder) {
      const Program& body = Body::program;
      const List<int> arguments = BodyArguments{builder, body}.for_all_arguments();
      const List<List<int>> extents = output_extents(builder, body, arguments.data);
      for (int k = 0; k < extents.size; ++k)
        builder.outputs.push(builder.filled(0, body.nodes[body.outputs[k]].dtype, extents[k]));
    }
  };

  template <class Body> static constexpr List<int> side(Builder& builder, int is_taken, const List<int>& arguments) {
    if constexpr (Side<Body>::is_cheap_and_safe()) {
      return Side<Body>::call(builder, is_taken, arguments);
    } else {
      return record_cond<Body, BuiltProgram<Zeros<Body>>>(builder, largest_lane(builder, is_taken),
                                                          Side<Body>::arguments(builder, is_taken, arguments));
    }
  }
};

/// Whether a step may change only a part of a large carry, or add into a large total. Keeping the old carry for a lane
/// that is switched off would then cost more than the step.
constexpr bool updates_large_carry(const Program& body, int carries) {
  bool has_large_carry = false;
  for (int k = 0; k < carries; ++k) {
    if (!is_large(body, body.argument(k))) continue;
    if (is_running_total(body, k, k)) return true;
    has_large_carry = true;
  }
  for (int id = 0; has_large_carry && id < body.size; ++id)
    if (updated_use(body, id).user != absent && is_large(body, id)) return true;
  return false;
}

/// Steps are counted in this dtype, which has packs, and is exact up to the limit on a count.
inline constexpr DType counter_dtype = dtype_of<double>;

/// Each lane counts its own steps, in one more carry.
template <class Test, class Body, int Carries, class Operands> struct Converging<While<Test, Body, Carries>, Operands> {
  static constexpr int carries = Carries;
  using Results = typename VaryingResults<While<Test, Body, Carries>, Operands>::type;
  using EachStep = MaskedCall<Body, typename StepFlags<carries, Results, Operands>::type>;
  static constexpr bool applies =
      Flags<Results>::values[carries] && !updates_large_carry(Body::program, carries) && EachStep::is_possible;

  static constexpr List<int> record(Builder& builder, const List<int>& operands) {
    List<int> given = operands.slice(1, operands.size);
    List<int> results = record_while<BuiltProgram<AnyGoesOn>, BuiltProgram<Counting>>(
        builder, prepended(builder.convert(operands[0], counter_dtype), given));
    results.push(builder.convert(results[0], dtype_of<Index>));
    return results.slice(1, results.size);
  }

 private:
  struct AnyGoesOn {
    static constexpr void make(Builder& builder) {
      builder.argument(0, counter_dtype);
      const List<int> arguments = BodyArguments{builder, Body::program, 1}.for_all_arguments();
      builder.outputs.push(largest_lane(builder, builder.call(Test::program, arguments.data)[0]));
    }
  };
  struct Counting {
    static constexpr void make(Builder& builder) {
      const int count = builder.argument(0, counter_dtype);
      const List<int> arguments = BodyArguments{builder, Body::program, 1}.for_all_arguments();
      const int is_live = builder.call(Test::program, arguments.data)[0];
      const int next = builder.emit<op::Add>(count, builder.literal(1, counter_dtype));
      builder.outputs.push(builder.emit<op::Where>(is_live, next, count));
      builder.outputs.append(EachStep::step(builder, is_live, arguments, carries));
    }
  };
};

/// Its stacks get the largest count. A lane's entries past its own count mean nothing.
template <class Body, int Carries, int Sequences, bool Backward, int... On>
struct Converging<Scan<Body, Carries, Sequences, Backward>, Ints<1, On...>> {
  using Results = typename VaryingResults<Scan<Body, Carries, Sequences, Backward>, Ints<1, On...>>::type;
  using EachStep = MaskedCall<Body, typename StepFlags<Carries, Results, Ints<1, On...>>::type>;
  static constexpr bool applies = !updates_large_carry(Body::program, Carries) && EachStep::is_possible;

  static constexpr List<int> record(Builder& builder, const List<int>& operands) {
    const int steps = largest_lane(builder, operands[0]);
    const int first = Backward ? builder.emit<op::Sub>(steps, builder.index(1)) : builder.index(0);
    List<int> given = operands;
    given[0] = builder.convert(first, counter_dtype);
    given.push(builder.convert(operands[0], counter_dtype));
    const List<int> results =
        record_scan<BuiltProgram<Predicated>, Carries + 1, Sequences, Backward>(builder, steps, given);
    return results.slice(1, results.size);
  }

 private:
  struct Predicated {
    static constexpr void make(Builder& builder) {
      const int index = builder.argument(0, counter_dtype);
      const List<int> arguments = BodyArguments{builder, Body::program, 1}.for_all_arguments();
      int compared[] = {index, builder.argument(1 + arguments.size, counter_dtype)};
      const int is_live = builder.elementwise(op_info<op::Less>, dtype_of<bool>, compared, 2);
      builder.outputs.push(builder.emit<op::Add>(index, builder.literal(Backward ? -1 : 1, counter_dtype)));
      builder.outputs.append(EachStep::step(builder, is_live, arguments, Carries));
    }
  };
};

/// Whether each extent of the op's results is uniform, or is the count of a stack that only loops of that count read.
constexpr bool has_convergent_shapes(const Program& program, int id, const bool* varies) {
  const auto is_loop = [&](int op) { return is_counted_loop(program.role(op)); };
  for (const int result : program.results_of(id)) {
    for (int axis = 0; axis < program.nodes[result].rank; ++axis) {
      const int count = program.extent(result, axis);
      if (!varies[count]) continue;
      if (axis > 0 || !is_loop(id) || count != program.input(id, 0)) return false;
      if (std::count(program.outputs, program.outputs + program.output_count, result) > 0) return false;
      for (int user = result + 1; user < program.size; ++user)
        for (int k = 0; k < program.nodes[user].arity; ++k)
          if (program.input(user, k) == result && !(is_loop(user) && program.input(user, 0) == count && k > 0))
            return false;
    }
  }
  return true;
}

/// The pass that replaces each op with a body to which its Rule applies. The Program has no dead code.
template <template <class, class> class Rule, class Arguments> struct Replacing {
  static constexpr bool grows = true;

  template <StaticProgram P, int Id>
  using RuleAt = Rule<OpOfNode<P, Id>, typename VaryingIn<P, Arguments>::template Operands<Id>>;
  template <StaticProgram P, int Id>
  static constexpr bool applies_at =
      RuleAt<P, Id>::applies && has_convergent_shapes(P::program, Id, VaryingIn<P, Arguments>::nodes.data);

  template <StaticProgram P> static constexpr bool applies() {
    return []<int... Id>(Ints<Id...>) { return (applies_at<P, Id> || ...); }(IntsOf<&Varying<P>::ops>{});
  }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    const Program& from = P::program;
    List<int> known(from.size, absent);
    rewrite(from, to, [&](int id, const int* new_id) {
      if (from.nodes[id].op->runs_bodies)
        [&]<int... Id>(Ints<Id...>) {
          ((id == Id ? replace<P, Id>(to, new_id, known) : void()), ...);
        }(IntsOf<&Varying<P>::ops>{});
      if (from.nodes[id].op->runs_bodies && known[from.result(id, 0)] != absent) return known[from.result(id, 0)];
      return known[id] != absent ? known[id] : to.copy(from, id, new_id);
    });
  }

 private:
  template <StaticProgram P, int Id>
  static constexpr void replace([[maybe_unused]] Builder& to, [[maybe_unused]] const int* new_id,
                                [[maybe_unused]] List<int>& known) {
    if constexpr (applies_at<P, Id>) {
      const GradientScope scope(to, false);
      List<int> operands = P::program.inputs_of(Id);
      for (int& operand : operands) operand = new_id[operand];
      const List<int> results = RuleAt<P, Id>::record(to, operands);
      for (int k = 0; k < results.size; ++k) known[P::program.result(Id, k)] = results[k];
    }
  }
};

/// P, which is simplified, after the Rule for as long as that applies: a side that was inlined may hold more ops.
template <template <class, class> class Rule, StaticProgram P, class Arguments>
struct AfterRule : std::type_identity<P> {};
template <template <class, class> class Rule, StaticProgram P, class Arguments>
  requires(Replacing<Rule, Arguments>::template applies<P>())
struct AfterRule<Rule, P, Arguments>
    : AfterRule<Rule, typename Simplified<Rewritten<Replacing<Rule, Arguments>, P>>::type, Arguments> {};

/// Body, with as little divergence as can be had.
template <StaticProgram Body, class Arguments>
using Converged = typename AfterRule<Converging, typename Simplified<Body>::type, Arguments>::type;

/// The same, ready to be batched.
template <StaticProgram Body, class Arguments>
using ForLanes = typename AfterRule<Splitting, Converged<Body, Arguments>, Arguments>::type;

}  // namespace constgrad::detail
