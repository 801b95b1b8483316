// + - * / on entries.
#pragma once
#include <constgrad/trace/gradient.hpp>

namespace constgrad {
namespace detail {

/// A built-in elementwise op whose kernel takes packs, and whose partials hold for complex numbers too.
struct AnalyticOp : ElementwiseOp {
  static constexpr bool packed = true, holomorphic = true;
};

struct ArithmeticOp : AnalyticOp {
  static constexpr bool promotes_scalars = true;
};

}  // namespace detail

namespace op {

struct Add : detail::ArithmeticOp {
  static constexpr std::string_view name = "Add";
  static constexpr detail::Role role = detail::Role::add;
  static constexpr bool commutes = true;
  template <detail::Numeric T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return static_cast<T>(a + b); }
};

struct Sub : detail::ArithmeticOp {
  static constexpr std::string_view name = "Sub";
  static constexpr detail::Role role = detail::Role::sub;
  template <detail::Numeric T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return static_cast<T>(a - b); }
};

struct Mul : detail::ArithmeticOp {
  static constexpr std::string_view name = "Mul";
  static constexpr detail::Role role = detail::Role::mul;
  static constexpr bool commutes = true;
  template <detail::Numeric T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return static_cast<T>(a * b); }
};

struct Div : detail::AnalyticOp {
  static constexpr std::string_view name = "Div";
  static constexpr detail::Role role = detail::Role::div;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return a / b; }
};

/// Truncates, as in C++.
struct IntegerDiv : ElementwiseOp {
  static constexpr std::string_view name = "IntegerDiv";
  static constexpr bool can_fail = true, promotes_scalars = true;
  template <std::integral T> CONSTGRAD_DEVICE static constexpr T eval(T a, T b) {
    if (b == 0) CONSTGRAD_RAISE(Error, name, "division by zero");
    if constexpr (std::is_signed_v<T>)
      if (b == -1 && a == std::numeric_limits<T>::min()) CONSTGRAD_RAISE(Error, name, "the quotient overflows");
    return static_cast<T>(a / b);
  }
};

struct Neg : detail::ArithmeticOp {
  static constexpr std::string_view name = "Neg";
  static constexpr detail::Role role = detail::Role::neg;
  template <detail::Numeric T> CONSTGRAD_INLINE static constexpr T eval(T x) { return static_cast<T>(-x); }
};

struct Square : detail::ArithmeticOp {
  static constexpr std::string_view name = "Square";
  static constexpr detail::Role role = detail::Role::square;
  template <detail::Numeric T> CONSTGRAD_INLINE static constexpr T eval(T x) { return static_cast<T>(x * x); }
};

struct StopGradient : ElementwiseOp {
  static constexpr std::string_view name = "StopGradient";
  static constexpr detail::Role role = detail::Role::identity;
  static constexpr bool packed = true, logical = true;
  template <class T> CONSTGRAD_INLINE static constexpr T eval(T x) { return x; }
};

}  // namespace op

namespace detail {
struct Divide {
  template <class A, class B> constexpr auto operator()(const A& a, const B& b) const {
    constexpr bool whole = std::is_integral_v<ElementOf<A>> && std::is_integral_v<ElementOf<B>>;
    return apply_elementwise<Call<std::conditional_t<whole, op::IntegerDiv, op::Div>>>(a, b);
  }
};

/// Applies O to handles or numbers, even if all of them are numbers. For use in rules and bodies.
template <class O, Index... A, Traceable... X> constexpr auto traced(const X&... x) {
  return Dispatch<Tracing>::call<ApplyOp<Call<O, A...>>>(lift(x)...);
}
}  // namespace detail

inline constexpr Op<op::Add> add;
inline constexpr Op<op::Sub> sub;
inline constexpr Op<op::Mul> mul;
inline constexpr detail::Function<detail::Divide> div;
inline constexpr Op<op::Neg> neg;
inline constexpr Op<op::Square> square;
inline constexpr Op<op::Identity> identity;
inline constexpr Op<op::StopGradient> stop_gradient;

template <> struct Gradient<op::Add> {
  static constexpr auto partials(auto /*z*/, auto /*a*/, auto /*b*/) { return std::tuple{1, 1}; }
};
template <> struct Gradient<op::Sub> {
  static constexpr auto partials(auto /*z*/, auto /*a*/, auto /*b*/) { return std::tuple{1, -1}; }
};
template <> struct Gradient<op::Mul> {
  static constexpr auto partials(auto /*z*/, auto a, auto b) { return std::tuple{b, a}; }
};
// dz = da / b - z (db / b). The slope -z / b underflows at b = e^60 in float, and yet db / b may well be 1.
template <> struct Gradient<op::Div> {
  static constexpr auto partials(auto z, auto /*a*/, auto b) {
    return std::tuple{1 / b, detail::two_factors(1 / b, -z)};
  }
};
template <> struct Gradient<op::Neg> {
  static constexpr auto partials(auto /*z*/, auto /*x*/) { return -1; }
};
template <> struct Gradient<op::Square> {
  static constexpr auto partials(auto /*z*/, auto x) { return 2 * x; }
};
template <> struct Gradient<op::Identity> {
  static constexpr auto partials(auto /*z*/, auto /*x*/) { return 1; }
};
template <> struct Gradient<op::StopGradient> : NotDifferentiable {};

}  // namespace constgrad
