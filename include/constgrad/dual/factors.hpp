// The factors that a partial is made of, and its product with the tangents of an operand.
//
//   times(pack)      the plain product
//   guarded(tangent) the same for one tangent that is not masked, wherever that is not NaN
//   masks()          whether it drops every tangent, as a side that was not chosen does
//   is_harmless()    whether the plain product keeps a zero zero
#pragma once
#include <constgrad/dual/interpreter.hpp>
#include <constgrad/dual/parts.hpp>
#include <constgrad/ops/select.hpp>

namespace constgrad::detail::duals {

template <int Sign> struct UnitFactor {
  template <class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    if constexpr (Sign < 0) {
      return -pack;
    } else {
      return pack;
    }
  }
  template <class T> T guarded(const T& tangent) const { return times(tangent); }
  CONSTGRAD_HOST_INLINE static constexpr bool masks() { return false; }
  CONSTGRAD_HOST_INLINE static constexpr bool is_harmless() { return true; }
  CONSTGRAD_HOST_INLINE UnitFactor copy() const { return {}; }
};

/// V is a reference, except in a `copy()`.
template <class V> struct ValueFactor {
  template <class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const { return value * pack; }
  template <class T> T guarded(const T& tangent) const { return times(tangent); }
  CONSTGRAD_HOST_INLINE static constexpr bool masks() { return false; }
  CONSTGRAD_HOST_INLINE bool is_harmless() const { return duals::is_all_finite(value); }
  CONSTGRAD_HOST_INLINE ValueFactor<std::remove_cvref_t<V>> copy() const { return {value}; }
  V value;
};

/// Where it is zero or false, so is the product, whatever the tangent.
template <class V> struct MaskFactor {
  using Value = std::remove_cvref_t<V>;

  template <class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    if constexpr (std::is_same_v<Value, bool>) {
      return value ? pack : Pack{};
    } else {
      return value * pack;
    }
  }
  template <class T> T guarded(const T& tangent) const {
    if constexpr (IsDual<Value>) {
      return duals::apply<Call<op::MulNoNan>>(tangent, value);
    } else {
      return times(tangent);
    }
  }
  CONSTGRAD_HOST_INLINE bool masks() const { return duals::is_constant_zero(value); }
  CONSTGRAD_HOST_INLINE bool is_harmless() const {
    if constexpr (IsDual<Value>) {
      return duals::is_all_finite(value) && duals::plain_value(value) != 0;
    } else if constexpr (std::is_same_v<Value, bool>) {
      return true;
    } else {
      return duals::is_all_finite(value);
    }
  }
  CONSTGRAD_HOST_INLINE MaskFactor<Value> copy() const { return {value}; }
  V value;
};

template <class Inner, class Outer> struct FactorPair {
  template <class Pack> CONSTGRAD_HOST_INLINE Pack times(const Pack& pack) const {
    return outer.times(inner.times(pack));
  }
  template <class T> T guarded(const T& tangent) const { return outer.guarded(inner.guarded(tangent)); }
  CONSTGRAD_HOST_INLINE bool masks() const { return inner.masks() || outer.masks(); }
  CONSTGRAD_HOST_INLINE bool is_harmless() const { return inner.is_harmless() && outer.is_harmless(); }
  CONSTGRAD_HOST_INLINE auto copy() const {
    return FactorPair<decltype(inner.copy()), decltype(outer.copy())>{inner.copy(), outer.copy()};
  }
  Inner inner;
  Outer outer;
};

/// One term of dz: a factor times the Tangents `source`.
template <class Source, class Factor> struct Term {
  /// For a call that is not inlined. It would keep the originals in memory, even where it is never made.
  CONSTGRAD_HOST_INLINE auto copy() const {
    return Term<std::remove_cvref_t<Source>, decltype(factor.copy())>{source, factor.copy()};
  }
  Source source;
  Factor factor;
};

}  // namespace constgrad::detail::duals
