// Named functions on plain values.
#pragma once
#include <constgrad/compile/callable.hpp>

namespace constgrad::detail {

/// Fn, with the flagged arguments seen as plain numbers that take the precision of what they meet.
template <class Fn, bool... IsNumber> struct WithWeakNumbers : BuiltIn {
  template <class... H> constexpr auto operator()(const H&... x) const { return Fn{}(weaken<IsNumber>(x)...); }

  template <bool On, class H> static constexpr auto weaken(const H& x) {
    if constexpr (On) {
      return CastTo<std::conditional_t<is_complex_v<ElementOf<H>>, WeakComplex, Weak>>{}(x);
    } else {
      return x;
    }
  }
};

/// A named function on plain values is that function, compiled.
template <> struct Dispatch<Eager> {
  template <class Fn, class... X> static constexpr auto call(const X&... x) {
    // A double follows the arrays, halves and floats beside it.
    constexpr bool has_precision = ((is_floating_v<typename Storage<X>::Element> &&
                                     (!Number<X> || std::is_same_v<RealOf<typename Storage<X>::Element>, float>)) ||
                                    ...);
    return Transformed<WithWeakNumbers<Fn, (has_precision && (std::is_same_v<X, double> ||
                                                              std::is_same_v<X, std::complex<double>>))...>>{}(x...);
  }
};

}  // namespace constgrad::detail
