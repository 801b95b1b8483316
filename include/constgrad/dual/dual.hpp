// A number with its derivatives in N directions.
#pragma once
#include <constgrad/core/refusals.hpp>
#include <constgrad/dual/tangents.hpp>

namespace constgrad {
namespace detail::duals {

/// `a` is the value, and `v[k]` the tangent in the direction k. T is a floating type, or a Dual for higher derivatives.
template <class T, int N> class Dual {
  static_assert(N > 0, "constgrad: a Dual needs at least one direction.");

 public:
  using Scalar = T;
  enum { DIMENSION = N };

  CONSTGRAD_HOST_INLINE Dual() : Dual(0) {}

  /// A constant.
  template <ConstantTo<Dual> X> CONSTGRAD_HOST_INLINE Dual(const X& value) : a(static_cast<T>(value)) {
    if constexpr (std::is_integral_v<T>) {
      IntegerArgument<T>::say();
    } else if constexpr (!std::floating_point<T> && !IsDual<T>) {
      UnsupportedDtype<Dual>::say();
    }
  }

  /// The variable of the direction k.
  CONSTGRAD_HOST_INLINE Dual(const T& value, Index k) : Dual(value, Tangents<T, N>::unit(k)) {
    if (k < 0 || k >= N) raise_out_of_range("Dual", k, 1, N);
  }

  CONSTGRAD_HOST_INLINE Dual(const T& value, const Tangents<T, N>& tangents) : Dual(value) { v = tangents; }

  /// From another precision.
  template <class U>
    requires(dual_depth<U> == dual_depth<T> && !std::is_same_v<U, T>)
  explicit Dual(const Dual<U, N>& other) : Dual(static_cast<T>(other.a)) {
    for (int k = 0; k < N; ++k)
      if (!other.v.is_masked(k)) v.set_unmasked(k, static_cast<T>(other.v[k]));
  }

  /// For indices and conditions. No conversion to a floating type drops the derivative unseen.
  template <std::integral I> CONSTGRAD_HOST_INLINE explicit operator I() const { return static_cast<I>(a); }

  // In this order the value fills the gap after the last pack.
  [[no_unique_address]] Tangents<T, N> v;
  T a;
};

}  // namespace detail::duals

using detail::duals::Dual;

}  // namespace constgrad
