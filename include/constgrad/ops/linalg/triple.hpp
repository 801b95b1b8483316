// Vectors of three entries, held apart. Formulas on one rotation then become scalar code, and on a batch, fused loops.
#pragma once
#include <constgrad/ops/join.hpp>
#include <constgrad/ops/linalg/batch.hpp>

namespace constgrad::detail {

template <class H> struct Triple {
  template <class B> constexpr auto operator+(const Triple<B>& b) const {
    return Triple<decltype(x + b.x)>{x + b.x, y + b.y, z + b.z};
  }

  H x, y, z;
};

template <class H> constexpr Triple<H> triple(const H& x, const H& y, const H& z) { return {x, y, z}; }

template <Traceable S, class H> constexpr auto scaled(const S& s, const Triple<H>& v) {
  return triple(s * v.x, s * v.y, s * v.z);
}
template <class A, class B> constexpr auto inner_product(const Triple<A>& a, const Triple<B>& b) {
  return a.x * b.x + a.y * b.y + a.z * b.z;
}
template <class A, class B> constexpr auto cross_product(const Triple<A>& a, const Triple<B>& b) {
  return triple(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

/// Requires, on behalf of Named, that the last axes of an operand have these extents.
template <class Named, Index... Last> struct EndsWith {
  static constexpr std::string_view name = Named::name;
  static constexpr Shape shape(Shape x) {
    Index axis = -Index{sizeof...(Last)};
    ((x.set(axis, match(x[axis], Last)), ++axis), ...);
    return x;
  }

  /// The operand as a real tensor whose type has those extents.
  template <class X> static constexpr auto checked(const X& x) {
    if constexpr (is_complex_v<ElementOf<X>>) {
      return refuse<UnsupportedDtype<Named, ElementOf<X>>>();
    } else {
      return reshaped(x, derive_shape<EndsWith>(as_tensor(x)));
    }
  }
};

/// Entry i of the last axis.
template <class X> constexpr auto component(const X& x, int i) {
  if constexpr (IsRefused<X>) {
    return x;
  } else {
    return along<rank_of<X> - 1, one_index>(x, i);
  }
}

template <class X> constexpr auto split(const X& x) {
  return triple(component(x, 0), component(x, 1), component(x, 2));
}
template <class H> constexpr auto joined(const Triple<H>& v) { return constgrad::stack<-1>(v.x, v.y, v.z); }

/// The matrices with these columns.
template <class H> constexpr auto from_columns(const Triple<H>& a, const Triple<H>& b, const Triple<H>& c) {
  return constgrad::stack<-1>(joined(a), joined(b), joined(c));
}

}  // namespace constgrad::detail
