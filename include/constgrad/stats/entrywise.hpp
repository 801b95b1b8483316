// What the functions of stats/ share: one formula for every kind of value, and their answers to bad input.
#pragma once
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/operators.hpp>
#include <constgrad/ops/rounding.hpp>
#include <constgrad/ops/special.hpp>

namespace constgrad {
namespace detail {

/// Runs Fn on operands of one floating dtype, of a kind whose `*` is elementwise. The result has the operands' kind.
template <class Fn> struct Entrywise {
  struct AsArrays {
    template <class... X> constexpr auto operator()(const X&... x) const {
      constexpr Kind kind = result_kind<X...>();
      return as_kind<kind>(Fn{}(as_kind<(kind == Kind::matrix ? Kind::array : kind)>(x)...));
    }
  };
  constexpr auto operator()(const auto&... x) const { return Widened<AsArrays>{}(x...); }
};

/// A named function of exactly this many values.
template <class Fn, std::size_t Arity> struct FunctionOf {
  template <Value... X>
    requires(sizeof...(X) == Arity)
  constexpr auto operator()(const X&... x) const {
    return dispatch<Fn>(x...);
  }
};
template <class Fn, std::size_t Arity> using EntrywiseFunction = FunctionOf<Entrywise<Fn>, Arity>;

/// A count of events. It has no derivative, so one that depends on a differentiated argument is refused.
struct EventCount : RealOp {
  static constexpr std::string_view name = "EventCount";
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T x) { return x; }
};

inline constexpr double plus_infinity = std::numeric_limits<double>::infinity();

constexpr auto is_number(const auto& x) { return x <= plus_infinity; }
constexpr auto is_finite_number(const auto& x) { return constgrad::abs(x) < plus_infinity; }
constexpr auto is_finite_positive(const auto& x) { return x > 0 && x < plus_infinity; }
constexpr auto is_probability(const auto& p) { return p >= 0 && p <= 1; }

/// Whether it is negative, infinite or has a fraction. NaN is none of these, and so it reaches the result.
constexpr auto is_no_count(const auto& n) { return n < 0 || constgrad::floor(n) < n || n == plus_infinity; }

/// `value`, but NaN where it is not `valid`. As that is a factor and not a choice, the derivatives are NaN there too.
constexpr auto nan_unless(const auto& valid, const auto& value) {
  return value * where(valid, 1.0, std::numeric_limits<double>::quiet_NaN());
}

/// A log density, from whether its parameters are valid and whether the value is outside the support.
constexpr auto log_density(const auto& valid, const auto& outside, const auto& formula) {
  return nan_unless(valid, where(outside && valid, -plus_infinity, formula));
}

}  // namespace detail
}  // namespace constgrad
