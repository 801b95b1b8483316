// From `Gradient<Op>` to a Rule: finds which function it has for a signature, and traces that once.
#pragma once
#include <constgrad/autodiff/rule.hpp>
#include <constgrad/compile/tracer.hpp>

namespace constgrad::detail {

/// Calls a rule with what its op declares: an Activity if it is selective, and Attributes if it has them.
template <class C, class Asked, class F, class... X>
constexpr auto call_rule(const F& rule, const X&... x)
  requires(!C::Op::selective && !C::Op::attributed && requires { rule(x...); }) ||
          (!C::Op::selective && C::Op::attributed && requires { rule(typename C::Attrs{}, x...); }) ||
          (C::Op::selective && !C::Op::attributed && requires { rule(Asked{}, x...); }) ||
          (C::Op::selective && C::Op::attributed && requires { rule(Asked{}, typename C::Attrs{}, x...); })
{
  if constexpr (C::Op::selective && C::Op::attributed) {
    return rule(Asked{}, typename C::Attrs{}, x...);
  } else if constexpr (C::Op::selective) {
    return rule(Asked{}, x...);
  } else if constexpr (C::Op::attributed) {
    return rule(typename C::Attrs{}, x...);
  } else {
    return rule(x...);
  }
}

template <class T> constexpr auto as_tuple(const T& entries) { return std::tuple<T>{entries}; }
template <class... T> constexpr auto as_tuple(const std::tuple<T...>& entries) { return entries; }

#define CONSTGRAD_RULE_FUNCTION(Name, function)                                                               \
  template <class C, class Asked> struct Name {                                                               \
    using Registered = Gradient<typename C::Op>;                                                              \
    struct Call {                                                                                             \
      template <class... X, class G = Registered>                                                             \
      constexpr auto operator()(const X&... x) const -> decltype(G::function(x...)) {                         \
        return G::function(x...);                                                                             \
      }                                                                                                       \
    };                                                                                                        \
    template <class... X>                                                                                     \
    constexpr auto operator()(const X&... x) const -> decltype(as_tuple(call_rule<C, Asked>(Call{}, x...))) { \
      return as_tuple(call_rule<C, Asked>(Call{}, x...));                                                     \
    }                                                                                                         \
  }
CONSTGRAD_RULE_FUNCTION(PartialsOf, partials);
CONSTGRAD_RULE_FUNCTION(VjpOf, vjp);
CONSTGRAD_RULE_FUNCTION(JvpOf, jvp);
#undef CONSTGRAD_RULE_FUNCTION

template <class T> inline constexpr RuleOutput output_of{RuleOutput::value};
template <> inline constexpr RuleOutput output_of<Zero>{RuleOutput::zero};
template <> inline constexpr RuleOutput output_of<Unregistered>{RuleOutput::unregistered};
template <class H> inline constexpr RuleOutput output_of<Masking<H>>{RuleOutput::masking};
template <class Inner, class Outer>
inline constexpr RuleOutput output_of<TwoFactors<Inner, Outer>>{output_of<Outer>.kind, true};

/// Numbers the handles of a rule's result as its Program's outputs are.
template <class... T> constexpr auto outputs_of(std::tuple<T...>* /*result*/) {
  std::array<RuleOutput, sizeof...(T) + 1> outputs{output_of<T>...};
  int next = 0;
  for (RuleOutput& each : outputs) {
    if (each.has_two_factors) ++next;
    if (each.kind == RuleOutput::value || each.kind == RuleOutput::masking) each.output = next++;
  }
  return outputs;
}

/// The tables of a Rule whose function has been traced as P.
template <class P> struct RuleTables {
  static constexpr int count = std::tuple_size_v<typename P::Result>;
  static constexpr auto outputs = outputs_of(static_cast<typename P::Result*>(nullptr));
  static constexpr auto needs = [] {
    std::array<bool, static_cast<std::size_t>(P::program.size * P::program.output_count + 1)> all{};
    for (int k = 0; k < P::program.output_count; ++k) {
      bool* const row = all.data() + k * P::program.size;
      row[P::program.outputs[k]] = true;
      P::program.mark_live(row);
    }
    return all;
  }();

  /// Each output must be one handle: a scalar, or of the rank of what it is the derivative for.
  template <class... For> static constexpr bool fits(Types<For...> /*targets*/) {
    constexpr int ranks[] = {rank_of<For>...};
    int handles = 0;
    for (std::size_t k = 0; k < count; ++k) {
      if (k >= sizeof...(For)) return false;
      if (outputs[k].output == absent) continue;
      const int rank = P::program.nodes[P::program.outputs[outputs[k].output]].rank;
      if (rank != 0 && rank != ranks[k]) return false;
      handles = outputs[k].output + 1;
    }
    return handles == P::program.output_count;
  }

  template <class O, class Targets> static constexpr Rule rule(Rule::Kind kind) {
    return {.kind = kind,
            .problem = fits(Targets{}) ? RuleProblem::none : RuleProblem::misfit,
            .program = P::program,
            .outputs = outputs.data(),
            .output_count = count,
            .needs = needs.data(),
            .masks = O::masks};
  }
};

template <class... T> using OneOrTuple = std::conditional_t<sizeof...(T) == 1, Nth<0, T...>, std::tuple<T...>>;

/// The vjp rule traced as P, as a rule for forward mode. autodiff/activity_analysis.hpp defines it.
template <class P, int Cotangents> struct Transposition;

/// An op with a body passes on the diagnostic of differentiating that body.
template <class O, Mode M, class Asked> struct BodyDiagnostic : Diagnosed<> {};
template <class O, Mode M, class Asked>
  requires O::has_body
struct BodyDiagnostic<O, M, Asked> : Diagnosed<typename Gradient<O>::template Diagnostic<M, Asked>> {};

/// The rule of the Call C, in the Mode M, between handles of the types Out and In.
template <Mode M, class C, class Asked, class Results, class Inputs> struct RuleFor;

template <Mode M, class C, class Asked, class... Out, class... In>
struct RuleFor<M, C, Asked, Types<Out...>, Types<In...>> {
  using O = typename C::Op;
  using Z = OneOrTuple<Out...>;
  using VjpResults = std::conditional_t<O::takes_usage, std::pair<Z, Z>, Z>;
  using InBody = typename BodyDiagnostic<O, M, Asked>::type;

