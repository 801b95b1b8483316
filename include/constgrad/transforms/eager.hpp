// Named functions on plain values.
#pragma once
#include <constgrad/transforms/callable.hpp>

namespace constgrad::detail {

/// Body, with the flagged arguments seen as plain numbers that take the precision of what they meet.
template <class Body, bool... IsNumber> struct Loosened : BuiltIn {
  template <class... H> constexpr auto operator()(const H&... x) const { return Body{}(loosen<IsNumber>(x)...); }

  template <bool On, class H> static constexpr auto loosen(const H& x) {
    if constexpr (On) {
      return CastTo<std::conditional_t<is_complex_v<ElementOf<H>>, WeakComplex, Weak>>{}(x);
    } else {
      return x;
    }
  }
};

/// A named function on plain values is that function, compiled.
template <> struct Dispatch<Eager> {
  template <class Body, class... X> static constexpr auto call(const X&... x) {
    // A double follows the arrays, halves and floats beside it.
    constexpr bool guided = ((is_floating_v<typename Storage<X>::Element> &&
                              (!Number<X> || std::is_same_v<RealOf<typename Storage<X>::Element>, float>)) ||
                             ...);
    return Transformed<
        Loosened<Body, (guided && (std::is_same_v<X, double> || std::is_same_v<X, std::complex<double>>))...>>{}(x...);
  }
};

}  // namespace constgrad::detail
