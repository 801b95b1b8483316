// Forward mode.
#pragma once
#include <constgrad/transforms/grad.hpp>

namespace constgrad {
namespace detail {

struct JvpName {
  static constexpr std::string_view name = "jvp";
};

template <class F, class Chosen, bool WithValue, class Tangents, class... In>
constexpr auto push_forward(const Tangents& tangents, const In&... in) {
  using Diagnostic = DerivativeDiagnostic<TakesSeed<Mode::forward, JvpName, Tangents>, F, Chosen, In...>;
  if constexpr (!std::is_void_v<Diagnostic>) {
    return refuse<Diagnostic>();
  } else {
    using S = Differentiation<F, Chosen, In...>;
    InsertionPoint point(tangents, in...);
    const List<int> given = leaf_nodes(point, tangents), arguments = leaf_nodes(point, in...);
    Trace& trace = point.trace();
    Sweep sweep(trace, S::template Analysis<Mode::forward>::result, arguments.data);
    List<Differential> seeds(arguments.size);
    int next = 0;
    for (const int leaf : S::chosen) seeds[leaf] = outside_seed<JvpName>(trace, given[next++], arguments[leaf]);
    List<int> ids = sweep.jvp(seeds, consecutive(0, S::main_leaves));
    // A frozen output may be the very node of one that is not.
    for (int k = 0; k < ids.size; ++k)
      if (!Flags<typename S::OutputFlags>::values[k]) ids[k] = trace.zeros_like(sweep.output(k));
    return S::template result<WithValue>(point, sweep, tree_of<typename S::Main>(point, ids));
  }
}

template <class Chosen, bool WithValue> struct Jvp {
  template <class F> struct Of : BuiltIn {
    template <class... A> using Hint = ValueAnd<WithValue, Natural>;

    template <class... A>
      requires(sizeof...(A) >= Chosen::size())
    constexpr auto operator()(const A&... arguments) const {
      return split_arguments<Chosen::size()>(
          [](const auto& tangents, const auto&... in) { return push_forward<F, Chosen, WithValue>(tangents, in...); },
          arguments...);
    }
  };
};

template <int I> struct Hvp {
  template <class F> struct Of : Jvp<Ints<I>, false>::template Of<typename Grad<Ints<I>, false>::template Of<F>> {
    template <class... A> using Hint = typename LikeArguments<1, Ints<I>, A...>::type;
  };
};

}  // namespace detail

/// `jvp(f)(tangents..., args...)` gives the result's tangent, from one for each of the arguments at the positions I.
template <int... I, Transformable F> constexpr auto jvp(const F& f) {
  return detail::transform<detail::Jvp<detail::Positions<I...>, false>::template Of>(f);
}

template <int... I, Transformable F> constexpr auto value_and_jvp(const F& f) {
  return detail::transform<detail::Jvp<detail::Positions<I...>, true>::template Of>(f);
}

/// `hvp(f)(v, args...)` is the Hessian in the argument I, times v.
template <int I = 0, Transformable F> constexpr auto hvp(const F& f) {
  return detail::transform<detail::Hvp<I>::template Of>(f);
}

}  // namespace constgrad
