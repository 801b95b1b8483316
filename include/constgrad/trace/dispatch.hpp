// Named functions: one body, written for handles, serves every sort of value.
#pragma once
#include <constgrad/core/storage.hpp>
#include <constgrad/trace/apply.hpp>

namespace constgrad {

/// What a named function takes: a traced value, or anything that holds numbers.
template <class X>
concept Value = detail::Handle<X> || detail::Leaf<X>;

namespace detail {

struct Tracing {};
struct Eager {};

/// `Dispatch<Mode>::call<Body>(x...)` runs Body. transforms/ defines it for plain values.
template <class Mode> struct Dispatch;

template <> struct Dispatch<Tracing> {
  template <class Body, class... X> static constexpr auto call(const X&... x) {
    if constexpr ((IsRefused<X> || ...)) {
      if constexpr (requires { Body::results; }) {
        return []<int... K>(Ints<K...>) { return std::tuple<Refused<Ints<K>>...>{}; }(Count<Body::results>{});
      } else {
        return Refused<Body>{};
      }
    } else if constexpr ((Leaf<X> && ...) || ((Leaf<X> && !Number<X>) || ...)) {
      return refuse<UnsupportedValue<X...>>();
    } else {
      return Body{}(x...);
    }
  }
};

/// A Body that returns a tuple says how long it is in `results`, so that a refusal can still be unpacked.
template <class Body, class... X> constexpr auto dispatch(const X&... x) {
  return Dispatch<std::conditional_t<(Leaf<X> && ...), Eager, Tracing>>::template call<Body>(x...);
}

/// Named functions are objects, so that argument-dependent lookup never offers them to Eigen's own calls.
template <class Body> struct Function {
  template <Value... X> constexpr auto operator()(const X&... x) const { return dispatch<Body>(x...); }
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
