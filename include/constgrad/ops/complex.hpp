// Conversions between dtypes, and the parts of complex numbers. None is holomorphic, so each gives its vjp.
#pragma once
#include <constgrad/ops/arithmetic.hpp>

namespace constgrad {
namespace op {

struct Conj : ElementwiseOp {
  static constexpr std::string_view name = "Conj";
  static constexpr bool steep = false, packed = true;
  template <detail::AnyComplex T> CONSTGRAD_INLINE static constexpr T eval(T x) { return {x.real(), -x.imag()}; }
};

struct Real : ElementwiseOp {
  static constexpr std::string_view name = "Real";
  static constexpr bool steep = false, packed = true;
  template <detail::AnyComplex T> CONSTGRAD_INLINE static constexpr auto eval(T x) { return x.real(); }
};

struct Imag : ElementwiseOp {
  static constexpr std::string_view name = "Imag";
  static constexpr bool steep = false, packed = true;
  template <detail::AnyComplex T> CONSTGRAD_INLINE static constexpr auto eval(T x) { return x.imag(); }
};

}  // namespace op

namespace detail {

/// `value` in every entry of the shape of `like`.
template <class T, Traceable X> constexpr auto filled_like(const X& like, int value) {
  if constexpr (rank_of<X> == 0) {
    return Expr<T, ScalarShape>(Ref(value));
  } else {
    return apply_shaped<op::Broadcast>(Expr<T, ScalarShape>(Ref(value)), shape_of(like));
  }
}

template <class O> struct ComplexPart {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (is_complex_v<ElementOf<X>>) {
      return apply_elementwise<Call<O>>(x);
    } else if constexpr (std::is_same_v<O, op::Imag>) {
      return filled_like<ElementOf<X>>(x, 0);
    } else {
      return lift(x);
    }
  }
};

template <class To> struct CastTo {
  template <class X> constexpr auto operator()(const X& x) const {
    using From = ElementOf<X>;
    if constexpr (std::is_same_v<Stored<From>, Stored<To>>) {
      return Expr<To, StaticShapeOf<X>>(lift(x).ref());
    } else {
      return elementwise_as<Call<op::Cast, stored(dtype_of<To>), is_half(dtype_of<To>)>, To>(Types<From>{}, x);
    }
  }
};

/// `x`, with integers as floating numbers.
template <Traceable X> constexpr auto inexact(const X& x) {
  return CastTo<std::conditional_t<is_floating_v<ElementOf<X>>, ElementOf<X>, Weak>>{}(x);
}

}  // namespace detail

inline constexpr detail::Function<detail::ComplexPart<op::Conj>> conj;
inline constexpr detail::Function<detail::ComplexPart<op::Real>> real;
inline constexpr detail::Function<detail::ComplexPart<op::Imag>> imag;
inline constexpr Op<op::Complex> complex;

/// `x` in the dtype T. A complex value keeps its real part.
template <Scalar T, Value X> constexpr auto cast(const X& x) { return detail::dispatch<detail::CastTo<T>>(x); }

template <> struct Gradient<op::Conj> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return conj(g); }
};
template <> struct Gradient<op::Real> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return complex(g, 0); }
};
template <> struct Gradient<op::Imag> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/) { return complex(0, g); }
};
template <> struct Gradient<op::Complex> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*x*/, auto /*y*/) { return std::tuple{real(g), imag(g)}; }
};
// The engine converts each cotangent to its input's dtype.
template <> struct Gradient<op::Cast> {
  static constexpr auto vjp(auto /*to*/, auto g, auto /*z*/, auto /*x*/) { return g; }
};

}  // namespace constgrad
