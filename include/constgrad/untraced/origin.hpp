// What untraced code gets back of its caller: the containers of its arguments, and whatever it captured.
#pragma once
#include <constgrad/compile/invocation.hpp>

namespace constgrad::detail {
namespace handles {

/// A handle that knows its container, where its shape does not tell.
template <class H, class Plain> struct WithOrigin : H {
  using Origin = Plain;
  using H::H, H::operator=;
  constexpr WithOrigin(const H& handle) : H(handle) {}
};

}  // namespace handles

/// The container in which the entries of the handle H reach untraced code.
template <class H> struct OriginOf : PlainFor<Stored<ElementOf<H>>, StaticShapeOf<H>> {};
template <class H>
  requires requires { typename H::Origin; }
struct OriginOf<H> {
  using type = typename H::Origin;
};

template <> struct ToOriginHandle<void> {
  static constexpr bool plain = false;

  template <class X> static auto of() {
    using H = ToHandle::Of<X>;
    if constexpr (Handle<X> || rank_of<H> == 0) {
      return std::type_identity<H>{};
    } else {
      using Plain = typename Storage<BaseOf<X>>::Plain;
      constexpr bool is_told = std::is_same_v<Plain, typename OriginOf<H>::type>;
      return std::type_identity<std::conditional_t<is_told, H, handles::WithOrigin<H, Plain>>>{};
    }
  }
  template <class X> using Of = typename decltype(of<X>())::type;
};

template <class T>
  requires(!Handle<T>)
struct MapTree<ToOriginHandle<void>, Frozen<T>, void>
    : MapTree<FreezeHandle, typename MapTree<ToOriginHandle<void>, T>::type> {};

namespace untraced {

/// A function that holds data. It is bound as the last argument, and a Program sees its address, as an integer.
template <class F> struct Closure {
  F function;
};

}  // namespace untraced

template <class F> struct Storage<untraced::Closure<F>> {
  using Element = Index;
  using ShapeType = ScalarShape;
  using Plain = untraced::Closure<F>;
};

template <class F> Single<Index> source_of(const Scratch& /*scratch*/, const untraced::Closure<F>& closure) {
  return Single<Index>(reinterpret_cast<Index>(std::addressof(closure.function)));
}

}  // namespace constgrad::detail
