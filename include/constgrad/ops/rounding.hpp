// Rounding, remainders, and telling what sort of number an entry is.
#pragma once
#include <constgrad/ops/abs.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CONSTGRAD_STEP_FUNCTION(Name, function, Operand, formula)                             \
  namespace op {                                                                              \
  struct Name : ElementwiseOp {                                                               \
    static constexpr std::string_view name = #Name;                                           \
    static constexpr bool packed = true, steep = false;                                       \
    template <Operand T> CONSTGRAD_INLINE static constexpr auto eval(T x) { return formula; } \
  };                                                                                          \
  }                                                                                           \
  inline constexpr Op<op::Name> function;                                                     \
  template <> struct Gradient<op::Name> : NotDifferentiable {}
// NOLINTEND(bugprone-macro-parentheses)

namespace constgrad {

CONSTGRAD_STEP_FUNCTION(Floor, floor, detail::Ordered, detail::simd::floor(x));
CONSTGRAD_STEP_FUNCTION(Ceil, ceil, detail::Ordered, detail::simd::ceil(x));
CONSTGRAD_STEP_FUNCTION(Round, round, detail::Ordered, detail::simd::round(x));
CONSTGRAD_STEP_FUNCTION(Trunc, trunc, detail::Ordered,
                        detail::simd::select(x > T(0), detail::simd::floor(x), detail::simd::ceil(x)));
CONSTGRAD_STEP_FUNCTION(IsNan, isnan, detail::Numeric, detail::simd::isnan(x));
CONSTGRAD_STEP_FUNCTION(IsFinite, isfinite, detail::Numeric, detail::simd::isfinite(x));

namespace op {

/// A complex number is infinite if either part is.
struct IsInf : ElementwiseOp {
  static constexpr std::string_view name = "IsInf";
  static constexpr bool packed = true;
  template <detail::Ordered T> CONSTGRAD_INLINE static constexpr auto eval(T x) {
    return !(detail::simd::isfinite(x) || detail::simd::isnan(x));
  }
  template <detail::Complex T> CONSTGRAD_DEVICE static constexpr bool eval(T x) {
    return eval(x.real()) || eval(x.imag());
  }
};

struct Fmod : ElementwiseOp {
  static constexpr std::string_view name = "Fmod";
  static constexpr bool floating = true;
  template <std::floating_point T> CONSTGRAD_DEVICE static T eval(T x, T y) { return std::fmod(x, y); }
};

struct CopySign : ElementwiseOp {
  static constexpr std::string_view name = "CopySign";
  static constexpr detail::Kink kink = detail::Kink::rising;
  static constexpr bool packed = true, floating = true;
  template <detail::Real T> CONSTGRAD_INLINE static constexpr T eval(T x, T y) { return detail::simd::copysign(x, y); }
};

}  // namespace op

inline constexpr Op<op::IsInf> isinf;
inline constexpr Op<op::Fmod> fmod;
inline constexpr Op<op::CopySign> copysign;

namespace detail {
/// Min or Max, which passes over a NaN.
template <class O> struct SkippingNan {
  constexpr auto operator()(const auto& a, const auto& b) const {
    return where(isnan(lift(a)), b, where(isnan(lift(b)), a, traced<O>(a, b)));
  }
};
}  // namespace detail

inline constexpr detail::Function<detail::SkippingNan<op::Min>> fmin;
inline constexpr detail::Function<detail::SkippingNan<op::Max>> fmax;

template <> struct Gradient<op::IsInf> : NotDifferentiable {};
// trunc(x / y) is one too large where the quotient rounds up to a whole number.
template <> struct Gradient<op::Fmod> {
  static constexpr auto partials(auto z, auto x, auto y) { return std::tuple{1, round((z - x) / y)}; }
};
template <> struct Gradient<op::CopySign> {
  static constexpr auto partials(auto z, auto x, auto /*y*/) { return std::tuple{sign(z) * sign(x), zero}; }
};

}  // namespace constgrad

#undef CONSTGRAD_STEP_FUNCTION
