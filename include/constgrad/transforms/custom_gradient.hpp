// A function with a derivative rule of the user's own.
#pragma once
#include <constgrad/autodiff/rule.hpp>
#include <constgrad/transforms/bind.hpp>
#include <functional>

namespace constgrad {
namespace detail {

/// Operands: the leaves of a function's Result, which it returns, and then those of its arguments In.
/// The derivative skips the first and goes by Rule to the others. A pass removes it, so it has no kernel.
template <class Rule, class Result, class... In> struct CustomGradient : OpaqueOp {
  static constexpr std::string_view name = "CustomGradient";
  static constexpr Role role = Role::custom_gradient;
  static constexpr bool has_body = true;
  static constexpr int results = leaf_count<Result>;
};

/// What a rule gave for one argument, as an entry for each of its leaves.
template <class Argument, class Given> constexpr auto leaf_entries(const Given& given) {
  if constexpr (std::is_same_v<Given, Zero> || std::is_same_v<Given, Unregistered>) {
    return []<class... L>(Types<L...>) { return std::tuple<Repeat<Given, L>...>{}; }(Leaves<Argument>{});
  } else if constexpr (EqualBranches<Given, Argument>) {
    return Branch<Given>::unpack(given, [](const auto&... child) {
      return [&]<class... A>(Types<A...>) {
        return std::tuple_cat(leaf_entries<A>(child)...);
      }(typename Branch<Argument>::Children{});
    });
  } else if constexpr (IsBranch<Given> || IsBranch<Argument>) {
    return std::tuple{refuse<RuleMisfit<Argument, Given>>()};
  } else {
    return std::tuple{given};
  }
}

/// The tree `result`, as it comes out of the op O, which has the role of a custom gradient.
template <class O, class Result> constexpr Result marked(const auto& result, const auto&... in) {
  InsertionPoint point(result, in...);
  Trace& trace = point.trace();
  const List<int> inputs = leaf_nodes(point, result, in...);
  List<DType> dtypes;
  List<List<int>> extents;
  for (const int id : inputs.slice(0, leaf_count<Result>)) {
    dtypes.push(trace.dtype(id));
    extents.push(trace.extents(id));
  }
  const int first = trace.add_results(op_info<O>, inputs, dtypes.data, extents);
  return tree_of<Result>(point, consecutive(first, leaf_count<Result>));
}

template <class F, class Rule> struct WithRule : BuiltIn {
  template <class... In> constexpr auto operator()(const In&... in) const {
    if constexpr (!std::is_void_v<TraceDiagnostic<F, In...>>) {
      return refuse<TraceDiagnostic<F, In...>>();
    } else {
      using Result = typename Traced<F, In...>::Result;
      return marked<CustomGradient<Rule, Result, In...>, Result>(call_traced<F>(in...), in...);
    }
  }
};

template <class R, class... A> auto parameters_of(std::function<R(A...)>) -> Types<std::remove_cvref_t<A>...>;
template <class... A> auto leaves_of(Types<A...>) -> Leaves<A...>;
template <class... L> constexpr bool only_plain(Types<L...> /*leaves*/) { return (PlainValue<L> && ...); }
template <class... L> constexpr bool any_plain(Types<L...> /*leaves*/) { return (PlainValue<L> || ...); }

/// Whether F holds data, or has one signature, with a plain value in it.
template <class F>
concept OutsideRoutine =
    !Stateless<F> || requires(F f) { requires any_plain(decltype(leaves_of(parameters_of(std::function{f}))){}); };

/// tape/outside_rule.hpp specialises it.
template <class Way> struct OutsideRuleOn;

template <class F, class Rule> struct WithOutsideRule {
  template <class... A> constexpr auto operator()(const A&... arguments) const {
    if constexpr (only_plain(Leaves<A...>{})) {
      return f(arguments...);
    } else if constexpr (any_handle(Leaves<A...>{})) {
      return refuse<NotOnFirstTape<F, A...>>();
    } else {
      return OutsideRuleOn<Repeat<Taping, Types<A...>>>::call(f, rule, arguments...);
    }
  }

  [[no_unique_address]] F f;
  [[no_unique_address]] Rule rule;
};

}  // namespace detail

template <class Rule, class Result, class... In> struct Gradient<detail::CustomGradient<Rule, Result, In...>> {
  template <detail::Mode, class> using Diagnostic = detail::TraceDiagnostic<Rule, Result, Result, In...>;

  // The rule sees the kinds that the user had, not tensors.
  static constexpr auto vjp(auto g, auto z, auto... operands) {
    detail::InsertionPoint point(g, z, operands...);
    const auto all = detail::tree_of<std::tuple<Result, Result, Result, std::tuple<In...>>>(
        point, detail::leaf_nodes(point, g, z, operands...));
    const auto given = std::apply(
        [&](const In&... in) { return detail::call_traced<Rule>(std::get<0>(all), std::get<1>(all), in...); },
        std::get<3>(all));
    return std::tuple_cat(detail::leaf_entries<Result>(zero), per_leaf(given));
  }

 private:
  // For one argument, a rule may return its cotangent bare or in a tuple.
  template <class Given> static constexpr auto per_leaf(const Given& given) {
    using First = detail::Nth<0, In...>;
    if constexpr (sizeof...(In) > 1 ||
                  (detail::IsBranch<Given> && !detail::IsBranch<First> && !std::is_empty_v<Given>)) {
      return detail::leaf_entries<std::tuple<In...>>(given);
    } else {
      return detail::leaf_entries<First>(given);
    }
  }
};

/// f, differentiated by `rule(cotangent, result, args...)`, which returns a cotangent for each argument.
/// If either holds data or takes plain values, both are run and not traced, which only a tape can differentiate.
template <Transformable F, Transformable Rule>
constexpr auto custom_gradient([[maybe_unused]] F f, [[maybe_unused]] Rule rule) {
  if constexpr (detail::OutsideRoutine<F> || detail::OutsideRoutine<Rule>) {
    return detail::WithOutsideRule<F, Rule>{std::move(f), std::move(rule)};
  } else {
    return detail::Transformed<detail::WithRule<detail::FunctionIn<F>, detail::FunctionIn<Rule>>>{};
  }
}

}  // namespace constgrad
