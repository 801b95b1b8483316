// abs, relu, min, max and copysign at their kinks, where two linear pieces meet.
//
// A first derivative there is a convention, and the slope of neither piece. Second derivatives that were built on it
// would be wrong even for a smooth function, such as max(z, 0) + log1p(exp(-abs(z))). So nested duals take one piece:
// that which a step along the first direction enters, or if it stays on the kink, one along the next. All kinks then
// agree on one region beside the point. This is lexicographic differentiation.
#pragma once
#include <constgrad/dual/dual.hpp>
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/rounding.hpp>
#include <utility>

namespace constgrad::detail::duals {

enum class KinkRule : unsigned char {
  sides,           ///< plain duals keep the conventions, and nested ones take a piece
  conventions,     ///< all keep the conventions
  jets,            ///< the slopes of Ceres's Jets
  averaging_jets,  ///< the same, but fmax and fmin give halves at a tie
};

/// What this thread's duals do at a kink. They read it nowhere else. The variables are apart, since a load of several
/// at once would wait for the store of each.
namespace kinks {
inline constinit thread_local KinkRule rule = KinkRule::sides;
/// Whether both levels of a nested dual carry the same directions.
inline constinit thread_local bool is_symmetric = false;
/// How many times a nested dual has taken a piece.
inline constinit thread_local unsigned sides_taken = 0;

inline bool follows_jets() { return rule >= KinkRule::jets; }
}  // namespace kinks

/// Gives a variable a value, for as long as it exists.
template <class T> class Setting {
 public:
  CONSTGRAD_HOST_INLINE Setting(T& variable, T value) : variable_(variable), outer_(std::exchange(variable, value)) {}
  Setting(const Setting&) = delete;
  Setting& operator=(const Setting&) = delete;
  CONSTGRAD_HOST_INLINE ~Setting() { variable_ = outer_; }

 private:
  T& variable_;
  T outer_;
};

/// `gap` is zero on the kink. `piece` is the op where that is above zero, or below. A Jet takes the piece `jet_side`.
template <class O> struct Kink {};

template <> struct Kink<op::Abs> {
  template <class X> CONSTGRAD_HOST_INLINE static X gap(const X& x) { return x; }
  // Adding 0 clears the sign of the value.
  template <class D> CONSTGRAD_HOST_INLINE static D piece(bool above, const D& x) { return (above ? x : -x) + 0; }
  static bool jet_side(auto x) { return !std::signbit(x); }
};

template <> struct Kink<op::Relu> {
  template <class X> CONSTGRAD_HOST_INLINE static X gap(const X& x) { return x; }
  template <class D> CONSTGRAD_HOST_INLINE static D piece(bool above, const D& x) { return above ? x : D(0); }
  static bool jet_side(auto /*x*/) { return false; }
};

// On Jets these two are the standard library's, which give their first operand at a tie.
template <> struct Kink<op::Max> {
  CONSTGRAD_HOST_INLINE static auto gap(const auto& a, const auto& b) { return a - b; }
  template <class D> CONSTGRAD_HOST_INLINE static D piece(bool above, const auto& a, const auto& b) {
    return above ? D(a) : D(b);
  }
  static bool jet_side(auto /*a*/, auto /*b*/) { return true; }
};
template <> struct Kink<op::Min> : Kink<op::Max> {
  CONSTGRAD_HOST_INLINE static auto gap(const auto& a, const auto& b) { return b - a; }
};

template <> struct Kink<op::CopySign> {
  template <class X> CONSTGRAD_HOST_INLINE static X gap(const X& x, const auto& /*sign*/) { return x; }
  template <class D> CONSTGRAD_HOST_INLINE static D piece(bool above, const auto& x, const auto& sign) {
    return Kink<op::Abs>::piece(above, D(x)) * std::copysign(PlainUnder<D>(1), duals::plain_value(sign));
  }
  static bool jet_side(auto x, auto /*sign*/) { return !std::signbit(x); }
};

/// A zero with a NaN for each derivative of x that is not zero, as only those overflow.
template <IsDual D> CONSTGRAD_HOST_INLINE D nan_where_moving(const D& x) {
  constexpr auto huge = std::numeric_limits<PlainUnder<D>>::max();
  const D scaled = (x - duals::plain_value(x)) * huge * huge;
  return scaled - scaled;  // NOLINT(misc-redundant-expression)
}

/// The first derivative of first order that is not zero, from the inner level outward. Or 0.
template <class X> PlainUnder<X> leading_slope(const X& x) {
  PlainUnder<X> slope = 0;
  if constexpr (IsDual<X>) {
    slope = duals::leading_slope(x.a);
    for (int k = 0; k < X::DIMENSION && slope == 0; ++k) slope = duals::plain_value(x.v[k]);
  }
  return slope;
}

/// The same, and then of second order if x holds a whole Hessian. A block of one does not tell the sign of x.
template <IsDual D> PlainUnder<D> leading_derivative(const D& x) {
  PlainUnder<D> slope = duals::leading_slope(x);
  if constexpr (dual_depth<D> == 2)
    for (int k = 0; k < D::DIMENSION && slope == 0 && kinks::is_symmetric; ++k) slope = duals::leading_slope(x.v[k]);
  return slope;
}

/// O on nested duals at its kink, where the conventions gave z.
template <class O, IsDual D, class... X> CONSTGRAD_COLD D on_one_side(D z, X... x) {
  if (kinks::rule == KinkRule::conventions) return z;
  const D gap(Kink<O>::gap(x...));
  const auto slope = duals::leading_derivative(gap);
  if (slope == 0 || simd::isnan(slope)) return z + duals::nan_where_moving(gap);
  ++kinks::sides_taken;
  return Kink<O>::template piece<D>(slope > 0, x...);
}

/// Corrects the result z of the op O, if its operands are on its kink.
template <class O, IsDual D, class... X> CONSTGRAD_HOST_INLINE void mend_kink(D& z, const X&... x) {
  if (Kink<O>::gap(duals::plain_value(x)...) != 0) [[likely]]
    return;
  if constexpr (dual_depth<D> == 1) {
    if (kinks::follows_jets()) z = Kink<O>::template piece<D>(Kink<O>::jet_side(duals::plain_value(x)...), x...);
  } else if (is_speculating()) {
    z = z + duals::nan_where_moving(D(Kink<O>::gap(x...)));
  } else {
    z = duals::on_one_side<O>(z, x...);
  }
}

}  // namespace constgrad::detail::duals
