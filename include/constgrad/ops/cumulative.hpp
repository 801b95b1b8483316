// Running sums and products along an axis, and prod. No rule divides, so zeros are right at every order.
#pragma once
#include <constgrad/core/view.hpp>
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/select.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad {
namespace detail {

/// An op that carries a state along an axis. Attributes: the axis, and whether it runs backward.
struct RunningOp : OpaqueOp {
  static constexpr bool steep = false;
  static constexpr Needs needs = Needs::anything;
  static constexpr bool attributed = true;
  static constexpr Shape shape(auto /*course*/, const Shape& x, const auto&... /*alike*/) { return x; }

  /// Along each line, `z[i] = step(state, x[i]...)`, which also updates the state.
  template <Index Axis, Index Backward, class Z>
  CONSTGRAD_DEVICE static void run(Attributes<Axis, Backward> /*course*/, int start, auto step, const Z& z,
                                   const auto&... x) {
    auto lines = z.extents;
    const Index n = std::exchange(lines[Axis], 1);
    for_each_offset<Z::rank>(
        [&](Index to, auto... from) {
          auto state = from_literal<typename Z::Scalar>(start);
          for (Index k = 0; k < n; ++k) {
            const Index i = Backward ? n - 1 - k : k;
            z.data[to + i * z.strides[Axis]] = step(state, x.data[from + i * x.strides[Axis]]...);
          }
        },
        lines, z.strides, x.strides...);
  }
};

}  // namespace detail

namespace op {

struct CumSum : detail::RunningOp {
  static constexpr std::string_view name = "CumSum";
  static constexpr bool moves_entries = true;
  CONSTGRAD_DEVICE static void eval(auto course, const auto& z, const auto& x) {
    run(course, 0, [](auto& sum, auto entry) { return sum += entry; }, z, x);
  }
};

/// Attribute: the one axis that it reduces.
struct Prod : detail::ReductionOp {
  static constexpr std::string_view name = "Prod";
  static constexpr bool attributed = true;
  static constexpr Shape shape(auto /*axis*/, const Shape& /*x*/, const Shape& target) { return target; }
  template <class T> CONSTGRAD_DEVICE static constexpr T identity() { return T(1); }
  template <class T> CONSTGRAD_INLINE static constexpr T combine(T a, T b) { return a * b; }
  // A few narrow integers overflow any dtype. Unsigned ones wrap, where signed ones would be undefined.
  template <std::integral T> CONSTGRAD_INLINE static constexpr T combine(T a, T b) {
    return static_cast<T>(static_cast<std::uintmax_t>(a) * static_cast<std::uintmax_t>(b));
  }
};

}  // namespace op

namespace detail {

/// z[0] = 1, and z[i + 1] = x[i] z[i].
struct ProductBefore : RunningOp {
  static constexpr std::string_view name = "ProductBefore";
  CONSTGRAD_DEVICE static void eval(auto course, const auto& z, const auto& x) {
    run(course, 1, []<class T>(T& product, T entry) { return std::exchange(product, T(product * entry)); }, z, x);
  }
};

/// z[0] = 0, and z[i + 1] = a[i] z[i] + b[i]. It carries derivatives, so a zero z[i] beats an infinite a[i].
struct Recurrence : RunningOp {
  static constexpr std::string_view name = "Recurrence";
  CONSTGRAD_DEVICE static void eval(auto course, const auto& z, const auto& a, const auto& b) {
    run(
        course, 0, []<class T>(T& y, T by, T more) { return std::exchange(y, op::MulNoNan::eval(by, y) + more); }, z, a,
        b);
  }
};

template <int Axis = 0> struct ProdOver {
  template <class Over, class X> constexpr auto operator()([[maybe_unused]] Over axes, const X& x) const {
    if constexpr (Axis == rank_of<X>) {
      return countable(x);
    } else if constexpr (Over::has(Axis, rank_of<X>)) {
      const auto form = derive_shape<typename Axes<Axis>::Kept>(x);
      return ProdOver<Axis + 1>{}(axes, apply_shaped<op::Prod, Axis>(countable(x), form));
    } else {
      return ProdOver<Axis + 1>{}(axes, x);
    }
  }
};

template <bool Product, Index... Axis> struct Accumulating {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (sizeof...(Axis) == 0) {
      return Accumulating<Product, 0>{}(Reshaping<-1>{}(x));
    } else if constexpr (sizeof...(Axis) > 1 || !(has_axis<X, Axis> && ...)) {
      return refuse<ShapeMisfit<Accumulating, StaticShapeOf<X>>>();
    } else if constexpr (Product) {
      return mul(apply_shaped<ProductBefore, axis_in<X, Axis>..., 0>(countable(x)), countable(x));
    } else {
      return apply_shaped<op::CumSum, axis_in<X, Axis>..., 0>(countable(x));
    }
  }
};

}  // namespace detail

template <Index... Axes, Value X> constexpr auto prod(const X& x) {
  return detail::dispatch<detail::Reducing<detail::ProdOver<>, Axes...>>(x);
}

/// Inclusive. With no axis, over the entries in row-major order.
template <Index... Axis, Value X> constexpr auto cumsum(const X& x) {
  return detail::dispatch<detail::Accumulating<false, Axis...>>(x);
}
template <Index... Axis, Value X> constexpr auto cumprod(const X& x) {
  return detail::dispatch<detail::Accumulating<true, Axis...>>(x);
}

template <> struct Gradient<op::CumSum> {
  template <Index Axis, Index Backward>
  static constexpr auto vjp(Attributes<Axis, Backward> /*course*/, auto g, auto /*z*/, auto /*x*/) {
    return detail::apply_shaped<op::CumSum, Axis, 1 - Backward>(g);
  }
};

// The cotangent of b is the same recurrence on g, run the other way.
template <> struct Gradient<detail::Recurrence> {
  template <Index Axis, Index Backward>
  static constexpr auto vjp(Attributes<Axis, Backward> /*course*/, auto g, auto z, auto a, auto /*b*/) {
    const auto back = detail::apply_shaped<detail::Recurrence, Axis, 1 - Backward>(conj(a), g);
    return std::tuple{detail::traced<detail::MulEitherZero>(conj(z), back), back};
  }
};

template <> struct Gradient<detail::ProductBefore> {
  template <Index Axis, Index Backward>
  static constexpr auto vjp(Attributes<Axis, Backward> /*course*/, auto g, auto z, auto x) {
    return mul_no_nan(conj(z), detail::apply_shaped<detail::Recurrence, Axis, 1 - Backward>(conj(x), g));
  }
};

template <> struct Gradient<op::Prod> {
  template <Index Axis>
  static constexpr auto vjp(Attributes<Axis> /*axis*/, auto g, auto /*z*/, auto x, auto /*shape*/) {
    using detail::apply_shaped;
    return g * conj(apply_shaped<detail::ProductBefore, Axis, 0>(x) * apply_shaped<detail::ProductBefore, Axis, 1>(x));
  }
};

}  // namespace constgrad
