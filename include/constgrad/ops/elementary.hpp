// exp, log, sqrt, sin, cos and tanh.
#pragma once
#include <constgrad/core/simd/math.hpp>
#include <constgrad/ops/even_powers.hpp>

/// Declares the op Name and its function, whose kernel is the function of that name in the SIMD layer.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CONSTGRAD_SIMD_FUNCTION(Name, function, is_steep)                                     \
  namespace op {                                                                              \
  struct Name : detail::AnalyticOp {                                                          \
    static constexpr std::string_view name = #Name;                                           \
    static constexpr bool floating = true, steep = is_steep;                                  \
    template <detail::Inexact T>                                                              \
    CONSTGRAD_INLINE static constexpr auto eval(T x) -> decltype(detail::simd::function(x)) { \
      return detail::simd::function(x);                                                       \
    }                                                                                         \
  };                                                                                          \
  }                                                                                           \
  inline constexpr Op<op::Name> function
// NOLINTEND(bugprone-macro-parentheses)

namespace constgrad {

CONSTGRAD_SIMD_FUNCTION(Exp, exp, true);
CONSTGRAD_SIMD_FUNCTION(Log, log, true);
CONSTGRAD_SIMD_FUNCTION(Tanh, tanh, false);

namespace op {

/// The root of a sum of squares is a norm, and so a magnitude. No other root is.
struct Sqrt : detail::AnalyticOp, detail::MagnitudeOp {
  static constexpr std::string_view name = "Sqrt";
  static constexpr detail::Role role = detail::Role::sqrt;
  static constexpr bool floating = true;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x) { return detail::simd::sqrt(x); }

  static constexpr int square(detail::Builder& builder, int id) {
    const int squares = builder.input(id, 0);
    const bool is_norm = !detail::is_complex(builder.dtype(id)) && detail::is_sum_of_squares(builder, squares);
    return is_norm ? squares : detail::absent;
  }
};

struct Sin : detail::AnalyticOp {
  static constexpr std::string_view name = "Sin";
  static constexpr bool steep = false;
  static constexpr bool floating = true;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x) { return detail::simd::sin(x); }
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr detail::simd::Two<T> sincos_pair(T x) {
    return detail::simd::sincos(x);
  }
};

struct Cos : detail::AnalyticOp {
  static constexpr std::string_view name = "Cos";
  static constexpr bool steep = false;
  static constexpr bool floating = true;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x) { return detail::simd::cos(x); }
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr detail::simd::Two<T> sincos_pair(T x) {
    const detail::simd::Two<T> both = detail::simd::sincos(x);
    return {both.second, both.first};
  }
};

}  // namespace op

namespace detail {

/// 1 - z^2 for z = tanh(x). That formula cancels as z nears 1, so there it is 4 e / (1 + e)^2 with e = exp(-2 |x|).
struct TanhSlope : AnalyticOp {
  static constexpr std::string_view name = "TanhSlope";
  static constexpr bool steep = false;
  template <Real T> CONSTGRAD_INLINE static T eval(T z, T x) {
    const auto saturated = simd::abs(x) > T(2);
    return simd::any(saturated) ? simd::select(saturated, tail(simd::abs(x)), T(1 - z * z)) : 1 - z * z;
  }
  template <Complex T> CONSTGRAD_DEVICE static T eval(T z, T x) {
    return std::abs(x.real()) > 1 ? tail(x.real() < 0 ? -x : x) : T(1) - z * z;
  }

 private:
  template <class T> CONSTGRAD_DEVICE static T tail(T x) {
    const T e = simd::exp(T(T(-2) * x));
    return T(4) * e / ((T(1) + e) * (T(1) + e));
  }
};

}  // namespace detail

inline constexpr Op<op::Sqrt> sqrt;
inline constexpr Op<op::Sin> sin;
inline constexpr Op<op::Cos> cos;

template <> struct Gradient<op::Exp> {
  static constexpr auto partials(auto z, auto /*x*/) { return z; }
};
template <> struct Gradient<op::Log> {
  static constexpr auto partials(auto /*z*/, auto x) { return 1 / x; }
};
template <> struct Gradient<op::Sqrt> {
  static constexpr auto partials(auto z, auto /*x*/) { return 0.5 * (1 / z); }
};
template <> struct Gradient<op::Sin> {
  static constexpr auto partials(auto /*z*/, auto x) { return cos(x); }
};
template <> struct Gradient<op::Cos> {
  static constexpr auto partials(auto /*z*/, auto x) { return -sin(x); }
};
template <> struct Gradient<op::Tanh> {
  static constexpr auto partials(auto z, auto x) { return detail::traced<detail::TanhSlope>(z, x); }
};
template <> struct Gradient<detail::TanhSlope> {
  static constexpr auto partials(auto slope, auto z, auto /*x*/) { return std::tuple{zero, -2 * z * slope}; }
};

}  // namespace constgrad
