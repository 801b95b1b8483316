// The functions that ceres/jet.h gives to Jets, for duals and Vars. A template that calls one as `ceres::cos` finds
// only what was declared before it.
#pragma once
#include <constgrad/core/hide_macros.hpp>

// It gives the same names to plain numbers.
#include <ceres/jet.h>

#include <constgrad/dual/eigen.hpp>
#include <constgrad/tape/eigen.hpp>

namespace constgrad {
namespace detail {

/// J_n(x), the Bessel function of the first kind, for an integer n.
struct BesselJ : ElementwiseOp {
  static constexpr std::string_view name = "BesselJ";
  static constexpr bool floating = true;
  template <std::floating_point T> static T eval(T n, T x) {
    return static_cast<T>(::jn(static_cast<int>(n), static_cast<double>(x)));
  }
};
inline constexpr Op<BesselJ> bessel_j;

}  // namespace detail

template <> struct Gradient<detail::BesselJ> {
  static constexpr auto partials(auto /*result*/, auto n, auto x) {
    return std::tuple{zero, (detail::bessel_j(n - 1, x) - detail::bessel_j(n + 1, x)) / 2};
  }
};

namespace detail::ceres_names {

// NOLINTBEGIN(readability-identifier-naming): the names are Ceres's
template <active::Scalar S> S BesselJn(int n, const S& x) { return bessel_j(static_cast<active::Plain<S>>(n), x); }
template <active::Scalar S> S BesselJ0(const S& x) { return ceres_names::BesselJn(0, x); }
template <active::Scalar S> S BesselJ1(const S& x) { return ceres_names::BesselJn(1, x); }

template <active::Scalar S> bool IsFinite(const S& x) { return std::isfinite(active::value_of(x)); }
template <active::Scalar S> bool IsInfinite(const S& x) { return std::isinf(active::value_of(x)); }
template <active::Scalar S> bool IsNaN(const S& x) { return std::isnan(active::value_of(x)); }
template <active::Scalar S> bool IsNormal(const S& x) { return std::isnormal(active::value_of(x)); }
// NOLINTEND(readability-identifier-naming)

/// The square, as std::norm gives it.
template <active::Scalar S> S norm(const S& x) { return x * x; }

}  // namespace detail::ceres_names
}  // namespace constgrad

namespace ceres {

// Only the names that Ceres has. Any other would hide the global one from code that is written in this namespace.
// clang-format off
#define CONSTGRAD_JET_NAMES(X) \
  X(abs) X(acos) X(asin) X(atan) X(atan2) X(cbrt) X(ceil) X(copysign) X(cos) X(cosh) X(erf) X(erfc) X(exp) X(exp2) \
  X(expm1) X(fdim) X(floor) X(fma) X(fmax) X(fmin) X(fpclassify) X(hypot) X(isfinite) X(isgreater) \
  X(isgreaterequal) X(isinf) X(isless) X(islessequal) X(islessgreater) X(isnan) X(isnormal) X(isunordered) X(lerp) \
  X(log) X(log10) X(log1p) X(log2) X(midpoint) X(pow) X(signbit) X(sin) X(sinh) X(sqrt) X(tan) X(tanh)
// clang-format on
#define CONSTGRAD_NAME(name)            \
  using constgrad::detail::duals::name; \
  using constgrad::detail::taped::name;
CONSTGRAD_JET_NAMES(CONSTGRAD_NAME)
#undef CONSTGRAD_NAME
#undef CONSTGRAD_JET_NAMES

using constgrad::detail::ceres_names::BesselJ0, constgrad::detail::ceres_names::BesselJ1,
    constgrad::detail::ceres_names::BesselJn, constgrad::detail::ceres_names::IsFinite,
    constgrad::detail::ceres_names::IsInfinite, constgrad::detail::ceres_names::IsNaN,
    constgrad::detail::ceres_names::IsNormal, constgrad::detail::ceres_names::norm;

}  // namespace ceres

#include <constgrad/core/restore_macros.hpp>
