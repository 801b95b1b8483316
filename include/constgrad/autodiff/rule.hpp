// A derivative rule, traced once for each signature of its op. The sweeps then only copy these small Programs.
#pragma once
#include <constgrad/compile/tracer.hpp>

namespace constgrad::detail {

enum class Mode { reverse, forward };

/// What a rule returns for one input.
struct Entry {
  enum Kind { unregistered, zero, value, masking };
  Kind kind = unregistered;
  bool has_two_factors = false;
  int output = -1;  ///< of the rule's Program. Of two factors it is the outer, and the inner one precedes it
};

struct ActiveProgram;

struct Rule {
  enum Kind {
    none,
    partials,    ///< arguments: result, inputs
    vjp,         ///< arguments: cotangents, results, their usage if the op takes it, inputs
    jvp,         ///< arguments: tangents, results, inputs. Outputs: the results' tangents
    transposed,  ///< a vjp, which forward mode runs through `transpose`
  };
  enum Fault { sound, misfit, not_linear, untraceable, inherited };

  constexpr Entry entry(int input) const { return input < entry_count ? entries[input] : Entry{}; }
  constexpr const bool* needed_by(int output) const { return needs + output * program.size; }

  Kind kind = none;
  Fault fault = sound;
  Program program;
  const Entry* entries = nullptr;
  int entry_count = 0;
  const bool* needs = nullptr;  ///< for each output, the nodes that it depends on
  bool guarded = false, masks = false;
  const ActiveProgram* transpose = nullptr;
};

/// How to differentiate one Program in some of its arguments.
struct ActiveProgram {
  Program program;     ///< as the rules read it, which may be with strict slopes
  Program original;    ///< for the values of its outputs
  const int* rule_of;  ///< by node, or -1
  const bool* active;  ///< by node: between a differentiated argument and a differentiated result
  const Rule* const* rules;
};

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

template <class T> inline constexpr Entry entry_for{Entry::value};
template <> inline constexpr Entry entry_for<Zero>{Entry::zero};
template <> inline constexpr Entry entry_for<Unregistered>{Entry::unregistered};
template <class H> inline constexpr Entry entry_for<Masking<H>>{Entry::masking};
template <class Inner, class Outer>
inline constexpr Entry entry_for<TwoFactors<Inner, Outer>>{entry_for<Outer>.kind, true};

template <class... T> constexpr auto entries_of(std::tuple<T...>* /*result*/) {
  std::array<Entry, sizeof...(T) + 1> entries{entry_for<T>...};
  int output = 0;
  for (Entry& entry : entries) {
    if (entry.has_two_factors) ++output;
    if (entry.kind >= Entry::value) entry.output = output++;
  }
  return entries;
}

/// The tables of a Rule whose function F has been traced as P.
template <class P> struct RuleTables {
  static constexpr int count = std::tuple_size_v<typename P::Result>;
  static constexpr auto entries = entries_of(static_cast<typename P::Result*>(nullptr));
  static constexpr auto needs = [] {
    std::array<bool, static_cast<std::size_t>(P::program.size * P::program.output_count + 1)> all{};
    for (int k = 0; k < P::program.output_count; ++k) {
      bool* const row = all.data() + k * P::program.size;
      row[P::program.outputs[k]] = true, P::program.close(row);
    }
    return all;
  }();

  /// Each entry must be one handle: a scalar, or of the rank of what it is the derivative for.
  template <class... For> static constexpr bool fits(Types<For...> /*targets*/) {
    constexpr int ranks[] = {rank_of<For>...};
    int outputs = 0;
    for (std::size_t k = 0; k < count; ++k) {
      if (k >= sizeof...(For)) return false;
      if (entries[k].output == -1) continue;
      if (entries[k].has_two_factors) ++outputs;
      const int rank = P::program.nodes[P::program.outputs[outputs++]].rank;
      if (rank != 0 && rank != ranks[k]) return false;
    }
    return outputs == P::program.output_count;
  }

  template <class O, class Targets> static constexpr Rule rule(Rule::Kind kind) {
    return {kind,       fits(Targets{}) ? Rule::sound : Rule::misfit,
            P::program, entries.data(),
            count,      needs.data(),
            O::guarded, O::masks};
  }
};

template <class... T> using OneOrTuple = std::conditional_t<sizeof...(T) == 1, Nth<0, T...>, std::tuple<T...>>;

/// Derives the ActiveProgram that transposes the vjp rule traced as P, whose first arguments are its cotangents.
template <class P, int Cotangents> struct Transposition;

/// An op with a body passes on the objection to differentiating that body.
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
  using Inherited = typename BodyDiagnostic<O, M, Asked>::type;

  template <class F, class Targets, class... A> static constexpr Rule traced_rule(Rule::Kind kind) {
    using Diagnostic = TraceDiagnostic<F, A...>;
    if constexpr (std::is_void_v<Diagnostic>) {
      return RuleTables<ProgramOf<F, A...>>::template rule<O, Targets>(kind);
    } else {
      if (false) Diagnostic::say();
      return {Rule::none, Rule::untraceable, {}};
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

  static constexpr Rule find() {
    if constexpr ((!is_floating_v<ElementOf<Out>> && ...)) {
      return {};
    } else if constexpr (!std::is_void_v<Inherited>) {
      return {Rule::vjp, Rule::inherited, {}};
    } else if constexpr (has_partials()) {
      return traced_rule<PartialsOf<C, Asked>, Types<In...>, Z, In...>(Rule::partials);
    } else if constexpr (has_jvp()) {
      return traced_rule<JvpOf<C, Asked>, Types<Out...>, OneOrTuple<In...>, Z, In...>(Rule::jvp);
    } else if constexpr (!std::is_invocable_v<VjpOf<C, Asked>, Z, VjpResults, In...>) {
      return {};
    } else if constexpr (constexpr Rule vjp =
                             traced_rule<VjpOf<C, Asked>, Types<In...>, Z, VjpResults, In...>(Rule::vjp);
                         M == Mode::reverse || vjp.fault != Rule::sound) {
      return vjp;
    } else {
      return Transposition<ProgramOf<VjpOf<C, Asked>, Z, VjpResults, In...>, sizeof...(Out)>::rule(vjp);
    }
  }

  static constexpr Rule rule = find();
};

}  // namespace constgrad::detail
