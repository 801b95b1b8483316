// Inner products and Euclidean lengths.
#pragma once
#include <cmath>
#include <constgrad/core/simd/math.hpp>
#include <constgrad/ops/abs.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad {
namespace op {

/// Operands: x, and its sum of squares in a shape that broadcasts against it.
/// The result is the root of that sum, unless the sum overflowed or underflowed: then x is read again, scaled.
struct Norm : OpaqueOp, detail::MagnitudeOp {
  static constexpr std::string_view name = "Norm";
  static constexpr detail::Role role = detail::Role::norm;
  static constexpr detail::Needs needs = detail::Needs::anything;

  static constexpr Shape shape(const Shape& /*x*/, const Shape& squares) { return squares; }
  static constexpr int square(detail::Builder& builder, int id) { return builder.input(id, 1); }

  template <detail::Real T> CONSTGRAD_INLINE static constexpr auto is_reliable(T squares) {
    using Limits = detail::Limits<T>;
    return !(squares < T(Limits::min() / Limits::epsilon()) || squares > T(Limits::max()));
  }

  template <class Z, class X, class S> CONSTGRAD_INLINE static void eval(Z& z, const X& x, const S& squares) {
    if constexpr (std::is_floating_point_v<Z>) {
      z = is_reliable(squares) ? std::sqrt(squares) : rescaled<Z>(x, 0, x.extents);
    } else if (!took_roots_on_packs(z, squares)) {
      auto group = x.extents;
      for (std::size_t axis = 0; axis < group.size(); ++axis)
        if (z.extents[axis] != 1) group[axis] = 1;
      detail::for_each_offset<Z::rank>(
          [&](Index to, Index from, Index start) {
            const auto sum = squares.data[from];
            z.data[to] = is_reliable(sum) ? std::sqrt(sum) : rescaled<typename Z::Scalar>(x, start, group);
          },
          z.extents, z.strides, squares.strides, x.strides);
    }
  }

 private:
  /// Returns false if the two lie differently in memory, or if some sum is not reliable.
  template <class Z, class S> CONSTGRAD_INLINE static bool took_roots_on_packs(const Z& z, const S& squares) {
    using T = typename Z::Scalar;
    if constexpr (detail::simd::lanes<T> > 1 && Z::layout.dense && Z::fixed_size < 0) {
      for (int axis = 0; axis < Z::rank; ++axis)
        if (z.extent(axis) != 1 && z.stride(axis) != squares.stride(axis)) return false;
      using Pack = detail::simd::Pack<T>;
      for (Index i = 0, size = z.size(); i < size; i += Pack::width) {
        const bool is_full = size - i >= Pack::width;
        const auto rest = static_cast<int>(is_full ? 0 : size - i);
        const Pack sums = is_full ? Pack::load(squares.data + i) : Pack::load(squares.data + i, rest);
        if (!detail::simd::all(is_reliable(sums))) return false;
        const Pack roots = detail::simd::sqrt(sums);
        is_full ? roots.store(z.data + i) : roots.store(z.data + i, rest);
      }
      return true;
    }
    return false;
  }

  template <class T, class X>
  CONSTGRAD_COLD CONSTGRAD_DEVICE static T rescaled(X x, Index start, typename X::Extents group) {
    T largest = 0, sum = 0;
    detail::for_each_offset<X::rank>([&](Index at) { largest = std::max(largest, std::abs(x.data[start + at])); },
                                     group, x.strides);
    if (largest == 0 || std::isinf(largest)) return largest;
    detail::for_each_offset<X::rank>([&](Index at) { sum += std::norm(x.data[start + at] / largest); }, group,
                                     x.strides);
    return largest * std::sqrt(sum);
  }
};

}  // namespace op

namespace detail {

struct SquaredNormOver {
  constexpr auto operator()(auto axes, const auto& x) const { return SumOver{}(axes, abs2(unnarrowed(x))); }
};

struct NormOver {
  template <class X> constexpr auto operator()(auto axes, const X& x) const {
    using T = ElementOf<X>;
    if constexpr (!is_floating_v<T>) {
      return (*this)(axes, CastTo<Weak>{}(x));
    } else if constexpr (rank_of<X> == 0) {
      // Not abs, whose kink has a second derivative of 0.
      return (*this)(Axes<>{}, NewAxis<0>{}(x));
    } else {
      return apply_as<Call<op::Norm>>(Types<RealOf<T>>{}, Types<T, RealOf<T>>{}, x, SquaredNormOver{}(axes, x));
    }
  }
};

struct Normalizing {
  // As in Eigen, a zero vector stays zero. It has no derivative.
  template <class X> constexpr auto operator()(const X& x) const {
    const auto length = NormOver{}(Axes<>{}, as_tensor(x));
    return direction(x, length);
  }
};

struct Dot {
  static constexpr std::string_view name = "Dot";
  static constexpr Shape shape(const Shape& a, const Shape& b) { return match(a, b); }

  /// An Eigen row counts as a vector.
  template <class X> static constexpr auto entries(const X& x) {
    if constexpr (is_row<X>) {
      return SwapLastAxes{}(x);
    } else {
      return lift(x);
    }
  }

  template <class A, class B> constexpr auto operator()(const A& a, const B& b) const {
    if constexpr (is_narrow(dtype_of<ElementOf<A>>) && is_narrow(dtype_of<ElementOf<B>>)) {
      return (*this)(unnarrowed(a), unnarrowed(b));
    } else {
      const auto form = derive_shape<Dot>(entries(a), entries(b));
      return sum(mul(conj(reshaped(entries(a), form)), reshaped(entries(b), form)));
    }
  }
};

}  // namespace detail

template <Index... Axes, Value X> constexpr auto squared_norm(const X& x) {
  return detail::dispatch<detail::Reducing<detail::SquaredNormOver, Axes...>>(x);
}

template <Index... Axes, Value X> constexpr auto norm(const X& x) {
  return detail::dispatch<detail::Reducing<detail::NormOver, Axes...>>(x);
}

inline constexpr detail::Function<detail::Normalizing> normalized;

/// sum(conj(a) * b), for equal shapes.
inline constexpr detail::Function<detail::Dot> dot;

template <> struct Gradient<op::Norm> {
  static constexpr auto vjp(auto g, auto z, auto x, auto /*squares*/) {
    return std::tuple{detail::norm_pullback(g, x, z), zero};
  }
};

}  // namespace constgrad