  template <class F, class Targets, class... A> static constexpr Rule traced_rule(Rule::Kind kind) {
    using Diagnostic = TraceDiagnostic<F, A...>;
    if constexpr (std::is_void_v<Diagnostic>) {
      return RuleTables<ProgramOf<F, A...>>::template rule<O, Targets>(kind);
    } else {
      if (false) Diagnostic::say();
      return {Rule::none, RuleProblem::untraceable};
    }
  }

  static constexpr bool has_partials() {
    constexpr bool complex = (is_complex_v<ElementOf<Out>> || ...) || (is_complex_v<ElementOf<In>> || ...);
    if constexpr (O::category != Category::elementwise || (complex && !O::holomorphic)) {
      return false;
    } else {
      return std::is_invocable_v<PartialsOf<C, Asked>, Z, In...>;
    }
  }

  static constexpr bool has_jvp() {
    if constexpr (M == Mode::forward) return std::is_invocable_v<JvpOf<C, Asked>, OneOrTuple<In...>, Z, In...>;
    return false;
  }

  static constexpr Rule from_vjp() {
    constexpr Rule vjp = traced_rule<VjpOf<C, Asked>, Types<In...>, Z, VjpResults, In...>(Rule::vjp);
    if constexpr (M == Mode::reverse || vjp.problem != RuleProblem::none) {
      return vjp;
    } else {
      return Transposition<ProgramOf<VjpOf<C, Asked>, Z, VjpResults, In...>, sizeof...(Out)>::rule(vjp);
    }
  }

  static constexpr Rule find() {
    if constexpr ((!is_floating_v<ElementOf<Out>> && ...)) {
      return {};
    } else if constexpr (!std::is_void_v<InBody>) {
      return {Rule::vjp, RuleProblem::in_body};
    } else if constexpr (has_partials()) {
      return traced_rule<PartialsOf<C, Asked>, Types<In...>, Z, In...>(Rule::partials);
    } else if constexpr (has_jvp()) {
      return traced_rule<JvpOf<C, Asked>, Types<Out...>, OneOrTuple<In...>, Z, In...>(Rule::jvp);
    } else if constexpr (!std::is_invocable_v<VjpOf<C, Asked>, Z, VjpResults, In...>) {
      return {};
    } else {
      return from_vjp();
    }
  }

  static constexpr Rule rule = find();
};

}  // namespace constgrad::detail
