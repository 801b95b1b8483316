// The like of a struct template around other children, such as handles.
//
//   Body<double> { double mass; Vector3<double> inertia; }      ==>      Body<H> { H mass; Vector3<H> inertia; }
#pragma once
#include <constgrad/trace/eigen_objects.hpp>

namespace constgrad::detail {

/// What a template of its scalar would have been given, to have a member with the leaf X.
template <class X> struct ScalarOfLeaf : std::type_identity<X> {};
template <EigenDense X> struct ScalarOfLeaf<X> : std::type_identity<typename X::Scalar> {};
template <Handle X>
struct ScalarOfLeaf<X>
    : std::conditional<is_frozen<X>, Frozen<Expr<ElementOf<X>, ScalarShape>>, Expr<ElementOf<X>, ScalarShape>> {};

template <class X> struct BareLeaf : std::type_identity<X> {};
template <class X>
  requires requires { typename X::StandsFor; }
struct BareLeaf<X> : std::conditional<is_frozen<X>, Frozen<typename X::HandleType>, typename X::HandleType> {};
template <class... L> Types<typename BareLeaf<L>::type...> bare_leaves(Types<L...>);

/// The entry of New in the place where Old has a P, or else P. If it has several, the one after Skip of them.
template <class P, int Skip, class... Old, class... New>
auto counterpart(Types<Old...> /*old*/, Types<New...> /*now*/) {
  constexpr int at = [] {
    int found = absent, position = 0, seen = 0;
    for (const bool is_one : {std::is_same_v<P, Old>...}) {
      if (is_one && seen++ <= Skip) found = position;
      ++position;
    }
    return found;
  }();
  return std::type_identity<Nth<at + 1, P, New...>>{};
}

template <class P, class... All> inline constexpr bool is_among = (std::is_same_v<P, All> || ...);
template <class... L> Types<typename ScalarOfLeaf<L>::type...> scalars_of(Types<L...>);

/// Each parameter is read off a child of its type, or else off the scalar of a leaf.
template <class S, class Old, class New> struct Rebinding : std::type_identity<void> {};
template <template <class...> class S, class... P, class... M, class... C>
struct Rebinding<S<P...>, Types<M...>, Types<C...>> {
  static constexpr bool has_only_parameters = (is_among<M, P...> && ...);

  template <int J> static auto parameter() {
    using Own = Nth<J, P...>;
    constexpr int earlier = []<int... K>(Ints<K...>) {
      return (0 + ... + (K < J && std::is_same_v<Own, P>));
    }(Count<sizeof...(P)>{});
    constexpr bool is_scalar = !IsBranch<Own> && std::is_same_v<typename ScalarOfLeaf<Own>::type, Own>;
    if constexpr (is_among<Own, M...> && (has_only_parameters || !is_scalar)) {
      return counterpart<Own, earlier>(Types<M...>{}, Types<C...>{});
    } else if constexpr (leaf_count<M...> == leaf_count<C...>) {
      return counterpart<Own, earlier>(decltype(scalars_of(Leaves<M...>{})){}, decltype(scalars_of(Leaves<C...>{})){});
    } else {
      return std::type_identity<Own>{};
    }
  }

  template <class... Q> static auto checked(std::type_identity<Q>... /*parameters*/) {
    if constexpr (std::is_same_v<Types<M...>, Types<P...>>) {
      return std::type_identity<S<C...>>{};
    } else if constexpr (!requires { typename S<Q...>; }) {
      return std::type_identity<void>{};
    } else {
      using Held = decltype(bare_leaves(Leaves<S<Q...>>{}));
      return std::conditional<std::is_same_v<Held, decltype(bare_leaves(Leaves<C...>{}))>, S<Q...>, void>{};
    }
  }

  template <int... J> static auto rebound(Ints<J...> /*positions*/) { return checked(parameter<J>()...); }
  using type = typename decltype(rebound(Count<sizeof...(P)>{}))::type;
};

/// The like of the struct S that holds exactly the children C, or void if there is none.
template <class S, class... C> using Rebound = typename Rebinding<S, typename Branch<S>::Children, Types<C...>>::type;

}  // namespace constgrad::detail
