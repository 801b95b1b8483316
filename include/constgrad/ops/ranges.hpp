// Values that are made from a shape alone, and so carry no derivative.
#pragma once
#include <constgrad/ops/join.hpp>

namespace constgrad {
namespace op {

/// 0, 1, 2, … in a shape that has at most one axis other than 1.
struct Iota : OpaqueOp {
  static constexpr std::string_view name = "Iota";
  static constexpr detail::Needs needs = detail::Needs::anything;

  static constexpr Shape shape(const Shape& target) { return target; }
  CONSTGRAD_DEVICE static constexpr void eval(const auto& z, const auto&... /*shape*/) {
    for (Index i = 0, size = z.size(); i < size; ++i) z.data[i] = i;
  }
};

}  // namespace op

template <> struct Gradient<op::Iota> : NotDifferentiable {};

namespace detail {

/// The position of Axis in X, where a negative one counts from the end.
template <class X, Index Axis> inline constexpr int axis_in = static_cast<int>(Axis < 0 ? Axis + rank_of<X> : Axis);
template <class X, Index Axis> inline constexpr bool has_axis = Axis >= -rank_of<X> && Axis < rank_of<X>;

template <class F> constexpr auto iota(const F& form) {
  if constexpr (IsRefused<F>) {
    return form;
  } else {
    return apply_as<Call<op::Iota>>(Types<Index>{}, Types<NoValue>{}, form);
  }
}

/// The index of each entry along Axis, in a shape that broadcasts against the tensor.
template <Index Axis> struct AxisLine {
  static constexpr std::string_view name = "Iota";
  static constexpr Shape shape(const Shape& x) {
    Shape line{x[Axis]};
    for (Index axis = Axis < 0 ? Axis + x.rank() : Axis; axis + 1 < x.rank(); ++axis) line.push_back(1);
    return line;
  }
};
template <Index Axis> constexpr auto index_along(const auto& tensor) {
  return iota(derive_shape<AxisLine<Axis>>(tensor));
}

/// A shape of fixed extents, and then of given ones. The first operand only makes sure that there is one.
template <Name Function, Index... E> struct NewShape {
  static constexpr std::string_view name = Function.view();
  static constexpr Shape shape(const Shape& any_scalar, const auto&... extents) {
    any_scalar.require(((E >= 0) && ...));
    return {Extent(E)..., nonnegative(extents.value())...};
  }
  static constexpr auto of(const auto&... extents) { return derive_shape<NewShape>(Integer<NewShape>(), extents...); }
};

template <Index... Size> struct Range {
  constexpr auto operator()(const auto&... size) const {
    return as_kind<Kind::array>(iota(NewShape<"arange", Size...>::of(size...)));
  }
};

template <Index Axis> struct ExtentAlong {
  constexpr auto operator()(const auto& x) const { return traced_extent<0>(derive_shape<AxisLine<Axis>>(x)); }
};

template <class T, Index... E> struct Zeros {
  constexpr auto operator()(const auto&... extents) const {
    return as_kind<Kind::matrix>(filled_like<T>(NewShape<"zeros", E...>::of(extents...), 0));
  }
};

template <int Entry> struct FilledLike {
  template <class X> constexpr auto operator()(const X& x) const { return filled_like<ElementOf<X>>(x, Entry); }
};

}  // namespace detail

inline constexpr detail::Function<detail::FilledLike<0>> zeros_like;
inline constexpr detail::Function<detail::FilledLike<1>> ones_like;

/// Zeros of fixed or of run-time extents: an Eigen column or matrix up to rank 2, and a tensor above.
template <Index First, Index... Extents> constexpr auto zeros() {
  return detail::Zeros<detail::Weak, First, Extents...>{}();
}
template <Scalar T, Index First, Index... Extents> constexpr auto zeros() {
  return detail::Zeros<T, First, Extents...>{}();
}
template <class T = detail::Weak, Value First, Value... N>
constexpr auto zeros(const First& first, const N&... extents) {
  return detail::build<detail::Zeros<T>>(first, extents...);
}

/// The integers from 0 to size - 1, as an array.
template <Index Size> constexpr auto arange() { return detail::Range<Size>{}(); }
template <Value N> constexpr auto arange(const N& size) { return detail::build<detail::Range<>>(size); }

/// The extent of an axis: a constant if the type fixes it, and otherwise a traced integer.
template <Index Axis, Value X> constexpr auto extent(const X& x) {
  if constexpr (!detail::Handle<X>) {
    return detail::dispatch<detail::ExtentAlong<Axis>>(x);
  } else if constexpr (detail::IsRefused<X>) {
    return x;
  } else if constexpr (!detail::has_axis<X, Axis>) {
    return detail::refuse<detail::ShapeMisfit<Attributes<Axis>, detail::StaticShapeOf<X>>>();
  } else if constexpr (detail::extent_of<X, Axis> >= 0) {
    return detail::extent_of<X, Axis>;
  } else {
    return detail::traced_extent<detail::axis_in<X, Axis>>(x);
  }
}

}  // namespace constgrad
