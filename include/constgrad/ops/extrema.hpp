// The smallest and largest entries over axes, where they are, and the reductions of logic.
#pragma once
#include <constgrad/ops/internal/masks.hpp>
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/rounding.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad {
namespace op {

struct ReduceMin : detail::ReductionOp {
  static constexpr std::string_view name = "ReduceMin";
  static constexpr bool masks = true;
  static constexpr detail::Kink kink = detail::Kink::rising;
  template <class T, class L = std::numeric_limits<T>> CONSTGRAD_DEVICE static constexpr T identity() {
    return L::has_infinity && !detail::finite_math ? L::infinity() : L::max();
  }
  template <class T> CONSTGRAD_INLINE static constexpr T combine(T a, T b) { return detail::simd::min(a, b); }
};

struct ReduceMax : detail::ReductionOp {
  static constexpr std::string_view name = "ReduceMax";
  static constexpr bool masks = true;
  static constexpr detail::Kink kink = detail::Kink::rising;
  template <class T, class L = std::numeric_limits<T>> CONSTGRAD_DEVICE static constexpr T identity() {
    return L::has_infinity && !detail::finite_math ? static_cast<T>(-L::infinity()) : L::lowest();
  }
  template <class T> CONSTGRAD_INLINE static constexpr T combine(T a, T b) { return detail::simd::max(a, b); }
};

}  // namespace op

namespace detail {

struct CountOver {
  constexpr auto operator()(auto axes, const auto& x) const { return SumOver{}(axes, not_equal(x, false)); }
};
struct AnyOver {
  constexpr auto operator()(auto axes, const auto& x) const { return not_equal(CountOver{}(axes, x), 0); }
};
struct AllOver {
  constexpr auto operator()(auto axes, const auto& x) const { return equal(SumOver{}(axes, equal(x, false)), 0); }
};

template <class O> struct ExtremeOver {
  template <class Over, class X> constexpr auto operator()([[maybe_unused]] Over axes, const X& x) const {
    if constexpr (is_complex_v<ElementOf<X>>) {
      return refuse<UnsupportedDtype<O, ElementOf<X>>>();
    } else if constexpr (std::is_same_v<ElementOf<X>, bool>) {
      return std::conditional_t<std::is_same_v<O, op::ReduceMin>, AllOver, AnyOver>{}(axes, x);
    } else {
      return reduce_kept<O, Over>(x);
    }
  }
};

/// The least index at which the extreme, or a NaN, is found. Over several axes it counts in row-major order.
template <class O> struct ArgExtremeOver {
  static constexpr std::string_view name = std::is_same_v<O, op::ReduceMin> ? "argmin" : "argmax";
  static constexpr Shape shape(const Shape& group) { return {within(0, 1, group[0])}; }

  template <class Over, class X> constexpr auto operator()(Over axes, const X& x) const {
    const auto group = derive_shape<typename Over::Group>(x);
    [[maybe_unused]] const auto first = derive_shape<ArgExtremeOver>(group);
    if constexpr (IsRefused<decltype(first)>) {
      return first;
    } else {
      const auto found = logical_or(equal(x, ExtremeOver<O>{}(axes, x)), constgrad::isnan(x));
      return reduce_kept<op::ReduceMin, Over>(where(found, flat<Over, 0>(x, Integer<X>()), traced_extent<0>(group)));
    }
  }

  template <class Over, int Axis, class X> static constexpr auto flat(const X& x, const auto& index) {
    if constexpr (Axis == rank_of<X>) {
      return index;
    } else if constexpr (Over::has(Axis, rank_of<X>)) {
      return flat<Over, Axis + 1>(x, add(mul(index, traced_extent<Axis>(x)), index_along<Axis>(x)));
    } else {
      return flat<Over, Axis + 1>(x, index);
    }
  }
};

/// 1 where the mask is true and 0 elsewhere, in the dtype T.
template <class T> constexpr auto indicator(const auto& mask) { return where(mask, Expr<T, ScalarShape>(1), 0); }

/// Ties share a first derivative. A second one takes the side on which earlier entries are larger: see trace/kinks.hpp.
template <class O> class ExtremeGradient {
 public:
  static constexpr auto vjp(auto g, auto z, auto x, auto /*shape*/) {
    const auto [shares, side] = slopes(z, x);
    return traced<KinkProduct>(mul_no_nan(g, traced<KinkSlope>(shares, side)), g, side);
  }

  static constexpr auto jvp(auto t, auto z, auto x, auto /*shape*/) {
    const auto [shares, side] = slopes(z, x);
    const auto tangent = std::get<0>(t);
    const auto terms = mul_no_nan(tangent, traced<KinkSlope>(shares, side));
    return apply_shaped<op::Sum>(traced<KinkTangent, zero_at_origin>(terms, tangent, side, x), shape_of(z));
  }

 private:
  /// No entry equals a NaN, so then every slope is 0 * inf.
  template <class X> static constexpr auto slopes(const auto& z, const X& x) {
    const auto is_tied = equal(x, z);
    const auto ties = indicator<ElementOf<X>>(is_tied);
    const auto count = apply_shaped<op::Sum>(ties, shape_of(z));
    const auto shares = ties * (1 / count);

    constexpr int direction = std::is_same_v<O, op::ReduceMax> ? -1 : 1;
    const auto place = mul(ArgExtremeOver<O>::template flat<Axes<>, 0>(x, Integer<X>()), direction);
    const auto chosen = apply_shaped<op::ReduceMax>(where(is_tied, place, -size_limit), shape_of(z));
    return std::pair{shares, where(count > 1, indicator<ElementOf<X>>(equal(place, chosen)), shares)};
  }
};

}  // namespace detail

template <Index... Axes, Value X> constexpr auto reduce_min(const X& x) {
  return detail::dispatch<detail::Reducing<detail::ExtremeOver<op::ReduceMin>, Axes...>>(x);
}
template <Index... Axes, Value X> constexpr auto reduce_max(const X& x) {
  return detail::dispatch<detail::Reducing<detail::ExtremeOver<op::ReduceMax>, Axes...>>(x);
}
template <Index... Axes, Value X> constexpr auto argmin(const X& x) {
  return detail::dispatch<detail::Reducing<detail::ArgExtremeOver<op::ReduceMin>, Axes...>>(x);
}
template <Index... Axes, Value X> constexpr auto argmax(const X& x) {
  return detail::dispatch<detail::Reducing<detail::ArgExtremeOver<op::ReduceMax>, Axes...>>(x);
}

template <Index... Axes, Value X> constexpr auto all_of(const X& x) {
  return detail::dispatch<detail::Reducing<detail::AllOver, Axes...>>(x);
}
template <Index... Axes, Value X> constexpr auto any_of(const X& x) {
  return detail::dispatch<detail::Reducing<detail::AnyOver, Axes...>>(x);
}
template <Index... Axes, Value X> constexpr auto count_nonzero(const X& x) {
  return detail::dispatch<detail::Reducing<detail::CountOver, Axes...>>(x);
}

template <> struct Gradient<op::ReduceMax> : detail::ExtremeGradient<op::ReduceMax> {};
template <> struct Gradient<op::ReduceMin> : detail::ExtremeGradient<op::ReduceMin> {};

}  // namespace constgrad
