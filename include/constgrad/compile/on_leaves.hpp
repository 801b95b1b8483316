// Calling a function of trees on their leaves, and growing its result again. Vars and duals are handled leaf by leaf.
#pragma once
#include <constgrad/compile/eager.hpp>

namespace constgrad::detail {

/// `f(leaves...)`. A branch may make its children as temporaries, which last as long as this call.
template <class F, class T, class... Rest>
CONSTGRAD_HOST_INLINE auto with_leaves(const F& f, const T& first, const Rest&... rest) {
  if constexpr (IsBranch<T>) {
    return Branch<T>::unpack(first, [&](const auto&... child) { return detail::with_leaves(f, child..., rest...); });
  } else if constexpr ((IsBranch<Rest> || ...)) {
    return detail::with_leaves([&](const auto&... later) { return f(first, later...); }, rest...);
  } else {
    return f(first, rest...);
  }
}

/// Fn, which takes the trees In, on their leaves.
template <class Fn, class... In> struct OnLeaves : BuiltIn {
  constexpr auto operator()(const auto&... leaves) const {
    InsertionPoint point(leaves...);
    const List<int> ids = leaf_nodes(point, leaves...);
    using P = ProgramOf<Fn, In...>;
    return tree_of<typename P::Result>(point, point.trace().call(P::program, ids.data));
  }
};

/// The like of the branch T around these children. A struct that cannot hold them becomes a Record.
template <class T, class... C> auto branch_of(C... children) {
  using Both = Rebuilt<T, C...>;
  constexpr bool fits = std::is_same_v<Leaves<typename Both::Plain>, Leaves<C...>>;
  return std::conditional_t<fits, typename Both::Plain, typename Both::Traced>{std::move(children)...};
}

/// The tree of handles R, with the entries of `flat` from First on for its leaves.
template <class R, int First, class Flat> CONSTGRAD_HOST_INLINE auto regrown(Flat& flat) {
  if constexpr (IsBranch<R>) {
    return [&]<class... C, int... K>(Types<C...>, Ints<K...>) {
      constexpr auto before = [](int child) { return (0 + ... + (K < child ? leaf_count<C> : 0)); };
      return branch_of<R>(regrown<C, First + before(K)>(flat)...);
    }(typename Branch<R>::Children{}, Count<Branch<R>::Children::size>{});
  } else {
    return std::move(std::get<First>(flat));
  }
}

/// The leaves of a result, with all that is `aux` as void.
template <class R> struct Differentiated {
  using type = Types<R>;
};
template <class Children> struct DifferentiatedChildren;
template <class... C> struct DifferentiatedChildren<Types<C...>> : Concatenated<typename Differentiated<C>::type...> {};
template <IsBranch R> struct Differentiated<R> : DifferentiatedChildren<typename Branch<R>::Children> {};
template <class R> struct Differentiated<Aux<R>> {
  template <class... L> static auto hide(Types<L...>) -> Types<Repeat<void, L>...>;
  using type = decltype(hide(Leaves<R>{}));
};

template <class H> inline constexpr bool carries = !is_frozen<H> && is_floating_v<ElementOf<H>>;
template <> inline constexpr bool carries<void> = false;
template <class... H> auto carrier_flags(Types<H...>) -> Ints<carries<H>...>;

/// A flag for each leaf of the result R that becomes a Var.
template <class R> using Carriers = decltype(carrier_flags(typename Differentiated<R>::type{}));

template <class X>
concept FloatingLiteral = Number<X> && is_floating_v<X> && !std::is_same_v<X, long double>;

/// The hint of a named function: a tuple, if it has several results.
template <class Fn> struct NamedHint {
  using type = Natural;
};
template <class Fn>
  requires requires { Fn::results; }
struct NamedHint<Fn> {
  template <int... K> static auto naturals(Ints<K...>) -> std::tuple<Repeat<Natural, Ints<K>>...>;
  using type = decltype(naturals(Count<Fn::results>{}));
};

}  // namespace constgrad::detail
