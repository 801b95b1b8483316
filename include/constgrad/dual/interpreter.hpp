// Runs a small Program of scalars on duals and numbers, node by node. It is the rule of an op, or a named function.
// Each node has a type of its own, so a value that no dual reaches stays a plain number.
#pragma once
#include <constgrad/core/unroll.hpp>
#include <constgrad/dual/traits.hpp>
#include <constgrad/ir/stored_program.hpp>

namespace constgrad::detail::duals {

/// The elementwise Call C, on operands in the dtypes that its kernel takes. dual/chain_rule.hpp defines it.
template <class C, class... X> CONSTGRAD_HOST_INLINE auto apply(const X&... x);

constexpr bool is_interpretable(const Program& program) {
  for (int id = 0; id < program.size; ++id) {
    const Node& node = program.nodes[id];
    const bool is_simple =
        node.op->category == Category::elementwise || node.op->role == Role::literal || node.op->role == Role::argument;
    if (!is_simple || node.rank > 0 || is_complex(node.dtype) || is_half(node.dtype)) return false;
  }
  return true;
}

/// Only the nodes that `Needed::holds(id)` are computed.
template <StaticProgram P, class Needed> class Interpreter {
 public:
  /// `finish(values...)`, with a value for each node. The first nodes are the arguments.
  template <class Finish, class... V> CONSTGRAD_HOST_INLINE static auto run(const Finish& finish, const V&... values) {
    constexpr int id = sizeof...(V);
    if constexpr (id == P::program.size) {
      return finish(values...);
    } else if constexpr (!Needed::holds(id)) {
      return run(finish, values..., NoValue{});
    } else if constexpr (P::program.role(id) == Role::literal) {
      return run(finish, values..., literal<id>);
    } else {
      return run(finish, values..., compute<id>(Count<P::program.nodes[id].arity>{}, values...));
    }
  }

 private:
  template <int Id>
  static constexpr auto literal = from_literal<TypeOf<P::program.nodes[Id].dtype>>(P::program.nodes[Id].value());

  template <int Id, int... K, class... V>
  CONSTGRAD_HOST_INLINE static auto compute(Ints<K...> /*operands*/, const V&... values) {
    return duals::apply<CallAt<P::program.nodes[Id].op>>(nth<P::program.input(Id, K)>(values...)...);
  }
};

}  // namespace constgrad::detail::duals
