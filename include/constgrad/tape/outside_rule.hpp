// On a tape, a function and its gradient rule that are not traced but run, on plain values.
#pragma once
#include <constgrad/tape/sources.hpp>
#include <constgrad/transforms/custom_gradient.hpp>

namespace constgrad::detail {

struct CustomGradientName {
  static constexpr std::string_view name = "custom_gradient";
};

template <class X> auto plain_values(const X& x) {
  return map_vars(x, [](const auto& var) { return var.value(); });
}

template <class... L> constexpr bool any_var_container(Types<L...> /*parts*/) { return (VarContainer<L> || ...); }

/// Whether a tape follows the like of X with scalar Vars for entries.
template <class X>
concept SplitsIntoVars =
    std::floating_point<BaseElement<X>> && any_on_tape(Parts<WithEntries<X, Var<BaseElement<X>>>>{});

/// The structure with a Var at this Link for each floating part, or if Scalars, for each of their entries.
template <bool Scalars, class Z> auto as_vars(const Z& z, const Link& link) {
  const auto make = [&](const auto& value) { return VarAccess::make(owning_copy(value), link); };
  const auto on_part = [&]<class Part>(const Part& part) {
    if constexpr (OnTape<Part>) {
      return refuse<NotOnFirstTape<Part>>();
    } else if constexpr (!PlainValue<Part>) {
      return refuse<UnsupportedValue<Part>>();
    } else if constexpr (!Trainable<BaseElement<Part>>) {
      return owning_copy(part);
    } else if constexpr (Scalars && SplitsIntoVars<Part>) {
      return map_entries(part, make);
    } else {
      return make(part);
    }
  };
  return detail::map_parts(z, on_part, Itself{});
}

/// Arguments is a tuple of structures of Vars, and Result one of constant Vars.
template <class Rule, class Arguments, class Result> class OutsideRuleNode final : public TapeNode {
 public:
  OutsideRuleNode(const Rule& rule, Arguments arguments, Result result)
      : rule_(rule), arguments_(std::move(arguments)), result_(std::move(result)) {}

  void pull(Adjoints& adjoints) const override {
    Slot output = first;
    const auto cotangent = map_vars(result_, [&]<class T>(const Var<T>& var) {
      return with_zeros(adjoints.take<T>(output++, [&] { return filled<T>(extents_of(var), 0); }), 0);
    });
    const auto result = plain_values(result_);
    const auto add = [&](const auto& var, auto given) {
      adjoints.add(VarAccess::link(var).slot, with_zeros(std::move(given), 0));
    };
    // An Eigen expression that the rule returns may refer to its arguments.
    const auto apply_rule = [&](const auto&... argument) {
      const auto given = rule_(cotangent, result, argument...);
      // For one argument, a rule may return its cotangent bare or in a tuple.
      if constexpr (sizeof...(argument) == 1 &&
                    (IsBranch<std::tuple_element_t<0, Arguments>> || !IsBranch<std::remove_const_t<decltype(given)>>)) {
        for_each_cotangent<0, CustomGradientName>(std::get<0>(arguments_), given, add);
      } else {
        for_each_cotangent<0, CustomGradientName>(arguments_, given, add);
      }
    };
    std::apply(apply_rule, plain_values(arguments_));
  }

  bool sees_masked() const override { return false; }

 private:
  Rule rule_;
  Arguments arguments_;
  Result result_;
};

template <> struct OutsideRuleOn<Taping> {
  template <class F, class Rule, class... A> static auto call(const F& f, const Rule& rule, const A&... given) {
    if constexpr (any_on_duals(Parts<A...>{}) || deepest(Parts<A...>{}) > 1) {
      return refuse<NotOnFirstTape<F, A...>>();
    } else if constexpr (any_on_tape(Parts<A...>{})) {
      return record(f, rule, given...);
    } else {
      using Result = Parts<std::remove_cvref_t<decltype(f(given...))>>;
      if constexpr (any_on_tape(Result{}) || any_on_duals(Result{})) refuse<NotOnFirstTape<F, A...>>();
      return f(given...);
    }
  }

 private:
  /// Beside a container of scalar Vars the results are such containers, so that generic code meets its own types.
  template <class F, class Rule, class... A> static auto record(const F& f, const Rule& rule, const A&... given) {
    constexpr bool scalars = any_var_container(Parts<A...>{});
    auto arguments = map_vars(std::tie(given...), Itself{});
    const std::vector<Link> inputs = links_of(arguments);
    Recording* const recording = Recording::of(inputs.data(), inputs.size());
    Link next = Recording::unrecorded(inputs.data(), inputs.size());

    const auto values = plain_values(arguments);
    auto result = as_vars<scalars>(std::apply(f, values), next);
    const std::size_t outputs = links_of(result).size();
    if (recording == nullptr || outputs == 0) return result;

    using WithItsRule = OutsideRuleNode<Rule, decltype(arguments), decltype(result)>;
    next = recording->record(std::make_unique<WithItsRule>(rule, std::move(arguments), result), inputs.data(),
                             inputs.size(), outputs);
    return map_vars(result, [&](const auto& var) { return VarAccess::relinked(var, {next.recording, next.slot++}); });
  }
};

}  // namespace constgrad::detail
