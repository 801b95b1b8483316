// Sums over axes, their transpose broadcasting, and what every reduction shares.
#pragma once
#include <constgrad/ops/reshape.hpp>

namespace constgrad {

/// Among a reduction's axes: the reduced axes stay, with extent 1.
inline constexpr Index keep = std::numeric_limits<Index>::max();

namespace detail {

/// Operands: a value, and a shape that broadcasts to it. The op gives `identity<T>()` and `combine(a, b)`.
struct ReductionOp : OpOf<Category::reduction> {
  static constexpr bool packed = true;
  static constexpr Shape shape(const Shape& /*x*/, const Shape& target) { return target; }
};

}  // namespace detail

namespace op {
struct Sum : detail::ReductionOp, detail::Addition {
  static constexpr std::string_view name = "Sum";
  static constexpr detail::Role role = detail::Role::sum;
  template <class T> CONSTGRAD_DEVICE static constexpr T identity() { return T(0); }
};
}  // namespace op

namespace detail {

/// The axes of a reduction. None means all of them.
template <Index... A> struct Axes {
  static constexpr std::string_view name = "reduction";
  static constexpr bool keeps = ((A == keep) || ...);
  static constexpr bool every = ((A == keep) && ...);

  static constexpr bool has([[maybe_unused]] int axis, [[maybe_unused]] int rank) {
    return every || ((A == axis || A == axis - rank) || ...);
  }

  /// The result's shape.
  static constexpr Shape shape(const Shape& x) { return without(x, keeps); }

  /// The result's shape, in a form that broadcasts against `x`.
  struct Kept {
    static constexpr std::string_view name = Axes::name;
    static constexpr Shape shape(const Shape& x) { return without(x, !every); }
  };

  /// A shape whose one extent is the number of entries in each reduced group.
  struct Group {
    static constexpr std::string_view name = Axes::name;
    static constexpr Shape shape(const Shape& x) {
      Extent count = 1;
      for (int axis = 0; axis < x.rank(); ++axis)
        if (has(axis, x.rank())) count = count * x[axis];
      return {count};
    }
  };

  /// Whether these are distinct axes of an operand of this rank.
  static constexpr bool fit(int rank) {
    int reduced = 0;
    for (int axis = 0; axis < rank; ++axis) reduced += has(axis, rank) ? 1 : 0;
    return every || reduced == ((A == keep ? 0 : 1) + ... + 0);
  }

 private:
  static constexpr Shape without(const Shape& x, bool as_ones) {
    Shape rest;
    for (int axis = 0; axis < x.rank(); ++axis)
      if (!has(axis, x.rank()) || as_ones) rest.push_back(has(axis, x.rank()) ? Extent(1) : x[axis]);
    return rest;
  }
};

/// The reduction O of the tensor `x`, in a shape that broadcasts against it.
template <class O, class Over, class X> constexpr auto reduce_kept(const X& x) {
  if constexpr (rank_of<X> == 0) {
    return lift(x);
  } else {
    return apply_shaped<O>(x, derive_shape<typename Over::Kept>(x));
  }
}

/// A reduction of any kind of value. `Kept{}(over, tensor)` gives its result in a shape that broadcasts against it.
template <class Kept, Index... A> struct Reducing {
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (!Axes<A...>::fit(rank_of<X>)) {
      return refuse<ShapeMisfit<Kept, Attributes<A...>, StaticShapeOf<X>>>();
    } else {
      return reshaped(Kept{}(Axes<A...>{}, as_tensor(x)), derive_shape<Axes<A...>>(x));
    }
  }
};

/// `x` with narrow integers as Index, so that a sum or a product of many does not wrap.
template <class X> constexpr auto unnarrowed(const X& x) {
  return CastTo<std::conditional_t<is_narrow(dtype_of<ElementOf<X>>), Index, ElementOf<X>>>{}(x);
}

/// The same, and bools count.
template <class X> constexpr auto countable(const X& x) {
  if constexpr (std::is_same_v<ElementOf<X>, bool>) {
    return CastTo<Index>{}(x);
  } else {
    return unnarrowed(x);
  }
}

/// `result` in the dtype of X if that is a narrow integer, in which Eigen's members work, and wrap.
template <class X, class Result> constexpr auto narrowed_like(const Result& result) {
  if constexpr (is_narrow(dtype_of<ElementOf<X>>) && std::is_integral_v<ElementOf<Result>>) {
    return CastTo<ElementOf<X>>{}(result);
  } else {
    return result;
  }
}

/// The mean that Eigen's members give, which for integers is an integer of their dtype.
template <class X> constexpr auto eigen_mean(const auto& total, const auto& count) {
  if constexpr (family(dtype_of<ElementOf<X>>) == Family::integer) {
    return narrowed_like<X>(constgrad::div(total, Expr<ElementOf<X>, ScalarShape>(count)));
  } else {
    return constgrad::div(total, count);
  }
}

struct SumOver {
  template <class Over> constexpr auto operator()(Over /*axes*/, const auto& x) const {
    return reduce_kept<op::Sum, Over>(countable(x));
  }
};

struct MeanOver {
  template <class Over, class X> constexpr auto operator()(Over axes, const X& x) const {
    const auto count = traced_extent<0>(derive_shape<typename Over::Group>(x));
    return constgrad::div(SumOver{}(axes, inexact(x)), count);
  }
};

struct Stretched {
  static constexpr std::string_view name = "Broadcast";
  static constexpr Shape shape(const Shape& x, const Shape& target) { return stretch(x, target); }
};

template <Index... E> struct Broadcasting {
  static constexpr std::string_view name = "Broadcast";
  static constexpr Shape shape(const Shape& /*x*/, const auto&... extents) {
    return {Extent(E)..., nonnegative(extents.value())...};
  }
  template <class X, class... N> constexpr auto operator()(const X& x, const N&... extents) const {
    // Here stretching is asked for, so an Eigen extent that turns out to be 1 does it too.
    const auto tensor = []<class T, Kind K, Index... From>(const Expr<T, StaticShape<K, From...>>& given) {
      return Expr<T, StaticShape<K, (From < 0 ? any : From)...>>(given.ref());
    }(as_tensor(x));
    return apply_shaped<op::Broadcast>(tensor,
                                       derive_shape<Stretched>(tensor, derive_shape<Broadcasting>(tensor, extents...)));
  }
};

}  // namespace detail

template <Index... Axes, Value X> constexpr auto sum(const X& x) {
  return detail::dispatch<detail::Reducing<detail::SumOver, Axes...>>(x);
}

template <Index... Axes, Value X> constexpr auto mean(const X& x) {
  return detail::dispatch<detail::Reducing<detail::MeanOver, Axes...>>(x);
}

/// A tensor of the given fixed, or run-time, extents.
template <Index... Extents, Value X, Value... N>
  requires(sizeof...(Extents) == 0 || sizeof...(N) == 0)
constexpr auto broadcast_to(const X& x, const N&... extents) {
  return detail::dispatch<detail::Broadcasting<Extents...>>(x, extents...);
}

template <> struct Gradient<op::Sum> {
  static constexpr auto vjp(auto g, auto /*z*/, auto x, auto /*shape*/) {
    return detail::apply_shaped<op::Broadcast>(g, detail::shape_of(x));
  }
};

template <> struct Gradient<op::Broadcast> {
  static constexpr auto vjp(auto g, auto /*z*/, auto x, auto /*shape*/) {
    return detail::apply_shaped<op::Sum>(g, detail::shape_of(x));
  }
};

}  // namespace constgrad
