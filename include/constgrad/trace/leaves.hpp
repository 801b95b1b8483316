// Structured values: a tree's leaves are plain values or handles, and a Program sees only the leaves.
#pragma once
#include <array>
#include <constgrad/trace/gradient.hpp>
#include <constgrad/trace/matrix_batch.hpp>
#include <tuple>
#include <utility>

namespace constgrad {

/// A member that is data: no transform differentiates it, and its place in a gradient holds zeros.
template <class T> struct Frozen {
  constexpr Frozen() = default;
  template <std::convertible_to<T> U> constexpr Frozen(const U& given) : value(given) {}
  constexpr operator const T&() const { return value; }
  T value{};
};

/// In a traced function it is used as the handle itself.
template <detail::Handle H> struct Frozen<H> : H {
  using H::H, H::operator=;
  constexpr Frozen(const H& handle) : H(handle) {}
};

namespace detail {

template <class T> struct Aux {
  T value;
};

struct TupleLike {
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& x, const F& f) {
    return each(x, f, std::make_index_sequence<std::tuple_size_v<std::remove_const_t<X>>>{});
  }
  template <class X, class F, std::size_t... I>
  CONSTGRAD_INLINE static constexpr auto each([[maybe_unused]] X& x, const F& f,
                                              std::index_sequence<I...> /*children*/) {
    return f(std::get<I>(x)...);
  }
};

template <class... T> struct Branch<std::tuple<T...>> : TupleLike {
  using Children = Types<std::remove_cvref_t<T>...>;
  template <class... C> using With = std::tuple<C...>;
};

template <class A, class B> struct Branch<std::pair<A, B>> : TupleLike {
  using Children = Types<std::remove_cvref_t<A>, std::remove_cvref_t<B>>;
  template <class... C> struct Rebind {
    using type = std::pair<std::tuple_element_t<0, std::tuple<C...>>, std::tuple_element_t<1, std::tuple<C...>>>;
  };
  template <class... C> using With = typename Rebind<C...>::type;
};

template <class T, std::size_t N>
  requires(!Scalar<T> && N > 0)
struct Branch<std::array<T, N>> : TupleLike {
  template <int... I> static auto repeat(Ints<I...>) -> Types<Repeat<T, Ints<I>>...>;
  using Children = decltype(repeat(Count<N>{}));
  template <class... C> using With = std::array<std::tuple_element_t<0, std::tuple<C...>>, N>;
};

/// A branch around its one member, `value`.
template <template <class> class Wrapper, class T> struct WrapperBranch {
  using Children = Types<T>;
  template <class... C> using With = Wrapper<std::tuple_element_t<0, std::tuple<C...>>>;
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& x, const F& f) {
    auto& [value] = x;
    return f(value);
  }
};
template <class T> struct Branch<Masking<T>> : WrapperBranch<Masking, T> {};
template <class Inner, class Outer> struct Branch<TwoFactors<Inner, Outer>> {
  using Children = Types<Inner, Outer>;
  template <class... C>
  using With = TwoFactors<std::tuple_element_t<0, std::tuple<C...>>, std::tuple_element_t<1, std::tuple<C...>>>;
  template <class X, class F> static constexpr auto unpack(X& x, const F& f) { return f(x.inner, x.outer); }
};
template <class T> struct Branch<Aux<T>> : WrapperBranch<Aux, T> {
  template <class... C> using Plain = std::tuple_element_t<0, std::tuple<C...>>;
};
template <class T>
  requires(!Handle<T>)
struct Branch<Frozen<T>> : WrapperBranch<Frozen, T> {};

template <class T> struct EmptyBranch {
  using Children = Types<>;
  template <class...> using With = T;
  template <class X, class F> static constexpr auto unpack(X& /*x*/, const F& f) { return f(); }
};
template <> struct Branch<Zero> : EmptyBranch<Zero> {};
template <> struct Branch<Unregistered> : EmptyBranch<Unregistered> {};

