// Prepares a StaticProgram for the sweeps: finds its active nodes, and traces their rules.
//
// Activity is found twice. The first time only the ops that declare NotDifferentiable stop a derivative, and rules are
// traced for the nodes that are active then. The second time a rule that returns `zero` stops it too. So a rule is
// never instantiated for a node that no derivative reaches.
//
// A problem comes back as a type, the Diagnostic, and is not raised. So the concept `Differentiable` can test for one,
// and only a call turns it into a static_assert.
#pragma once
#include <constgrad/autodiff/activity.hpp>
#include <constgrad/autodiff/linearity.hpp>
#include <constgrad/autodiff/rule_lookup.hpp>
#include <constgrad/autodiff/signatures.hpp>
#include <constgrad/autodiff/strict_slopes.hpp>

namespace constgrad::detail {

template <int Nodes> struct NodeActivity {
  bool varied[Nodes + 1]{};
  bool active[Nodes + 1]{};
};

/// In a rule every value is a tensor, so `*` is elementwise. Its run-time extents are `dyn`: operands already agree.
template <StaticProgram P, int Id, int... Axis>
auto rule_handle(Ints<Axis...>)
    -> Expr<TypeOf<P::program.nodes[Id].dtype>,
            StaticShape<sizeof...(Axis) == 0 ? Kind::scalar : Kind::tensor, P::program.fixed_extent(Id, Axis)...>>;
template <StaticProgram P, int Id, bool Shaped>
using RuleHandle = decltype(rule_handle<P, Id>(Count<Shaped ? P::program.nodes[Id].rank : 0>{}));

/// P in the flagged Arguments, for the flagged Outputs. Outputs past the flags count as flagged.
template <Mode M, StaticProgram P, class Arguments, class Outputs, class Outer = OuterSweep<>> class ActivityAnalysis {
  static constexpr int size = P::program.size;
  template <int Id> using CallOf = CallAt<P::program.nodes[Id].op>;

  static constexpr NodeActivity<size> activity(bool (*passes)(int, int)) {
    NodeActivity<size> nodes;
    find_varied(P::program, Flags<Arguments>::list, passes, nodes.varied);
    find_active(P::program, Flags<Outputs>::list, passes, nodes.varied, nodes.active);
    return nodes;
  }

  // The first time.

  static constexpr NodeClasses<size> ops = classes_by_op<size>(P::program);
  static constexpr auto stops = []<int... K>(Ints<K...>) {
    return std::array<bool, sizeof...(K) + 1>{
        std::is_base_of_v<NotDifferentiable, Gradient<typename CallOf<ops.first[K]>::Op>>...};
  }(Count<ops.count>{});
  static constexpr const bool* op_stops = stops.data();

  static constexpr bool may_pass(int id, int /*k*/) { return !op_stops[ops.class_of[id]]; }
  static constexpr NodeActivity<size> coarse = activity(&may_pass);

  static constexpr std::array<bool, size + 1> tracked = [] {
    std::array<bool, size + 1> nodes{};
    find_tracked(P::program, M, coarse.active, Flags<typename Outer::TrackedEnds>::list, nodes.data());
    return nodes;
  }();
  static constexpr const bool* tracks = tracked.data();
  static constexpr bool takes_sides =
      Outer::takes_sides || passes_through(P::program, coarse.active, &OpInfo::holds_kink_product);

  // The rules.

  static constexpr NodeClasses<size> signatures =
      classes_by_signature(P::program, ops, coarse.varied, coarse.active, tracks);

  template <class O, int Id, int... R, int... K> static auto asked(Ints<R...> /*results*/, Ints<K...> /*inputs*/) {
    if constexpr (O::selective) {
      using Ends = std::conditional_t<M == Mode::reverse, Ints<tracks[P::program.input(Id, K)]...>,
                                      Ints<tracks[P::program.result(Id, R)]...>>;
      return Activity<
          Ints<coarse.varied[P::program.input(Id, K)]...>, Ints<coarse.active[P::program.result(Id, R)]...>,
          std::conditional_t<O::runs_bodies, OuterSweep<Ends, takes_sides, M == Mode::forward>, OuterSweep<>>>{};
    } else {
      return Empty{};
    }
  }

  template <int Id, int... R, int... K> static auto rule_type(Ints<R...> /*results*/, Ints<K...> /*inputs*/) {
    using O = typename CallOf<Id>::Op;
    constexpr bool shaped = O::category != Category::elementwise;
    using Asked = decltype(asked<O, Id>(Ints<R...>{}, Ints<K...>{}));
    return RuleFor<M, CallOf<Id>, Asked, Types<RuleHandle<P, P::program.result(Id, R), shaped>...>,
                   Types<RuleHandle<P, P::program.input(Id, K), shaped>...>>{};
  }
  template <int Id>
  using RuleAt =
      decltype(rule_type<Id>(Count<P::program.nodes[Id].op->results>{}, Count<P::program.nodes[Id].arity>{}));

  static constexpr auto rule_table = []<int... S>(Ints<S...>) {
    return std::array<const Rule*, sizeof...(S) + 1>{&RuleAt<signatures.first[S]>::rule...};
  }(Count<signatures.count>{});
  static constexpr const Rule* const* rules = rule_table.data();

  // The second time.

  static constexpr bool passes(int id, int k) {
    return signatures.class_of[id] != absent && rules[signatures.class_of[id]]->passes_to(k);
  }
  static constexpr NodeActivity<size> exact = activity(&passes);

  template <int... S> static constexpr const Rule* strict_rules[] = {&StrictRule<RuleAt<signatures.first[S]>>::rule...};

  template <int... S> static constexpr ActiveProgram assemble(Ints<S...> /*signatures*/) {
    if constexpr (passes_through(P::program, coarse.active, &OpInfo::holds_norm_slope)) {
      return {StrictSlopes<P, Strict::function>::program,
              P::program,
              signatures.class_of,
              exact.active,
              strict_rules<S...>,
              tracks,
              takes_sides};
    } else {
      return {P::program, P::program, signatures.class_of, exact.active, rules, tracks, takes_sides};
    }
  }

  template <RuleProblem Problem, int Id> static constexpr auto diagnose_node() {
    using O = typename CallOf<Id>::Op;
    using T = TypeOf<P::program.nodes[P::program.result(Id, 0)].dtype>;
    if constexpr (Problem == RuleProblem::misfit) {
      return Diagnosed<RuleMisfit<O>>{};
    } else if constexpr (Problem == RuleProblem::not_linear) {
      return Diagnosed<NotLinear<O>>{};
    } else if constexpr (Problem == RuleProblem::untraceable) {
      return Diagnosed<AlreadyRefused>{};
    } else if constexpr (Problem == RuleProblem::in_body) {
      return Diagnosed<typename RuleAt<Id>::InBody>{};
    } else if constexpr (Problem == RuleProblem::integer) {
      return Diagnosed<IntegerOnThePath<O, T>>{};
    } else {
      return Diagnosed<NoGradientFor<O, T>>{};
    }
  }

 public:
  /// Whether output k may depend on the flagged arguments. It instantiates no rule.
  static constexpr bool varies(int k) { return coarse.varied[P::program.outputs[k]]; }

  /// By node, and it instantiates none either.
  static constexpr const bool* may_be_active() { return coarse.active; }

  static constexpr ActiveProgram result = assemble(Count<signatures.count>{});
  static constexpr NodeProblem first = first_problem(result);

  static constexpr auto diagnose() {
    if constexpr (first.problem == RuleProblem::none) {
      return Diagnosed<>{};
    } else {
      return diagnose_node<first.problem, first.node>();
    }
  }
  template <class Self = ActivityAnalysis> using Diagnostic = typename decltype(Self::diagnose())::type;
};

/// The reverse sweep of a vjp rule, in its cotangents, is the op's jvp.
template <class P, int Cotangents> struct Transposition {
  template <int... K> static auto all_flagged(Ints<K...>) -> Ints<(K >= 0)...>;
  using Analysis = ActivityAnalysis<Mode::reverse, P, decltype(all_flagged(Count<Cotangents>{})), Ints<>>;

  static constexpr Rule rule(Rule vjp) {
    if (Analysis::first.problem != RuleProblem::none) return {};
    vjp.kind = Rule::transposed;
    vjp.transpose = &Analysis::result;
    if (!is_linear(Analysis::result, Cotangents)) vjp.problem = RuleProblem::not_linear;
    return vjp;
  }
};

}  // namespace constgrad::detail
