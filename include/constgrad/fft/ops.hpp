// Discrete Fourier transforms along an axis. The ops are unscaled, and each is the other's adjoint up to a weight.
#pragma once
#include <constgrad/fft/plan.hpp>
#include <constgrad/ops/linalg/batch.hpp>
#include <constgrad/ops/members.hpp>

namespace constgrad {
namespace detail::fourier {

/// Eigen's module counts in int, and the chirp's transforms are up to four times as long.
inline constexpr Index longest_line = Index{1} << 27;

/// An op on each line along the axis of its first attribute.
struct LineOp : FactorOp {
  static constexpr bool attributed = true, steep = false;

  /// Requires a length that can be transformed.
  static constexpr Extent checked(const Extent& length) {
    within(0, 1, length);
    return within(0, length, longest_line);
  }

  /// Calls `transform(plan, to, from)` on each pair of lines. One that is not contiguous goes through a copy.
  template <Index Axis, class W, class Z, class X>
  static void for_each_line(W& workspace, Index length, const Z& z, const X& x, const auto& transform) {
    using From = std::remove_const_t<typename X::Scalar>;
    using To = typename Z::Scalar;
    const Index given = x.extent(Axis), made = z.extent(Axis), from_by = x.stride(Axis), to_by = z.stride(Axis);
    const ScratchOf<W> scratch(workspace);
    From* const gathered = scratch.template take_measured<From>(from_by == 1 ? 0 : given);
    To* const pending = scratch.template take_measured<To>(to_by == 1 ? 0 : made);
    auto& plan = Plan<RealOf<To>>::of(length);
    auto lines = z.extents;
    lines[Axis] = 1;
    const auto one = [&](Index to, Index from) {
      for (Index i = 0; from_by != 1 && i < given; ++i) gathered[i] = x.data[from + i * from_by];
      transform(plan, to_by == 1 ? z.data + to : pending, from_by == 1 ? x.data + from : gathered);
      for (Index i = 0; to_by != 1 && i < made; ++i) z.data[to + i * to_by] = pending[i];
    };
    for_each_offset<Z::rank>(one, lines, z.strides, x.strides);
  }
};

}  // namespace detail::fourier

namespace op {

/// Attributes: the axis, and whether it goes back.
struct Dft : detail::fourier::LineOp {
  static constexpr std::string_view name = "Dft";
  template <Index Axis, Index Back> static constexpr Shape shape(Attributes<Axis, Back> /*course*/, Shape x) {
    return x.set(Axis, checked(x[Axis]));
  }
  template <Index Axis, Index Back>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis, Back> /*course*/, auto& workspace, const auto& z, const auto& x) {
    CONSTGRAD_ON_HOST(for_each_line<Axis>(workspace, x.extent(Axis), z, x, [](auto& plan, auto* to, const auto* from) {
      plan.template transform<Back != 0>(to, from);
    }));
  }
};

/// Attribute: the axis. The first n / 2 + 1 entries of the transform of a real line.
struct RealDft : detail::fourier::LineOp {
  static constexpr std::string_view name = "RealDft";
  template <Index Axis> static constexpr Shape shape(Attributes<Axis> /*axis*/, Shape x) {
    return x.set(Axis, checked(x[Axis]) / 2 + 1);
  }
  template <Index Axis>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, auto& workspace, const auto& z, const auto& x) {
    CONSTGRAD_ON_HOST(for_each_line<Axis>(workspace, x.extent(Axis), z, x, [](auto& plan, auto* to, const auto* from) {
      plan.transform_real(to, from);
    }));
  }
};

/// Attribute: the axis. Operands: those entries, and the shape of the real lines, which it gives times n.
struct RealDftBack : detail::fourier::LineOp {
  static constexpr std::string_view name = "RealDftBack";
  template <Index Axis> static constexpr Shape shape(Attributes<Axis> /*axis*/, const Shape& x, const Shape& lines) {
    match(x[Axis], checked(lines[Axis]) / 2 + 1);
    return lines;
  }
  template <Index Axis>
  CONSTGRAD_DEVICE static void eval(Attributes<Axis> /*axis*/, auto& workspace, const auto& z, const auto& x,
                                    const auto&... /*shape*/) {
    CONSTGRAD_ON_HOST(for_each_line<Axis>(workspace, z.extent(Axis), z, x, [](auto& plan, auto* to, const auto* from) {
      plan.transform_back_to_real(to, from);
    }));
  }
};

}  // namespace op

