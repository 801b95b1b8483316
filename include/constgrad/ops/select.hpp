// Ops that choose between values. The one that is not chosen cannot poison a derivative.
#pragma once
#include <constgrad/ops/arithmetic.hpp>
#include <constgrad/ops/compare.hpp>

namespace constgrad {
namespace detail {

template <class T> struct EntryOf {
  using type = T;
};
template <class T, int W> struct EntryOf<simd::Pack<T, W>> {
  using type = T;
};
template <class T> using Limits = std::numeric_limits<typename EntryOf<T>::type>;

}  // namespace detail

namespace op {

struct Where : ElementwiseOp {
  static constexpr std::string_view name = "Where";
  static constexpr detail::Role role = detail::Role::where;
  static constexpr bool packed = true, holomorphic = true, logical = true;
  template <detail::Logical M, class T> CONSTGRAD_INLINE static constexpr T eval(M mask, T a, T b) {
    return detail::simd::select(mask, a, b);
  }
};

struct Min : ElementwiseOp {
  static constexpr std::string_view name = "Min";
  static constexpr detail::Kink kink = detail::Kink::rising;
  static constexpr detail::Role role = detail::Role::min;
  static constexpr bool packed = true;
  template <detail::Ordered T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return detail::simd::min(a, b); }
};

struct Max : ElementwiseOp {
  static constexpr std::string_view name = "Max";
  static constexpr detail::Kink kink = detail::Kink::rising;
  static constexpr detail::Role role = detail::Role::max;
  static constexpr bool packed = true;
  template <detail::Ordered T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return detail::simd::max(a, b); }
};

/// a * b, but 0 wherever b is.
struct MulNoNan : detail::AnalyticOp {
  static constexpr std::string_view name = "MulNoNan";
  static constexpr detail::Role role = detail::Role::mul_no_nan;
  static constexpr bool floating = true;
  template <detail::Inexact T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) {
    return detail::simd::select(b == T(0), T(0), T(a * b));
  }
  template <detail::Real T> CONSTGRAD_INLINE static constexpr T unguarded(T a, T b) { return a * b; }
};

}  // namespace op

namespace detail {

/// The share of `a` in max(a, b): 1, 0, a half at a tie, and NaN if either is.
struct MaxShare : ElementwiseOp {
  static constexpr std::string_view name = "MaxShare";
  static constexpr bool packed = true;
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) {
    using simd::select;
    return select(a > b, T(1), select(a < b, T(0), select(a == b, T(0.5), T(Limits<T>::quiet_NaN()))));
  }
};

/// a * b, but 0 wherever either is.
struct MulEitherZero : AnalyticOp {
  static constexpr std::string_view name = "MulEitherZero";
  static constexpr Role role = Role::mul_either_zero;
  static constexpr bool commutes = true;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) {
    return simd::select(a == T(0) || b == T(0), T(0), T(a * b));
  }
  template <Real T> CONSTGRAD_INLINE static constexpr T unguarded(T a, T b) { return a * b; }
};

/// a / b, but 0 wherever a is.
struct DivGuarded : AnalyticOp {
  static constexpr std::string_view name = "DivGuarded";
  static constexpr Role role = Role::div_guarded;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) {
    return simd::select(a == T(0), T(0), T(a / b));
  }
  template <Real T> CONSTGRAD_INLINE static constexpr T unguarded(T a, T b) { return a / b; }
};

struct Choose {
  template <class M, class A, class B> constexpr auto operator()(const M& mask, const A& a, const B& b) const {
    constexpr DType dtype = working_dtype<op::Where, ElementOf<A>, ElementOf<B>>();
    if constexpr (dtype == no_dtype) {
      return refuse<MixedPrecision<op::Where, ElementOf<A>, ElementOf<B>>>();
    } else if constexpr (!std::is_same_v<ElementOf<M>, bool>) {
      return (*this)(not_equal(lift(mask), 0), a, b);
    } else {
      using T = TypeOf<dtype>;
      // The result has the kind of the values, not of the mask: Eigen's masks are arrays even for matrices.
      constexpr Kind kind = result_kind<A, B, M>();
      return as_kind<kind>(elementwise_as<Call<op::Where>, T>(Types<bool, T, T>{}, mask, a, b));
    }
  }
};
}  // namespace detail

inline constexpr detail::Function<detail::Choose> where;
inline constexpr Op<op::Min> min;
inline constexpr Op<op::Max> max;
inline constexpr Op<op::MulNoNan> mul_no_nan;

template <> struct Gradient<op::Where> {
  static constexpr auto partials(auto /*z*/, auto mask, auto /*a*/, auto /*b*/) {
    return std::tuple{zero, detail::masking(mask), detail::masking(logical_not(mask))};
  }
};
template <> struct Gradient<op::Max> {
  static constexpr auto partials(auto /*z*/, auto a, auto b) {
    const auto share = detail::traced<detail::MaxShare>(a, b);
    return std::tuple{detail::masking(share), detail::masking(1 - share)};
  }
};
template <> struct Gradient<op::Min> {
  static constexpr auto partials(auto z, auto a, auto b) { return Gradient<op::Max>::partials(z, b, a); }
};
template <> struct Gradient<detail::MaxShare> : NotDifferentiable {};

// A factor that zeroes the product also zeroes the other factor's cotangent, so masks hold at every order.
template <> struct Gradient<op::MulNoNan> {
  static constexpr auto partials(auto /*z*/, auto a, auto b) { return std::tuple{detail::masking(b), a}; }
};
template <> struct Gradient<detail::MulEitherZero> {
  static constexpr auto partials(auto /*z*/, auto a, auto b) {
    return std::tuple{detail::masking(b), detail::masking(a)};
  }
};
template <> struct Gradient<detail::DivGuarded> {
  static constexpr auto partials(auto z, auto /*a*/, auto b) {
    return std::tuple{1 / b, detail::two_factors(1 / b, detail::masking(-z))};
  }
};

}  // namespace constgrad