template <class T, class... C> struct Rebuilt {
  using Traced = typename Branch<T>::template With<C...>;
  using Plain = Traced;
};
// Without type_identity, GCC 12 takes this requirement to be false.
template <class T, class... C>
  requires requires { typename std::type_identity<typename Branch<T>::template Plain<C...>>; }
struct Rebuilt<T, C...> {
  using Traced = typename Branch<T>::template With<C...>;
  using Plain = typename Branch<T>::template Plain<C...>;
};

/// The tree T with each leaf X replaced by `Map::Of<X>`. `Map::plain` says whether the new leaves are plain values.
template <class Map, class T, class = void> struct MapTree {
  using type = typename Map::template Of<T>;
};
template <class Map, class T, class Children> struct MapChildren;
template <class Map, class T, class... C> struct MapChildren<Map, T, Types<C...>> {
  using Both = Rebuilt<T, typename MapTree<Map, C>::type...>;
  using type = std::conditional_t<Map::plain, typename Both::Plain, typename Both::Traced>;
};
template <class Map, IsBranch T> struct MapTree<Map, T, void> : MapChildren<Map, T, typename Branch<T>::Children> {};

template <class T> inline constexpr bool is_frozen = false;
template <class T> inline constexpr bool is_frozen<Frozen<T>> = true;

struct FreezeHandle {
  static constexpr bool plain = false;
  template <class H> using Of = std::conditional_t<is_frozen<H>, H, Frozen<H>>;
};

struct ToHandle {
  static constexpr bool plain = false;
  template <class X> static auto of() {
    if constexpr (Handle<X>) {
      return std::type_identity<X>{};
    } else {
      using S = Storage<BaseOf<X>>;
      if constexpr (HasMatrixEntries<S>) {
        return std::type_identity<handles::MatrixBatch<Expr<typename S::Element, typename S::ShapeType>, S::entry_kind,
                                                       !requires(const BaseOf<X>& x) { x.extents(); }>>{};
      } else {
        return std::type_identity<Expr<typename S::Element, typename S::ShapeType>>{};
      }
    }
  }
  template <class X> using Of = typename decltype(of<X>())::type;
};

/// A handle that holds no more than its node, which is all that passes into or out of a Program.
template <class X>
concept OneNode = Handle<X> && !requires { typename X::SecondNode; };

/// Beside handles, a plain number takes the precision of what it meets.
struct LiftNumbers {
  static constexpr bool plain = false;
  template <class X> using Of = std::conditional_t<OneNode<X>, X, Expr<ElementOf<X>, StaticShapeOf<X>>>;
};

struct ToOwning {
  static constexpr bool plain = true;
  template <class X> using Of = typename Storage<X>::Plain;
};

struct ToPlain {
  static constexpr bool plain = true;
  template <class H> static auto of() {
    if constexpr (IsRefused<H>) {
      return std::type_identity<Refused<H>>{};
    } else if constexpr (requires { requires !H::is_container; }) {
      return []<Index... E>(StaticShape<Kind::tensor, E...>) {
        return std::type_identity<MatrixStack<H::entry_kind, Stored<ElementOf<H>>, E...>>{};
      }(StaticShapeOf<H>{});
    } else {
      return PlainFor<Stored<ElementOf<H>>, StaticShapeOf<H>>{};
    }
  }
  template <class H> using Of = typename decltype(of<H>())::type;
};

// Freezing a tree freezes each of its handles.
template <class T>
  requires(!Handle<T>)
struct MapTree<ToHandle, Frozen<T>, void> : MapTree<FreezeHandle, typename MapTree<ToHandle, T>::type> {};

template <class T> using HandlesOf = typename MapTree<ToHandle, T>::type;

/// Whether Fn is untraced code, or a transform of it. untraced/ specialises this, and defines the Map.
template <class Fn> inline constexpr bool ends_untraced = false;
template <template <class> class Transform, class Fn>
inline constexpr bool ends_untraced<Transform<Fn>> = ends_untraced<Fn>;
template <class Fn> struct ToOriginHandle;

