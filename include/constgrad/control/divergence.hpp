// Divergence analysis: which nodes of a batch's body *vary* from lane to lane. Any other is *uniform*, and is computed
// once. A loop's own index is uniform, unless its count varies.
#pragma once
#include <constgrad/control/cond_op.hpp>
#include <constgrad/control/while_op.hpp>

namespace constgrad::detail {

constexpr bool any_set(const List<bool>& flags) { return std::find(flags.begin(), flags.end(), true) != flags.end(); }

template <int... On> constexpr List<bool> list_of(Ints<On...> /*flags*/) {
  List<bool> all;
  (all.push(On != 0), ...);
  return all;
}

template <int First, int... Rest> auto all_but_first(Ints<First, Rest...>) -> Ints<Rest...>;
/// The flags of a body's arguments, from those of its op's operands.
template <class Operands> using ArgumentFlags = decltype(all_but_first(Operands{}));

template <StaticProgram P, int Id> using OpOfNode = typename CallAt<P::program.nodes[Id].op>::Op;

/// `mark(operands, results)` sets the flags of the results that vary, for an op with a body.
template <class O> struct Divergence {
  static constexpr void mark(const List<bool>& /*operands*/, List<bool>& results) {
    std::fill(results.begin(), results.end(), true);
  }
};

template <class O> constexpr List<bool> varying_results(const List<bool>& operands) {
  List<bool> results(O::results, O::results == 1 && any_set(operands));
  if (any_set(operands)) Divergence<O>::mark(operands, results);
  return results;
}

template <StaticProgram P> class Varying {
  static constexpr int op_count = nodes_flagged(P::program, &OpInfo::runs_bodies).size;

 public:
  /// The nodes that have a body.
  static constexpr FixedList<int, op_count> ops = nodes_flagged(P::program, &OpInfo::runs_bodies);

  /// By node, from the flags of the arguments.
  static constexpr List<bool> nodes(const List<bool>& arguments) {
    const Program& program = P::program;
    List<bool> varies(program.size);
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (node.op->role == Role::argument) varies.data[id] = arguments[node.position()];
      if (node.op->role == Role::largest_lane) continue;
      if (node.op->role == Role::result && program.nodes[program.input(id, 0)].op->runs_bodies) continue;
      for (int k = 0; k < node.arity; ++k)
        varies.data[id] = varies.data[id] || varies.data[program.links[node.first_input + k]];
      if (node.op->runs_bodies) mark_results(id, varies, IntsOf<&ops>{});
    }
    return varies;
  }

  static constexpr List<bool> outputs(const List<bool>& arguments) {
    const List<bool> varies = nodes(arguments);
    List<bool> found;
    for (int k = 0; k < P::program.output_count; ++k) found.push(varies[P::program.outputs[k]]);
    return found;
  }

 private:
  template <int... Id> static constexpr void mark_results(int id, List<bool>& varies, Ints<Id...> /*ops*/) {
    List<bool> operands, results;
    for (const int operand : P::program.inputs_of(id)) operands.push(varies[operand]);
    ((id == Id ? static_cast<void>(results = varying_results<OpOfNode<P, Id>>(operands)) : void()), ...);
    for (int k = 0; k < results.size; ++k) varies[P::program.result(id, k)] = results[k];
  }
};

/// The fixed point of a loop's carries. It leaves them among the `arguments`, and sets the `results` that vary.
template <StaticProgram Body> constexpr void mark_loop(List<bool>& arguments, int carries, List<bool>& results) {
  for (int k = 0; k < carries; ++k) results[k] = arguments[k] = arguments[k] || results[k];
  for (bool has_grown = true; has_grown;) {
    has_grown = false;
    const List<bool> outputs = Varying<Body>::outputs(arguments);
    for (int k = 0; k < outputs.size; ++k) {
      results[k] = results[k] || outputs[k];
      if (k < carries && results[k] && !arguments[k]) has_grown = arguments[k] = true;
    }
  }
}

template <class Body, int Carries, int Sequences, bool Backward>
struct Divergence<Scan<Body, Carries, Sequences, Backward>> {
  static constexpr void mark(const List<bool>& operands, List<bool>& results) {
    List<bool> arguments = operands.slice(1, operands.size);
    if (operands[0]) return Divergence<void>::mark(operands, results);
    mark_loop<Body>(arguments, Carries, results);
  }
};

template <class Test, class Body, int Carries> struct Divergence<While<Test, Body, Carries>> {
  static constexpr void mark(const List<bool>& operands, List<bool>& results) {
    List<bool> arguments = operands.slice(1, operands.size);
    mark_loop<Body>(arguments, Carries, results);
    if (Varying<Test>::outputs(arguments)[0]) Divergence<void>::mark(operands, results);
  }
};

template <class Then, class Else> struct Divergence<Cond<Then, Else>> {
  static constexpr void mark(const List<bool>& operands, List<bool>& results) {
    const List<bool> arguments = operands.slice(1, operands.size);
    const List<bool> first = Varying<Then>::outputs(arguments), second = Varying<Else>::outputs(arguments);
    for (int k = 0; k < results.size; ++k) results[k] = results[k] || operands[0] || first[k] || second[k];
  }
};

/// The same analysis as constants, for the Arguments that vary.
template <StaticProgram P, class Arguments> struct VaryingIn {
  static constexpr FixedList<bool, P::program.size> nodes = Varying<P>::nodes(list_of(Arguments{}));

  template <int Id, int... K> static auto operands(Ints<K...>) -> Ints<nodes[P::program.input(Id, K)]...>;
  template <int Id> using Operands = decltype(operands<Id>(Count<P::program.nodes[Id].arity>{}));
};

/// The flags of the results of the op O.
template <class O, class Operands> struct VaryingResults {
  static constexpr FixedList<bool, O::results> flags = varying_results<O>(list_of(Operands{}));
  using type = IntsOf<&flags>;
};

/// Those of the arguments of a loop's body, in which its first Carries results count.
template <int Carries, class Results, class Operands> struct StepFlags {
  static constexpr bool varies(int k) {
    return k < Carries ? Flags<Results>::values[k] : Flags<Operands>::values[k + 1];
  }
  using type = FlagsFrom<Flags<Operands>::size - 1, &varies>;
};

}  // namespace constgrad::detail
