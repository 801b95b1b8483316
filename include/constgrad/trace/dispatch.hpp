// Named functions: one body, written for handles, serves every sort of value.
#pragma once
#include <constgrad/core/storage.hpp>
#include <constgrad/trace/apply.hpp>

namespace constgrad {
namespace detail {

/// tape/ specialises this for what a tape can follow. `Base` is the plain type under it, and `depth` counts the Vars.
template <class X> struct Taped {
  static constexpr int depth = 0;
};

template <class X>
concept OnTape = (Taped<X>::depth > 0);

/// dual/ specialises this for a dual, and for a container of them. `Base` is the plain type under it.
template <class X> struct Dualised {};

template <class X>
concept OnDuals = requires { typename Dualised<X>::Base; };

template <class X> struct BaseLookup {
  using type = X;
};
template <OnTape X> struct BaseLookup<X> {
  using type = typename Taped<X>::Base;
};
template <OnDuals X> struct BaseLookup<X> {
  using type = typename Dualised<X>::Base;
};
template <class X> using BaseOf = typename BaseLookup<X>::type;

}  // namespace detail

/// What a named function takes: a traced value, a Var, a dual, or anything that holds numbers.
template <class X>
concept Value = detail::Handle<X> || detail::PlainValue<X> || detail::OnTape<X> || detail::OnDuals<X>;

namespace detail {

struct Tracing {};
struct Eager {};
struct Taping {};
struct OnDualNumbers {};

/// `Dispatch<Mode>::call<Fn>(x...)` runs Fn. compile/ defines it for plain values, tape/ for Vars, and dual/ for duals.
template <class Mode> struct Dispatch;

template <> struct Dispatch<Tracing> {
  template <class Fn, class... X> static constexpr auto call(const X&... x) {
    if constexpr ((IsRefused<X> || ...)) {
      if constexpr (requires { Fn::results; }) {
        return []<int... K>(Ints<K...>) { return std::tuple<Refused<Ints<K>>...>{}; }(Count<Fn::results>{});
      } else {
        return Refused<Fn>{};
      }
    } else if constexpr ((PlainValue<X> && ...) || (!Traceable<X> || ...)) {
      return refuse<UnsupportedValue<X...>>();
    } else {
      return Fn{}(x...);
    }
  }
};

/// A function that returns a tuple says how long it is in `results`, so that a refusal can still be unpacked.
template <class Fn, class... X> constexpr auto dispatch(const X&... x) {
  if constexpr ((Handle<X> || ...)) {
    return Dispatch<Tracing>::call<Fn>(x...);
  } else if constexpr ((OnDuals<X> || ...)) {
    return Dispatch<Repeat<OnDualNumbers, Fn>>::template call<Fn>(x...);
  } else {
    return Dispatch<std::conditional_t<(OnTape<X> || ...), Taping, Eager>>::template call<Fn>(x...);
  }
}

/// Named functions are objects, so that argument-dependent lookup never offers them to Eigen's own calls.
template <class Fn> struct Function {
  template <Value... X> constexpr auto operator()(const X&... x) const { return dispatch<Fn>(x...); }
};

template <class C> struct ApplyOp {
  template <class... X> constexpr auto operator()(const X&... x) const {
    if constexpr (C::Op::category == Category::elementwise) {
      return apply_elementwise<C>(x...);
    } else {
      return apply_opaque<C>(x...);
    }
  }
};
template <class C>
  requires(C::Op::results > 1)
struct ApplyOp<C> {
  static constexpr int results = C::Op::results;
  template <class... X> constexpr auto operator()(const X&... x) const { return apply_opaque<C>(x...); }
};

}  // namespace detail

/// The function that applies the op O, with these attributes.
template <Operation O, Index... Attribute>
struct Op : detail::Function<detail::ApplyOp<detail::Call<O, Attribute...>>> {};

}  // namespace constgrad