/// The handles that Fn gets for the tree T. A handle does not know its container, unless untraced code must get it
/// back.
template <class Fn, class T>
using HandlesFor =
    typename MapTree<std::conditional_t<ends_untraced<Fn>, ToOriginHandle<Repeat<void, Fn>>, ToHandle>, T>::type;

template <class T> using Lifted = typename MapTree<LiftNumbers, T>::type;
template <class T> using OwningOf = typename MapTree<ToOwning, T>::type;
template <class T> using PlainOf = typename MapTree<ToPlain, T>::type;

template <class... Lists> struct Concatenated;
template <> struct Concatenated<> {
  using type = Types<>;
};
template <class... A> struct Concatenated<Types<A...>> {
  using type = Types<A...>;
};
template <class... A, class... B, class... Rest>
struct Concatenated<Types<A...>, Types<B...>, Rest...> : Concatenated<Types<A..., B...>, Rest...> {};

template <class T> struct LeafList {
  using type = Types<T>;
};
template <class Children> struct ChildLeaves;
template <class... C> struct ChildLeaves<Types<C...>> : Concatenated<typename LeafList<C>::type...> {};
template <IsBranch T> struct LeafList<T> : ChildLeaves<typename Branch<T>::Children> {};

/// The types of the leaves of the trees T, in order.
template <class... T> using Leaves = typename ChildLeaves<Types<T...>>::type;
template <class... T> inline constexpr int leaf_count = Leaves<T...>::size;

template <class... L> constexpr bool all_plain(Types<L...> /*leaves*/) { return (PlainValue<L> && ...); }
template <class... L> constexpr bool all_traceable(Types<L...> /*leaves*/) { return (Traceable<L> && ...); }
template <class... L> constexpr bool all_values(Types<L...> /*leaves*/) { return (Value<L> && ...); }
template <class... L> constexpr bool any_handle(Types<L...> /*leaves*/) { return (Handle<L> || ...); }
template <class... L> constexpr bool any_on_tape(Types<L...> /*leaves*/) { return (OnTape<L> || ...); }
template <class... L> constexpr bool any_on_duals(Types<L...> /*leaves*/) { return (OnDuals<L> || ...); }
template <class... L> constexpr bool any_refused(Types<L...> /*leaves*/) { return (IsRefused<L> || ...); }

/// The tree of handles T over these nodes, in order.
template <class T> constexpr T tree_of(const InsertionPoint& point, const List<int>& ids) {
  const int* next = ids.data;
  return make_tree<T>([&]<class H>(std::type_identity<H>) { return H(point.ref(*next++)); });
}

/// The nodes of the leaves. The trees must be among the operands of `point`.
template <class... T> constexpr List<int> leaf_nodes([[maybe_unused]] InsertionPoint& point, const T&... trees) {
  List<int> ids;
  ids.reserve(leaf_count<T...> + 1);
  (for_each_leaf(trees, [&]<class X>(const X& leaf) { ids.push(node_at<ElementOf<X>>(point, leaf)); }), ...);
  return ids;
}

template <int I, class... T> using Nth = std::tuple_element_t<I, std::tuple<T...>>;

/// Calls `f(std::tuple of the first N, the rest...)`.
template <int N, class F, class... A> constexpr auto split_arguments(const F& f, const A&... arguments) {
  const auto all = std::tie(arguments...);
  return [&]<int... First, int... Rest>(Ints<First...>, Ints<Rest...>) {
    return f(std::tuple<Nth<First, A...>...>{std::get<First>(all)...}, std::get<N + Rest>(all)...);
  }(Count<N>{}, Count<int{sizeof...(A)} - N>{});
}

}  // namespace detail

/// Marks the second half of a `std::tuple{result, aux(extra)}`, which no transform differentiates.
template <class T> constexpr detail::Aux<T> aux(const T& extra) { return {extra}; }

}  // namespace constgrad