namespace detail::fourier {

template <class X> using RealIn = std::conditional_t<is_floating_v<ElementOf<X>>, RealOf<ElementOf<X>>, Weak>;
template <class X> using ComplexIn = TypeOf<complex_of(dtype_of<RealIn<X>>)>;

/// There is no complex dtype for long double or for the halves.
template <class X>
inline constexpr bool is_transformable = std::is_same_v<Stored<RealIn<X>>, double> || std::is_same_v<RealIn<X>, float>;

template <Index Axis, bool Back, class X> constexpr auto dft(const X& x) {
  return apply_as<Call<op::Dft, Axis, Back>>(Types<ComplexIn<X>>{}, Types<ComplexIn<X>>{}, x);
}
template <Index Axis, class X> constexpr auto real_dft(const X& x) {
  return apply_as<Call<op::RealDft, Axis>>(Types<ComplexIn<X>>{}, Types<RealIn<X>>{}, x);
}
template <Index Axis, class X> constexpr auto real_dft_back(const X& x, const auto& lines) {
  return apply_as<Call<op::RealDftBack, Axis>>(Types<RealIn<X>>{}, Types<ComplexIn<X>, NoValue>{}, x, lines);
}

/// By entry of half a spectrum: whether it also stands for its mirror image, in a line of this length.
template <Index Axis> constexpr auto has_mirror(const auto& half, const auto& length) {
  const auto k = index_along<Axis>(half);
  return k > 0 && 2 * k != length;
}

template <Index Axis, bool Back> struct Transforming {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (!has_axis<X, Axis>) {
      return refuse<ShapeMisfit<op::Dft, Attributes<Axis>, StaticShapeOf<X>>>();
    } else if constexpr (!is_transformable<X>) {
      return refuse<UnsupportedDtype<op::Dft, ElementOf<X>>>();
    } else {
      const auto z = as_kind<kind_of<X>>(dft<axis_in<X, Axis>, Back>(as_tensor(x)));
      if constexpr (Back) {
        return mul(z, 1.0 / traced_extent<axis_in<X, Axis>>(x));
      } else {
        return z;
      }
    }
  }
};

template <Index Axis> struct TransformingReal {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (!has_axis<X, Axis>) {
      return refuse<ShapeMisfit<op::RealDft, Attributes<Axis>, StaticShapeOf<X>>>();
    } else if constexpr (!is_transformable<X> || is_complex_v<ElementOf<X>>) {
      return refuse<UnsupportedDtype<op::RealDft, ElementOf<X>>>();
    } else {
      return as_kind<kind_of<X>>(real_dft<axis_in<X, Axis>>(as_tensor(x)));
    }
  }
};

template <Index Axis> struct TransformingBackToReal {
  static constexpr std::string_view name = "irfft";
  static constexpr Shape shape(Shape x, const Shape& length) { return x.set(Axis, nonnegative(length.value())); }

  template <class X, class N> constexpr auto operator()(const X& x, const N& length) const {
    if constexpr (!has_axis<X, Axis> || rank_of<N> != 0) {
      return refuse<ShapeMisfit<op::RealDftBack, Attributes<Axis>, StaticShapeOf<X>, StaticShapeOf<N>>>();
    } else if constexpr (!is_transformable<X> || !is_indices<N>) {
      return refuse<UnsupportedDtype<op::RealDftBack, ElementOf<X>, ElementOf<N>>>();
    } else {
      const auto lines = derive_shape<TransformingBackToReal>(x, length);
      return mul(as_kind<kind_of<X>>(real_dft_back<axis_in<X, Axis>>(as_tensor(x), lines)), 1.0 / lift(length));
    }
  }
};

}  // namespace detail::fourier

// As in NumPy, the way there is unscaled, and the way back is over n. The axis is the last by default.

template <Index Axis = -1, Value X> constexpr auto fft(const X& x) {
  return detail::dispatch<detail::fourier::Transforming<Axis, false>>(x);
}
template <Index Axis = -1, Value X> constexpr auto ifft(const X& x) {
  return detail::dispatch<detail::fourier::Transforming<Axis, true>>(x);
}
/// The first n / 2 + 1 entries of the transform of a real x. The others are their conjugates.
template <Index Axis = -1, Value X> constexpr auto rfft(const X& x) {
  return detail::dispatch<detail::fourier::TransformingReal<Axis>>(x);
}
/// The real signal of length n whose `rfft` is x.
template <Index Axis = -1, Value X, Value N> constexpr auto irfft(const X& x, const N& n) {
  return detail::dispatch<detail::fourier::TransformingBackToReal<Axis>>(x, n);
}

template <> struct Gradient<op::Dft> {
  template <Index Axis, Index Back>
  static constexpr auto vjp(Attributes<Axis, Back> /*course*/, auto g, auto /*z*/, auto /*x*/) {
    return detail::fourier::dft < Axis, Back == 0 > (g);
  }
};

template <> struct Gradient<op::RealDft> {
  template <Index Axis> static constexpr auto vjp(Attributes<Axis> /*axis*/, auto g, auto z, auto x) {
    const auto shares = where(detail::fourier::has_mirror<Axis>(z, detail::traced_extent<Axis>(x)), 0.5, 1.0);
    return detail::fourier::real_dft_back<Axis>(g * shares, detail::shape_of(x));
  }
};

template <> struct Gradient<op::RealDftBack> {
  template <Index Axis> static constexpr auto vjp(Attributes<Axis> /*axis*/, auto g, auto z, auto x, auto /*lines*/) {
    const auto counts = where(detail::fourier::has_mirror<Axis>(x, detail::traced_extent<Axis>(z)), 2.0, 1.0);
    return detail::fourier::real_dft<Axis>(g) * counts;
  }
};

}  // namespace constgrad
