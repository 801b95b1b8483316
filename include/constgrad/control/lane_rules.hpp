// The batched forms of loops and branches whose lanes agree: the batch of a loop is a loop of batches.
//
//   batch(n, xs):                              repeat(k, xs):
//     repeat(k, x):                   ==>        ss: [n] -> sin(ss)
//       s -> sin(s)
//
// control/convergence.hpp first makes the lanes agree.
#pragma once
#include <constgrad/control/convergence.hpp>
#include <constgrad/control/lane_kernels.hpp>

namespace constgrad::detail {

/// If `is_possible`, it has a `record` and `VaryingOperands`, as a LaneOp. Totals flags the results that are totals.
template <Index Width, class O, class Operands, class Totals> struct LaneRule {
  static constexpr bool is_possible = false;
};

template <int... On> constexpr bool is_set(Ints<On...> /*flags*/, int k) {
  return k < int{sizeof...(On)} && Flags<Ints<On...>>::values[k];
}

/// A body on a block of Width lanes, which may be `dyn`. The flags are of its Arguments that vary, of its Outputs that
/// are returned as batches, and of those that are Summed over the lanes instead. The arguments that are Totals arrive
/// as such sums.
template <Index Width, StaticProgram Body, class Arguments, class Outputs, class Summed = Ints<>, class Totals = Ints<>>
class InLanes {
 public:
  using P = ForLanes<Body, Arguments>;

 private:
  using Nodes = VaryingIn<P, Arguments>;
  static constexpr int size = P::program.size, argument_count = Body::program.argument_count();

  static constexpr bool has_lanes(int argument) { return is_set(Arguments{}, argument) && !is_set(Totals{}, argument); }

  static constexpr FixedList<bool, size> totals = [] {
    List<bool> summed;
    for (int k = 0; k < P::program.output_count; ++k) summed.push(is_set(Summed{}, k));
    List<bool> found = find_totals(P::program, summed, Nodes::nodes.data);
    for (int id = 0; id < size; ++id)
      if (P::program.role(id) == Role::argument && !is_set(Totals{}, P::program.position(id))) found[id] = false;
    return found;
  }();

  template <int Id, int... K> static auto total_results(Ints<K...>) -> Ints<totals[P::program.result(Id, K)]...>;
  template <int Id>
  using RuleAt = LaneRule<Width, OpOfNode<P, Id>, typename Nodes::template Operands<Id>,
                          decltype(total_results<Id>(Count<P::program.nodes[Id].op->results>{}))>;

  template <int Id> static constexpr bool is_possible_at() {
    if constexpr (Nodes::nodes[Id]) return RuleAt<Id>::is_possible;
    return true;
  }

  template <int Id> static constexpr LaneOp lane_op() {
    if constexpr (Nodes::nodes[Id]) return {&RuleAt<Id>::record, Flags<typename RuleAt<Id>::VaryingOperands>::values};
    return {};
  }

  static constexpr LaneBatcher batcher(Builder& builder, int length) {
    List<bool> varies(size), is_total(size), is_sequence;
    std::copy_n(Nodes::nodes.data, size, varies.data);
    std::copy_n(totals.data, size, is_total.data);
    for (int k = 0; k < argument_count; ++k) is_sequence.push(has_lanes(k));
    return {builder, P::program, length, is_sequence, varies, is_total};
  }

  static constexpr FixedList<int, size> kernel_nodes = [] {
    Builder unused;
    return batcher(unused, 0).kernel_nodes();
  }();

  /// Simplification could hide a total, or let a lane's value reach an output that was taken for uniform.
  static constexpr bool keeps_its_flags() {
    for (int id = 0; id < size; ++id)
      if (P::program.role(id) == Role::argument && is_set(Totals{}, P::program.position(id)) && !totals[id])
        return false;
    for (int k = 0; k < P::program.output_count; ++k)
      if (Nodes::nodes[P::program.outputs[k]] && !is_set(Outputs{}, k) && !is_set(Summed{}, k)) return false;
    return true;
  }

  static constexpr bool has_rules() {
    Builder unused;
    return size <= cost::most_nodes_in_lanes && keeps_its_flags() && batcher(unused, 0).is_possible();
  }

  /// An argument for each of the body's, from `position` on.
  static constexpr List<int> declare(Builder& builder, int position, int length) {
    List<int> all;
    const Program& body = Body::program;
    for (int k = 0; k < argument_count; ++k) {
      const int id = body.argument(k);
      List<Index> fixed(has_lanes(k) ? 1 : 0, Width);
      for (int axis = 0; axis < body.nodes[id].rank; ++axis) fixed.push(body.fixed_extent(id, axis));
      all.push(builder.argument(position + k, body.nodes[id].dtype, fixed.data, fixed.size));
      // It always holds, and lets the loops over the lanes fuse.
      if (has_lanes(k))
        builder.require(equality_check<ReadLanes>, {builder.extent(all[k], 0), length, builder.index(0),
                                                    builder.shape_node({}), builder.shape_node({})});
    }
    return all;
  }

