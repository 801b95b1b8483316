// The ops that carry a mask beside a differential. A mask has the differential's dtype, so that every op which moves
// the entries of the one can move those of the other. It is 0 at the masked entries, and positive elsewhere.
// autodiff/differential.hpp says where one is kept.
#pragma once
#include <constgrad/ops/select.hpp>

namespace constgrad {
namespace detail {

struct MaskOp : AnalyticOp {
  static constexpr bool steep = false;
};

/// The mask of a seed, whose every zero is masked.
struct MaskOfSeed : MaskOp {
  static constexpr std::string_view name = "MaskOfSeed";
  static constexpr Role role = Role::mask_of_seed;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x) { return simd::select(x == T(0), T(0), T(1)); }
};

/// The mask of a sum, from those of its terms.
struct MaskOfSum : MaskOp {
  static constexpr std::string_view name = "MaskOfSum";
  static constexpr Role role = Role::mask_of_sum;
  static constexpr bool commutes = true;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T a, T b) { return simd::select(a == T(0), b, a); }
};

/// A partial times a differential, but 0 wherever the differential is a masked zero.
struct MulMasked : AnalyticOp {
  static constexpr std::string_view name = "MulMasked";
  static constexpr Role role = Role::mul_masked;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T partial, T differential, T mask) {
    return simd::select(mask == T(0) && differential == T(0), T(0), T(partial * differential));
  }
  template <Real T> CONSTGRAD_INLINE static constexpr T unguarded(T partial, T differential, T /*mask*/) {
    return partial * differential;
  }
};

/// A differential and its mask as one number, for a place that has room for no more: a masked zero is -0, and any
/// other +0. IEEE addition keeps that meaning. A complex number has the mark in its real part.
struct MarkMask : MaskOp {
  static constexpr std::string_view name = "MarkMask";
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T x, T mask) {
    return simd::select(x == T(0), simd::select(mask == T(0), T(-0.0F), T(0)), x);
  }
  template <Complex T> CONSTGRAD_DEVICE static T eval(T x, T mask) {
    return x != T(0) ? x : mask == T(0) ? T(-0.0F) : T(0);
  }
};

/// The same, where a first attempt without guards reads no mask, and a second one marks everything again.
struct MarkUnlessRelaxed : MarkMask {
  static constexpr std::string_view name = "MarkUnlessRelaxed";
  template <Real T> CONSTGRAD_INLINE static constexpr T unguarded(T x, T /*mask*/) { return x; }
};

/// The mask of a marked differential.
struct MaskOfMarked : MaskOp {
  static constexpr std::string_view name = "MaskOfMarked";
  template <Real T> CONSTGRAD_INLINE static constexpr T eval(T x) {
    return simd::select(x == T(0) && simd::copysign(T(1), x) < T(0), T(0), T(1));
  }
  template <Complex T> CONSTGRAD_DEVICE static T eval(T x) { return x.imag() == 0 ? T(eval(x.real())) : T(1); }
};

/// In a rule: the mask of a differential, in its shape. The sweep that inlines the rule replaces it.
struct MaskOf : MaskOfSeed {
  static constexpr std::string_view name = "MaskOf";
  static constexpr Role role = Role::mask_of;
};

/// In a rule: a differential, with the mask that the rule has found for it. The sweep replaces this too.
struct WithMask : MaskOp {
  static constexpr std::string_view name = "WithMask";
  static constexpr Role role = Role::with_mask;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T x, T /*mask*/) { return x; }
};

/// In a rule: a kink's slope by convention, and that on one side. The sweep that inlines the rule picks one.
struct KinkSlope : MaskOp {
  static constexpr std::string_view name = "KinkSlope";
  static constexpr Role role = Role::kink_slope;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T convention, T /*side*/) { return convention; }
};

