#pragma once
// What the kernels are built from. All coefficients are weighted minimax fits: see docs/kernels.md.
#include <constgrad/core/simd/pack.hpp>
#include <limits>

namespace constgrad::detail::simd {

/// The first number for float, and the second for double.
template <Lane T> constexpr T by_type(double for_float, double for_double) {
  return static_cast<T>(sizeof(T) == 4 ? for_float : for_double);
}

template <Lane T>
inline constexpr T infinity = finite_math ? std::numeric_limits<T>::max() : std::numeric_limits<T>::infinity();
template <Lane T> inline constexpr int fraction_bits = std::numeric_limits<T>::digits - 1;
template <Lane T> inline constexpr int exponent_bias = std::numeric_limits<T>::max_exponent - 1;

/// Adding this rounds a small number to a whole one, and leaves it in the low bits of the sum.
template <Lane T> inline constexpr T rounder = T(1.5) / std::numeric_limits<T>::epsilon();

/// log 2 in two parts. The first is short enough that its product with any exponent is exact.
template <Lane T> inline constexpr T ln2_high = by_type<T>(0x1.62e4p-1, 0x1.62e42fefa38p-1);
template <Lane T> inline constexpr T ln2_low = by_type<T>(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45);
template <Lane T> inline constexpr T log2_e = static_cast<T>(1.4426950408889634);

/// c0 + c1 x + c2 x^2 + ..., by Horner's rule in x^2, which halves the chain of dependent operations.
template <Lane T, int W, Arithmetic... Rest>
CONSTGRAD_INLINE Pack<T, W> polynomial(Pack<T, W> x, double c0, double c1, Rest... rest) {
  const Pack<T, W> head = mul_add(x, c1, c0);
  if constexpr (sizeof...(rest) == 0) {
    return head;
  } else if constexpr (sizeof...(rest) == 1) {
    return mul_add(x * x, rest..., head);
  } else {
    return mul_add(x * x, polynomial(x, rest...), head);
  }
}

/// The unevaluated sum high + low.
template <Lane T, int W> struct Split {
  Pack<T, W> high, low;
};

/// a + b without error, if |a| >= |b| or a is a multiple of the last place of b.
template <Lane T, int W> CONSTGRAD_INLINE Split<T, W> exact_sum(Pack<T, W> a, Pack<T, W> b) {
  const Pack<T, W> high = rounded(a + b);
  return {high, rounded(rounded(a - high) + b)};
}

/// a * b + c, where c cancels the leading digits of the product. Those that follow are kept, even without FMA.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> residual(Pack<T, W> a, Pack<T, W> b, Pack<T, W> c) {
  if constexpr (has_fma) {
    return mul_add(a, b, c);
  } else {
    // Dekker's product. Cutting by a mask cannot overflow, and no contraction can undo it.
    constexpr auto upper_half = ~typename Pack<T, W>::Word{0} << (fraction_bits<T> / 2 + 1);
    const auto a1 = Pack<T, W>::from(a.words() & upper_half), a2 = rounded(a - a1);
    const auto b1 = Pack<T, W>::from(b.words() & upper_half), b2 = rounded(b - b1);
    return rounded(rounded(a1 * b1 + c) + a1 * b2) + a2 * b;
  }
}

/// a * b to about twice the precision.
template <Lane T, int W> CONSTGRAD_INLINE Split<T, W> exact_product(Pack<T, W> a, Pack<T, W> b) {
  const Pack<T, W> high = rounded(a * b);
  return {high, residual(a, b, -high)};
}

/// Whether x^2 + y^2 is so far from underflow and overflow that a product of two such lengths, and its rounding error,
/// are in range.
template <Lane T, int W> CONSTGRAD_INLINE Mask<T, W> is_moderate(Pack<T, W> x, Pack<T, W> y) {
  const Pack<T, W> squares = x * x + y * y;
  return squares >= by_type<T>(1e-24, 1e-270) && squares <= by_type<T>(1e36, 1e300);
}

/// A copy of a pack in memory. Were the pack itself passed to a cold function, the hot code would keep it there too.
template <class P> struct Spilled {
  CONSTGRAD_INLINE explicit Spilled(P pack) { pack.store(lanes); }
  typename P::Scalar lanes[P::width];
};

template <class Z, class Usual, class Scalar, class... X>
CONSTGRAD_COLD void mend_lanes(Spilled<Z>& result, const Usual& is_usual, Scalar scalar, const X&... x) {
  for (int i = 0; i < Z::width; ++i)
    if (is_usual.lanes[i] == 0) result.lanes[i] = scalar(x.lanes[i]...);
}

/// `result`, with `scalar(x...)` in the lanes that are not usual.
template <class Z, Lane T, int W, class Scalar, class... X>
CONSTGRAD_INLINE Z mended(Z result, Mask<T, W> is_usual, Scalar scalar, X... x) {
  if (all(is_usual)) [[likely]]
    return result;
  Spilled<Z> lanes(result);
  mend_lanes(lanes, Spilled(select(is_usual, Pack<T, W>(1), Pack<T, W>(0))), scalar, Spilled(x)...);
  return Z::load(lanes.lanes);
}

/// x, negated in the lanes where `sign` has its sign bit set.
template <Lane T, int W> CONSTGRAD_INLINE Pack<T, W> flip_sign(Pack<T, W> x, Pack<T, W> sign) {
  return Pack<T, W>::from(x.words() ^ (sign.words() & Pack<T, W>::sign_bit));
}

}  // namespace constgrad::detail::simd
