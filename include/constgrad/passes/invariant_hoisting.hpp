// Loop-invariant code motion: costly work on a loop's constants is done once, and becomes one more constant.
//
//   repeat(n, s -> inverse(a) * s, x)      ==>      b = repeat(min(n, 1), _ -> inverse(a), zeros)
//                                                   repeat(n, s -> b * s, x)
//
// That work is a loop too, the *prelude*, so that a loop of no steps still computes nothing and raises no error.
#pragma once
#include <constgrad/passes/invariant_split.hpp>
#include <constgrad/passes/options.hpp>
#include <constgrad/passes/while_merging.hpp>

namespace constgrad::detail {

/// The loops that may take more than one step. So a prelude gets none of its own. Nor does a loop that will
/// share the steps of a while_loop, as its prelude would have to wait for their count.
constexpr List<int> long_loops(const Program& program) {
  const auto is_at_most_one = [&](int id) {
    return program.role(id) == Role::literal && program.nodes[id].value() <= 1;
  };
  List<int> ids;
  for (int id = 0; id < program.size; ++id) {
    const Role role = program.nodes[id].op->role;
    if (!is_counted_loop(role) || counting_loop(program, id) != absent) continue;
    const int count = program.input(id, 0);
    const bool is_capped = same(program.nodes[count].op, op_info<ExtentArithmetic, ExtentArithmetic::min>) &&
                           (is_at_most_one(program.input(count, 0)) || is_at_most_one(program.input(count, 1)));
    if (!is_capped && !is_at_most_one(count) && program.nodes[id].op->body_size <= cost::most_searched_body_nodes)
      ids.push(id);
  }
  return ids;
}
// Clang 16 does not destroy a temporary List inside a template argument.
template <StaticProgram P> inline constexpr int long_loop_count = long_loops(P::program).size;
template <StaticProgram P> inline constexpr FixedList<int, long_loop_count<P>> long_loops_of = long_loops(P::program);

/// passes/loop_merging.hpp says what the op of a loop has.
class InvariantHoisting {
 public:
  static constexpr bool grows = true;

  template <StaticProgram P> static constexpr bool applies() {
    return
        []<int... Id>(Ints<Id...>) { return ((Halves<OpAt<P, Id>>::count > 0) || ...); }(IntsOf<&long_loops_of<P>>{});
  }

  template <StaticProgram P> static constexpr void run(Builder& to) {
    [&]<int... Id>(Ints<Id...>) {
      const Replacement replacements[] = {replacement<OpAt<P, Id>>(Id)...};
      replace_loops(P::program, to, replacements, sizeof...(Id));
    }(IntsOf<&long_loops_of<P>>{});
  }

 private:
  template <StaticProgram P, int Id> using OpAt = typename CallAt<P::program.nodes[Id].op>::Op;

  template <class O> struct Halves {
    static constexpr InvariantSplit split() { return {O::body(), O::carries + O::sequences}; }
    static constexpr int count = split().hoisted.size;

    struct Prelude {
      static constexpr void make(Builder& builder) { split().make_prelude(builder); }
    };
    struct Rest {
      static constexpr void make(Builder& builder) { split().make_rest(builder); }
    };
    template <class Maker, int Carries, int Sequences>
    using Loop =
        typename O::template With<typename BodyUnder<BuiltProgram<Maker>, O::passes>::type, Carries, Sequences>;
  };

  struct Replacement {
    int id = absent;  ///< of the loop, if anything of it moves
    Program body;
    int carries = 0, sequences = 0;
    const OpInfo *prelude = nullptr, *rest = nullptr;
  };

  template <class O> static constexpr Replacement replacement([[maybe_unused]] int id) {
    using H = Halves<O>;
    if constexpr (H::count > 0) {
      return {id,
              O::body(),
              O::carries,
              O::sequences,
              op_info<typename H::template Loop<typename H::Prelude, H::count, 0>>,
              op_info<typename H::template Loop<typename H::Rest, O::carries, O::sequences>>};
    } else {
      return {};
    }
  }

  static constexpr void replace_loops(const Program& from, Builder& to, const Replacement* loops, int count) {
    rewrite(from, to, [&](int id, const int* new_id) {
      const Replacement* const loop =
          std::find_if(loops, loops + count, [&](const auto& each) { return each.id == id; });
      if (loop == loops + count) return to.copy(from, id, new_id);
      const GradientScope scope(to, from.nodes[id].in_gradient);
      List<int> operands = from.inputs_of(id);
      for (int& operand : operands) operand = new_id[operand];
      const InvariantSplit split(loop->body, loop->carries + loop->sequences);
      operands.append(
          split.record_prelude(to, loop->prelude, operands[0], loop->carries, operands.slice(1, operands.size)));
      return to.add(loop->rest, from.nodes[id].dtype, operands, from.mapped_extents(id, new_id));
    });
  }
};

}  // namespace constgrad::detail