/// Operands: a differential times the slope of a kink, which it returns, that differential, and the slope on one side
/// of the kink. A derivative of the product takes that side. See trace/kinks.hpp.
struct KinkProduct : MaskOp {
  static constexpr std::string_view name = "KinkProduct";
  static constexpr Role role = Role::kink_product;
  static constexpr bool holds_kink_product = true;
  template <Inexact T> CONSTGRAD_INLINE static constexpr T eval(T product, T /*differential*/, T /*slope*/) {
    return product;
  }
};

/// The same in forward mode, with the kink's value as one more operand. A tangent goes on to multiply what a second
/// derivative passes through, so there it must itself be one-sided. Attribute: see autodiff/strict_slopes.hpp.
struct KinkTangent : KinkProduct {
  static constexpr std::string_view name = "KinkTangent";
  static constexpr bool attributed = true, holds_norm_slope = true;
  template <Index Side, Inexact T>
  CONSTGRAD_INLINE static constexpr T eval(Attributes<Side> /*side*/, T product, T tangent, T slope, T /*value*/) {
    return Side == strict_at_origin ? MulEitherZero::eval(tangent, slope) : product;
  }
};

constexpr bool masks_nothing(const Builder& builder, int mask) {
  return builder.is_literal(mask) && !builder.is(mask, 0);
}

constexpr int mask_of_sum(Builder& builder, int a, int b) {
  const auto includes = [&](int whole, int part) {
    return whole == part || builder.is(part, 0) || masks_nothing(builder, whole) ||
           (builder.role(whole) == Role::mask_of_sum &&
            (builder.input(whole, 0) == part || builder.input(whole, 1) == part));
  };
  if (includes(a, b)) return a;
  if (includes(b, a)) return b;
  // The passes add a few parts into an array in place only for a true sum.
  const auto may_be_in_parts = [&](int id) {
    const OpInfo& op = *builder.nodes[id].op;
    return builder.rank(id) > 0 && op.category != Category::view &&
           (op.category != Category::elementwise || op.role == Role::add);
  };
  return may_be_in_parts(a) || may_be_in_parts(b) ? builder.emit<op::Add>(a, b) : builder.emit<MaskOfSum>(a, b);
}

constexpr int mask_of_seed(Builder& builder, int x) {
  if (builder.is_literal(x)) return builder.literal(builder.is(x, 0) ? 0 : 1, builder.dtype(x));
  return builder.role(x) == Role::mask_of_seed ? x : builder.emit<MaskOfSeed>(x);
}

}  // namespace detail

template <> struct Gradient<detail::MaskOfSeed> : NotDifferentiable {};
template <> struct Gradient<detail::MaskOfSum> : NotDifferentiable {};
template <> struct Gradient<detail::MaskOfMarked> : NotDifferentiable {};
template <> struct Gradient<detail::KinkSlope> : NotDifferentiable {};
template <> struct Gradient<detail::MaskOf> : NotDifferentiable {};

// The mask also masks the partial's own derivative, so it holds at every order.
template <> struct Gradient<detail::MulMasked> {
  static constexpr auto partials(auto /*z*/, auto partial, auto differential, auto mask) {
    const auto passes = logical_or(not_equal(mask, 0), not_equal(differential, 0));
    return std::tuple{detail::two_factors(differential, detail::masking(passes)), partial, zero};
  }
};
template <> struct Gradient<detail::MarkMask> {
  template <class Z> static constexpr auto partials(Z /*z*/, auto /*x*/, auto /*mask*/) {
    return std::tuple{Z(1), zero};
  }
};
template <> struct Gradient<detail::WithMask> : Gradient<detail::MarkMask> {};
template <> struct Gradient<detail::KinkProduct> {
  static constexpr auto partials(auto /*z*/, auto /*product*/, auto /*differential*/, auto slope) {
    return std::tuple{zero, detail::masking(slope), zero};
  }
};
template <> struct Gradient<detail::KinkTangent> {
  static constexpr auto partials(auto /*side*/, auto /*z*/, auto /*product*/, auto /*tangent*/, auto slope,
                                 auto /*value*/) {
    return std::tuple{zero, detail::masking(slope), zero, zero};
  }
};

}  // namespace constgrad
