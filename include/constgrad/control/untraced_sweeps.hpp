// Untraced code under a Jacobian. It gives all its derivatives in one run, which the sweeps must then share.
#pragma once
#include <constgrad/autodiff/differentiation.hpp>
#include <constgrad/control/body.hpp>
#include <constgrad/control/edges.hpp>

namespace constgrad::detail {

struct ToManySweeps {
  static constexpr bool OpInfo::* flag = &OpInfo::is_untraced;
  template <class C> static constexpr const OpInfo* op_for() { return op_info<typename C::Op, for_many_sweeps>; }
};

/// In a Differentiation, it stands for F with that promise made to its untraced ops.
template <class F> struct SweptOften {};

template <class F, int... I, class... In>
struct ArgumentCheck<SweptOften<F>, Ints<I...>, In...> : ArgumentCheck<F, Ints<I...>, In...> {};

template <class F, class... In> struct SourceOf<SweptOften<F>, In...> : SourceOf<F, In...> {
  using Written = typename SourceOf<F, In...>::type;
  using type = std::conditional_t<Written::program.has(Role::untraced), WithOpsSwapped<Written, ToManySweeps>, Written>;
};

/// The node that `id` is, but for its shape and a product with 1.
constexpr int under_views(const Program& program, int id) {
  if (program.role(id) == Role::reshape) return under_views(program, program.input(id, 0));
  for (int k = 0; k < 2 && (program.role(id) == Role::mul || program.role(id) == Role::mul_no_nan); ++k) {
    const Node& factor = program.nodes[program.input(id, k)];
    if (factor.op->role == Role::literal && factor.value() == 1) return under_views(program, program.input(id, 1 - k));
  }
  return id;
}

/// A Differentiation whose results are those of one untraced op, and whose chosen arguments are operands of it. Its
/// Jacobian needs no sweep.
template <class S, Mode M> class OwnJacobian {
  static constexpr Program program = S::P::program;
  static constexpr const bool* active = S::template Analysis<M>::result.active;

  static constexpr int result_of(int row) { return under_views(program, program.outputs[row]); }
  static constexpr int op_of(int result) {
    return program.role(result) == Role::result ? program.input(result, 0) : result;
  }
  static constexpr int op = S::main_leaves > 0 ? op_of(result_of(0)) : 0;

  static constexpr int count_in(const List<int>& ids, int id) {
    return static_cast<int>(std::count(ids.begin(), ids.end(), id));
  }
  /// Among those of the nodes that are active.
  static constexpr int place_in(const List<int>& ids, int id) {
    return static_cast<int>(
        std::count_if(ids.begin(), std::find(ids.begin(), ids.end(), id), [](int each) { return active[each]; }));
  }

  template <int... K> static auto activity(Ints<K...>) -> Ints<active[program.input(op, K)]...>;
  template <int... R> static auto demand(Ints<R...>) -> Ints<active[program.result(op, R)]...>;

  static constexpr bool is_all_one_op(int rows) {
    for (int row = 0; row < rows; ++row)
      if (op_of(result_of(row)) != op || !active[program.outputs[row]] || !Flags<typename S::OutputFlags>::values[row])
        return false;
    const List<int> operands = program.inputs_of(op);
    for (const int operand : operands)
      if (active[operand] && program.role(operand) != Role::argument) return false;
    for (const int leaf : S::chosen)
      if (!active[program.argument(leaf)] || count_in(operands, program.argument(leaf)) != 1) return false;
    return true;
  }

 public:
  static constexpr bool exists = program.role(op) == Role::untraced && is_all_one_op(S::main_leaves);

  /// Row by row, each as a flat array. `primal` has the builder's node for each of the Program's.
  static constexpr List<int> blocks(Builder& builder, const List<int>& primal) {
    using Asked = Activity<decltype(activity(Count<program.nodes[op].arity>{})),
                           decltype(demand(Count<program.nodes[op].op->results>{}))>;
    const List<int> operands = program.inputs_of(op), results = program.results_of(op);
    List<int> x, z, all;
    for (const int operand : operands) x.push(primal[operand]);
    for (const int result : results) z.push(primal[result]);

    const List<int> found =
        Gradient<typename CallAt<program.nodes[op].op>::Op>::template blocks<M, Asked>(builder, x, z);
    for (int row = 0; row < S::main_leaves; ++row)
      for (const int leaf : S::chosen)
        all.push(found[place_in(results, result_of(row)) * static_cast<int>(S::chosen.size()) +
                       place_in(operands, program.argument(leaf))]);
    return all;
  }
};

}  // namespace constgrad::detail
