// Reverse mode.
#pragma once
#include <constgrad/autodiff/differentiation.hpp>
#include <constgrad/transforms/bind.hpp>

namespace constgrad {
namespace detail {

template <class H>
concept RealScalar = Handle<H> && rank_of<H> == 0 && !is_complex_v<ElementOf<H>>;

struct HasGradient {
  template <class S> static constexpr auto diagnose() {
    if constexpr (RealScalar<typename S::Main>) {
      return HasRules<Mode::reverse>::diagnose<S>();
    } else {
      return Diagnosed<NotRealScalar<typename S::Main>>{};
    }
  }
};

template <class Chosen, bool WithValue> struct Grad {
  template <class F> struct Of : BuiltIn {
    template <class... A> using Hint = ValueAnd<WithValue, typename LikeArguments<0, Chosen, A...>::type>;

    template <class... In> constexpr auto operator()(const In&... in) const {
      using Diagnostic = DerivativeDiagnostic<HasGradient, F, Chosen, In...>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return refuse<Diagnostic>();
      } else {
        using S = Differentiation<F, Chosen, In...>;
        InsertionPoint point(in...);
        const List<int> arguments = leaf_nodes(point, in...);
        Trace& trace = point.trace();
        Sweep sweep(trace, S::template Analysis<Mode::reverse>::result, arguments.data);
        const Differential one{trace.literal(1, trace.dtype(sweep.output(0)))};
        const List<int> gradient = sweep.vjp({one}, S::chosen_leaves());
        return S::template result<WithValue>(point, sweep, tree_of<typename S::Derivative>(point, gradient));
      }
    }
  };
};

struct VjpName {
  static constexpr std::string_view name = "vjp";
};

template <class Chosen, bool WithValue> struct Vjp {
  template <class F> struct Of : BuiltIn {
    template <class... A> using Hint = ValueAnd<WithValue, typename LikeArguments<1, Chosen, A...>::type>;

    template <class Cotangent, class... In>
    constexpr auto operator()(const Cotangent& cotangent, const In&... in) const {
      using Diagnostic = DerivativeDiagnostic<TakesSeed<Mode::reverse, VjpName, Cotangent>, F, Chosen, In...>;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return refuse<Diagnostic>();
      } else {
        using S = Differentiation<F, Chosen, In...>;
        InsertionPoint point(cotangent, in...);
        const List<int> given = leaf_nodes(point, cotangent), arguments = leaf_nodes(point, in...);
        Sweep sweep(point.trace(), S::template Analysis<Mode::reverse>::result, arguments.data);
        List<Differential> seeds(given.size);
        for (int k = 0; k < given.size; ++k) seeds[k] = outside_seed<VjpName>(point.trace(), given[k], sweep.output(k));
        const List<int> cotangents = sweep.vjp(seeds, S::chosen_leaves());
        return S::template result<WithValue>(point, sweep, tree_of<typename S::Derivative>(point, cotangents));
      }
    }
  };
};

template <class F, class... A> constexpr bool is_differentiable() {
  if constexpr (all_plain(Leaves<A...>{})) {
    return std::is_void_v<DerivativeDiagnostic<HasGradient, FunctionIn<F>, Ints<0>, HandlesFor<FunctionIn<F>, A>...>>;
  }
  return false;
}

template <class F, class... A> inline constexpr bool differentiable = is_differentiable<F, A...>();
template <class G, class... Data, class... A>
inline constexpr bool differentiable<Bound<G, Data...>, A...> =
    is_differentiable<G, A..., std::remove_cvref_t<std::unwrap_reference_t<Data>>...>();

}  // namespace detail

/// The gradient of a real scalar, in the arguments at the positions I, or in the first.
template <int... I, Transformable F> constexpr auto grad(const F& f) {
  return detail::transform<detail::Grad<detail::Positions<I...>, false>::template Of>(f);
}

template <int... I, Transformable F> constexpr auto value_and_grad(const F& f) {
  return detail::transform<detail::Grad<detail::Positions<I...>, true>::template Of>(f);
}

/// `vjp(f)(cotangent, args...)` gives the cotangents of the arguments at the positions I.
template <int... I, Transformable F> constexpr auto vjp(const F& f) {
  return detail::transform<detail::Vjp<detail::Positions<I...>, false>::template Of>(f);
}

template <int... I, Transformable F> constexpr auto value_and_vjp(const F& f) {
  return detail::transform<detail::Vjp<detail::Positions<I...>, true>::template Of>(f);
}

/// For a body that is valid on these arguments: whether `grad(f)(args...)` compiles.
template <class F, class... Args>
concept Differentiable = detail::differentiable<std::remove_cvref_t<F>, std::remove_cvref_t<Args>...>;

}  // namespace constgrad
