// Idiom recognition: a root of a sum of squares is a norm. It is rewritten as one in a derivative that is
// differentiated again.
//
//   s = x * x + y * y      ==>      s = x * x + y * y
//   r = sqrt(s)                     r = NormOfEntries(s, x, y)
//
// At the origin the root's slope is infinite, and the sum's is 0. Beside a mask their product counts as 0, so a smooth
// function such as cos(r) would get a Hessian of 0. A norm's slope goes straight to x and y, and
// autodiff/strict_slopes.hpp makes that Hessian NaN. A first derivative is left as it was written, which is faster.
#pragma once
#include <constgrad/ir/built_program.hpp>
#include <constgrad/ops/internal/norm_of_entries.hpp>
#include <constgrad/passes/rewrite.hpp>

namespace constgrad::detail {

struct NormRecovery {
  static constexpr bool applies(const Program& program) {
    if (!program.has(Role::sqrt) && !program.has(Role::pow)) return false;
    const List<bool> is_sum = sums_of_squares(program);
    for (int id = 0; id < program.size; ++id)
      if (is_root(program, id) && is_sum[program.input(id, 0)]) return true;
    return false;
  }

  static constexpr void run(const Program& from, Builder& to) {
    const List<bool> is_sum = sums_of_squares(from);
    rewrite(from, to, [&](int id, const int* new_id) {
      if (!is_root(from, id) || !is_sum[from.input(id, 0)]) return to.copy(from, id, new_id);
      const GradientScope scope(to, from.nodes[id].in_gradient);
      return norm_of(from, to, from.input(id, 0), new_id);
    });
  }

 private:
  /// Past this many, the rest of a sum is a norm of its own. Each number of operands is a rule to compile.
  static constexpr int most_terms = 12;

  static constexpr bool is_constant(const Program& program, int id, long double value) {
    return program.role(id) == Role::literal && program.nodes[id].value() == value;
  }

  static constexpr bool is_root(const Program& program, int id) {
    const Role role = program.nodes[id].op->role;
    return role == Role::sqrt || (role == Role::pow && is_constant(program, program.input(id, 1), 0.5L));
  }

  static constexpr bool is_square(const Program& program, int id) {
    const Role role = program.nodes[id].op->role;
    return role == Role::square || (role == Role::mul && program.input(id, 0) == program.input(id, 1));
  }

  /// By node. A total that a loop builds up starts from the literal 0.
  static constexpr List<bool> sums_of_squares(const Program& program) {
    List<bool> is_sum(program.size);
    const auto is_term = [&](int id) { return is_sum.data[id] || is_constant(program, id, 0); };
    for (int id = 0; id < program.size; ++id) {
      const Node& node = program.nodes[id];
      if (node.arity == 0 || family(node.dtype) != Family::real) continue;
      const int first = program.links[node.first_input], last = program.links[node.first_input + node.arity - 1];
      switch (node.op->role) {
        case Role::add:
          is_sum.data[id] = (is_sum.data[first] || is_sum.data[last]) && is_term(first) && is_term(last);
          break;
        case Role::sum:
          is_sum.data[id] = is_sum.data[first] && (node.rank == 0 || node.rank == program.nodes[first].rank);
          break;
        case Role::reshape: is_sum.data[id] = is_sum.data[first]; break;
        default: is_sum.data[id] = is_square(program, id);
      }
    }
    return is_sum;
  }

  /// A new node whose square is the node `sum` of `from`.
  static constexpr int root_of(const Program& from, Builder& to, int sum, const int* new_id) {
    return is_square(from, sum) ? new_id[from.input(sum, 0)] : norm_of(from, to, sum, new_id);
  }

  /// The same, and never negative.
  static constexpr int norm_of(const Program& from, Builder& to, int sum, const int* new_id) {
    const Node& node = from.nodes[sum];
    const List<int> extents = from.mapped_extents(sum, new_id);
    if (node.op->role == Role::reshape)
      return to.with_shape<op::Reshape>(norm_of(from, to, from.input(sum, 0), new_id), extents);
    if (node.op->role == Role::sum)
      return to.add(op_info<op::Norm>, node.dtype, {root_of(from, to, from.input(sum, 0), new_id), new_id[sum]},
                    extents);

    List<int> operands{new_id[sum]}, pending{sum};
    while (pending.size > 0) {
      const int term = pending[--pending.size];
      if (from.role(term) == Role::add && (term == sum || operands.size + pending.size < most_terms)) {
        pending.push(from.input(term, 1));
        pending.push(from.input(term, 0));
      } else if (from.role(term) != Role::literal) {
        operands.push(root_of(from, to, term, new_id));
      }
    }
    return to.elementwise(op_info<NormOfEntries>, node.dtype, operands.data, operands.size);
  }
};

template <StaticProgram P> constexpr auto recover_norms();

/// P with its norms recovered, also in the bodies of its ops. It is P itself if there are none.
template <class P> using WithNorms = typename decltype(recover_norms<P>())::type;

struct RecoverInBodies {
  static constexpr bool OpInfo::* flag = &OpInfo::runs_bodies;
  template <class C> using Recovered = typename C::Op::template WithBodies<WithNorms>;
  template <class C> static constexpr const OpInfo* op_for() { return op_info<Recovered<C>>; }
};

template <StaticProgram P> struct BodiesOf {
  static constexpr FixedList<int, P::program.size> ids = nodes_flagged(P::program, &OpInfo::runs_bodies);

  template <class C> static constexpr bool changes = !std::is_same_v<RecoverInBodies::Recovered<C>, typename C::Op>;
  template <int... Id> static constexpr bool have_roots(Ints<Id...> /*ids*/) {
    return (changes<CallAt<P::program.nodes[Id].op>> || ...);
  }
};

template <StaticProgram P> constexpr auto recover_norms() {
  constexpr bool in_bodies = BodiesOf<P>::have_roots(IntsOf<&BodiesOf<P>::ids>{});
  using Inside = std::conditional_t<in_bodies, WithOpsSwapped<P, RecoverInBodies>, P>;
  if constexpr (NormRecovery::applies(P::program)) {
    return std::type_identity<Rewritten<NormRecovery, Inside>>{};
  } else {
    return std::type_identity<Inside>{};
  }
}

}  // namespace constgrad::detail
