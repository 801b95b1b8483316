// A value now, and its vjp for later.
#pragma once
#include <constgrad/transforms/grad.hpp>
#include <constgrad/transforms/trees.hpp>

namespace constgrad {
namespace detail {

template <class F> struct ValueOf : BuiltIn {
  constexpr auto operator()(const auto&... in) const {
    const auto result = call_traced<F>(in...);
    InsertionPoint point(result);
    return tree_of<typename AuxSplit<std::remove_const_t<decltype(result)>>::Whole>(point, leaf_nodes(point, result));
  }
};

/// `back` keeps a copy of the arguments, and derives what its rules need from them on each call.
template <class G, class Chosen> struct Pullback {
  using F = typename G::Fn;
  using Back = Transformed<typename Vjp<Chosen, false>::template Of<F>, G::options>;

  template <class... A> constexpr auto operator()(const A&... arguments) const {
    if constexpr (any_handle(Leaves<A...>{})) {
      return pair<Lifted<A>...>(arguments...);
    } else if constexpr (any_on_tape(Leaves<A...>{})) {
      return pair<HandlesFor<F, A>...>(kept_copy(Dispatch<Repeat<Taping, Types<A...>>>::snapshot(arguments))...);
    } else {
      // owning_copy also ends a std::cref in a tuple, but leaves a struct's type, and so its views, as they are.
      return pair<HandlesFor<F, A>...>(kept_copy(owning_copy(arguments))...);
    }
  }

 private:
  template <class... In, class... A> static constexpr auto pair(A... kept) {
    using Diagnostic = DerivativeDiagnostic<HasRules<Mode::reverse>, F, Chosen, In...>;
    if constexpr (std::is_void_v<Diagnostic>) {
      auto value = Transformed<ValueOf<F>, G::options>{}(kept...);
      return std::make_tuple(std::move(value), Bound<Back, A...>{{std::move(kept)...}});
    } else {
      return std::make_tuple(refuse<Diagnostic>(), [](const auto& /*cotangent*/) { return Refused<Diagnostic>{}; });
    }
  }
};

}  // namespace detail

/// `pullback(f)(args...)` is `{value, back}`. `back(cotangent)` owns what it needs, and may be called many times.
template <int... I, Transformable F> constexpr auto pullback(const F& /*f*/) {
  return detail::Pullback<detail::Compiled<F>, detail::Positions<I...>>{};
}
template <int... I, class G, class... Data> constexpr auto pullback(const detail::Bound<G, Data...>& f) {
  return detail::Bound<detail::Pullback<G, detail::Positions<I...>>, Data...>{f.data};
}

}  // namespace constgrad
