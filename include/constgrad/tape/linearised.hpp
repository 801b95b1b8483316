// The derivatives of a function of leaves, as the engine derives them for a tape.
#pragma once
#include <constgrad/compile/on_leaves.hpp>
#include <constgrad/transforms/grad.hpp>

namespace constgrad::detail {

/// Fn on plain values, for results of the plain types Out. Returns them in a flat tuple.
template <class Fn, Options O, class... Out, class... X>
CONSTGRAD_HOST_INLINE std::tuple<Out...> on_plain(Types<Out...> /*results*/, const X&... x) {
  std::tuple<Out...> results;
  Workspace workspace;
  Invocation<Fn, O, X...>::template run<true>(workspace, results, x...);
  return results;
}

template <class... H> auto plain_types(Types<H...>) -> Types<PlainOf<H>...>;

/// Fn, as an inner tape runs it on the Vars of an outer one. That tape's derivative is part of a second derivative.
template <class Fn> struct UnderInnerTape : Fn {};
template <class Fn> inline constexpr bool is_under_inner_tape = false;
template <class Fn> inline constexpr bool is_under_inner_tape<UnderInnerTape<Fn>> = true;

/// Fn on the handles In, which are leaves, to be differentiated in those that Wanted flags.
template <class Fn, class Wanted, class... In> struct Linearised {
  using P = ProgramOf<Fn, In...>;
  using Outputs = Carriers<typename P::Result>;
  using Analysis = ActivityAnalysis<Mode::reverse, P, Wanted, Outputs, OuterSweep<Wanted, is_under_inner_tape<Fn>>>;

  template <int... K> static auto cotangents(Ints<K...>) -> std::tuple<Nth<K, In...>...>;
  using Cotangents = decltype(cotangents(typename SetFlags<Wanted>::type{}));

  /// From the cotangents of the Outputs and then the arguments, to the Wanted cotangents. Without the value they are
  /// those of a node on the tape, so they are marked.
  template <bool WithValue> struct FlatVjp : BuiltIn {
    constexpr auto operator()(const auto&... all) const {
      InsertionPoint point(all...);
      const List<int> given = leaf_nodes(point, all...);
      const int* const arguments = given.data + SetFlags<Outputs>::count;
      Sweep sweep(point.trace(), Analysis::result, arguments);
      List<Differential> seeds(P::program.output_count);
      Builder& builder = point.trace();
      for (int k = 0, next = 0; k < seeds.size; ++k) {
        if (!Flags<Outputs>::values[k]) continue;
        seeds[k] = outside_seed<VjpName>(builder, given[next++], sweep.output(k));
        if (!WithValue) seeds[k] = from_marked(builder, seeds[k].id);
      }
      List<int> ids;
      if (WithValue) ids = sweep.values();
      const List<Differential> cotangents = sweep.reverse(seeds, P::program.argument_count());
      for (const int k : Flags<Wanted>::positions())
        ids.push((WithValue ? or_zeros : marked_like<MarkMask>)(builder, cotangents[k], arguments[k]));
      return tree_of<std::conditional_t<WithValue, std::tuple<typename P::Result, Cotangents>, Cotangents>>(point, ids);
    }
  };

  /// Whether every rule on the way gives partials. Any other may be a watch, or not be linear in its cotangent.
  static constexpr bool has_partials() {
    return !any_rule([](const Rule& rule) { return rule.kind != Rule::partials; });
  }

  static constexpr bool may_mask() {
    return any_rule([](const Rule& rule) {
      for (int k = 0; k < rule.output_count; ++k)
        if (rule.outputs[k].kind == RuleOutput::masking) return true;
      return false;
    });
  }

  static constexpr bool passes_to(int argument) {
    for (int id = 0; id < P::program.size; ++id)
      if (P::program.role(id) == Role::argument && P::program.position(id) == argument)
        return Analysis::result.active[id];
    return false;
  }

 private:
  static constexpr bool any_rule(const auto& test) {
    const ActiveProgram& source = Analysis::result;
    for (int id = 0; id < source.program.size; ++id)
      if (source.active[id] && source.rule_index[id] != absent && test(source.rule(id))) return true;
    return false;
  }
};

}  // namespace constgrad::detail