 public:
  static constexpr bool is_possible = [] {
    if constexpr (has_rules())
      return []<int... Id>(Ints<Id...>) { return (is_possible_at<Id>() && ...); }(IntsOf<&Varying<P>::ops>{});
    return false;
  }();

  static constexpr bool sums_stored_matrices() {
    Builder unused;
    return batcher(unused, 0).sums_stored_matrices(SetFlags<Summed>::count);
  }

  /// Records the batched body. Its arguments start at `position`, and the block's length is the one at `length_at`.
  static constexpr void record(Builder& builder, int position, int length_at) {
    const int given = builder.argument(length_at, dtype_of<Index>);
    const int length = Width == dyn ? given : builder.index(Width);
    const List<int> arguments = declare(builder, position, length);
    LaneBatcher lanes = batcher(builder, length);
    [&]<int... Id, int... Kernel>(Ints<Id...>, Ints<Kernel...>) {
      const LaneOp ops[] = {lane_op<Id>()..., LaneOp{}};
      const LaneKernel kernels[] = {lane_kernel<P, Kernel>()..., LaneKernel{}};
      lanes.run(arguments.data, ops, kernels);
    }(IntsOf<&Varying<P>::ops>{}, IntsOf<&kernel_nodes>{});
    for (int k = 0; k < P::program.output_count; ++k)
      builder.outputs.push(is_set(Summed{}, k) ? lanes.summed_output(k) : lanes.output(k, is_set(Outputs{}, k)));
  }

  /// As the body of a loop or a branch, whose last argument is the length.
  struct Maker {
    static constexpr void make(Builder& builder) { record(builder, 0, argument_count); }
  };
  /// A few lanes are a small value, which must not be taken apart.
  using Batched = typename BodyUnder<BuiltProgram<Maker>, Passes{.splitting = Width == dyn}>::type;
};

template <int... On> auto after_uniform(Ints<On...>) -> Ints<0, On...>;

/// The operands but the first, and then the length.
constexpr List<int> arguments_and_length(const List<int>& operands, int length) {
  List<int> all = operands.slice(1, operands.size);
  all.push(length);
  return all;
}

/// Sequences and stacks have the steps on axis 0, and the lanes after that.
template <Index Width, class Body, int Carries, int Sequences, bool Backward, int... On, class Totals>
struct LaneRule<Width, Scan<Body, Carries, Sequences, Backward>, Ints<0, On...>, Totals> {
  using Results = typename VaryingResults<Scan<Body, Carries, Sequences, Backward>, Ints<0, On...>>::type;
  using Arguments = typename StepFlags<Carries, Results, Ints<0, On...>>::type;
  using VaryingOperands = decltype(after_uniform(Arguments{}));
  using EachStep = InLanes<Width, Body, Arguments, Results, Totals, Totals>;
  static constexpr bool is_possible = EachStep::is_possible;

  static constexpr List<int> record(Builder& builder, int length, const List<int>& operands) {
    List<int> given = arguments_and_length(operands, length);
    for (int k = Carries; k < Carries + Sequences; ++k)
      if (is_set(Arguments{}, k)) given[k] = swapped_axes(builder, given[k]);
    List<int> results =
        record_scan<typename EachStep::Batched, Carries, Sequences, Backward>(builder, operands[0], given);
    for (int k = Carries; k < results.size; ++k)
      if (is_set(Results{}, k)) results[k] = swapped_axes(builder, results[k]);
    return results;
  }
};

template <Index Width, class Test, class Body, int Carries, class Operands, class Totals>
struct LaneRule<Width, While<Test, Body, Carries>, Operands, Totals> {
  static constexpr int carries = Carries;
  using Results = typename VaryingResults<While<Test, Body, Carries>, Operands>::type;
  using Arguments = typename StepFlags<carries, Results, Operands>::type;
  using VaryingOperands = decltype(after_uniform(Arguments{}));
  using Condition = InLanes<Width, Test, Arguments, Ints<>>;
  using EachStep = InLanes<Width, Body, Arguments, Results>;
  static constexpr bool is_possible = !is_set(Results{}, carries) && Condition::is_possible && EachStep::is_possible;

  static constexpr List<int> record(Builder& builder, int length, const List<int>& operands) {
    List<int> results = record_while<typename Condition::Batched, typename EachStep::Batched>(
        builder, arguments_and_length(operands, length));
    results.push(count_of_while(results));
    return results;
  }
};

template <Index Width, class Then, class Else, int... On, class Totals>
struct LaneRule<Width, Cond<Then, Else>, Ints<0, On...>, Totals> {
  using VaryingOperands = Ints<0, On...>;
  template <class Body>
  using Side = InLanes<Width, Body, Ints<On...>, typename VaryingResults<Cond<Then, Else>, VaryingOperands>::type>;
  static constexpr bool is_possible = Side<Then>::is_possible && Side<Else>::is_possible;

  static constexpr List<int> record(Builder& builder, int length, const List<int>& operands) {
    return record_cond<typename Side<Then>::Batched, typename Side<Else>::Batched>(
        builder, operands[0], arguments_and_length(operands, length));
  }
};

}  // namespace constgrad::detail
