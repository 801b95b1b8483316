// Reversing, tiling, padding and dropping axes.
#pragma once
#include <constgrad/ops/ranges.hpp>
#include <constgrad/ops/sum.hpp>

namespace constgrad {
namespace op {

/// Attribute: a bit for each axis that is reversed.
struct Reverse : detail::OpOf<detail::Category::view> {
  static constexpr std::string_view name = "Reverse";
  static constexpr bool attributed = true;

  static constexpr Shape shape(auto /*axes*/, const Shape& x) { return x; }
  template <Index Bits> static constexpr bool view(Attributes<Bits> /*axes*/, const detail::ViewContext& v) {
    detail::IndexExprPool& pool = v.pool;
    for (int axis = 0; axis < v.from.rank(); ++axis) {
      const detail::IndexExpr n = v.from.extents[axis], stride = v.from.strides[axis];
      v.to.strides[axis] = stride;
      if ((Bits >> axis & 1) == 0) continue;
      v.to.strides[axis] = pool.mul(stride, {-1});
      // The last entry, or no step at all if n + 1 is 1: an empty axis has no entry -1 to point at.
      v.to.offset = pool.add(v.to.offset, pool.stretch(pool.add(n, {1}), pool.mul(pool.add(n, {-1}), stride), {}));
    }
    return true;
  }
};

}  // namespace op

namespace detail {

template <Index... A> struct Reversing {
  static constexpr Index bits(int rank) {
    Index all = 0;
    for (int axis = 0; axis < rank; ++axis) all |= Axes<A...>::has(axis, rank) ? Index{1} << axis : 0;
    return all;
  }
  template <class X> constexpr auto operator()(const X& x) const {
    if constexpr (!Axes<A...>::fit(rank_of<X>) || Axes<A...>::keeps) {
      return refuse<ShapeMisfit<op::Reverse, Attributes<A...>, StaticShapeOf<X>>>();
    } else if constexpr (rank_of<X> == 0) {
      return lift(x);
    } else {
      return apply_shaped<op::Reverse, bits(rank_of<X>)>(x);
    }
  }
};

/// A tiling goes through three shapes: each axis n becomes (1, n), then (repeats, n), and then their product.
template <int Stage> struct Tiled {
  static constexpr std::string_view name = "tile";
  static constexpr Shape shape(const Shape& x, const Shape& repeats) {
    Shape all;
    for (int back = x.rank() > repeats.rank() ? x.rank() : repeats.rank(); back > 0; --back) {
      const Extent n = back <= x.rank() ? x[-back] : 1;
      const Extent times = back <= repeats.rank() && Stage > 0 ? repeats[-back] : 1;
      if (Stage < 2) all.push_back(times);
      all.push_back(Stage < 2 ? n : times * n);
    }
    return all;
  }
};

template <Index... R> struct Tiling {
  template <class X> constexpr auto operator()(const X& x, const auto&... given) const {
    const auto repeats = NewShape<"tile", R...>::of(given...);
    const auto spread = apply_shaped<op::Broadcast>(reshaped(x, derive_shape<Tiled<0>>(x, repeats)),
                                                    derive_shape<Tiled<1>>(x, repeats));
    return as_kind<kind_of<X>>(reshaped(spread, derive_shape<Tiled<2>>(x, repeats)));
  }
};

template <Index... W> struct Padding {
  static constexpr std::string_view name = "pad";
  static constexpr Shape shape(const Shape& x, const Shape& widths) {
    Shape padded = x;
    if (x.require(x.rank() > 0 && widths.rank() == 2 * x.rank()))
      for (int axis = 0; axis < x.rank(); ++axis) padded.set(axis, widths[2 * axis] + x[axis] + widths[2 * axis + 1]);
    return padded;
  }

  template <class X> constexpr auto operator()(const X& x, const auto&... given) const {
    const auto widths = NewShape<"pad", W...>::of(given...);
    const auto form = derive_shape<Padding>(x, widths);
    if constexpr (IsRefused<decltype(form)>) {
      return form;
    } else {
      return [&]<int... Axis>(Ints<Axis...>) {
        return as_kind<kind_of<X>>(add_to_slice<Call<op::Slice, 0>, true>(
            filled_like<ElementOf<X>>(form, 0), as_tensor(x), traced_extent<2 * Axis>(widths)...));
      }(Count<rank_of<X>>{});
    }
  }
};

template <Index Axis> struct Squeezing {
  static constexpr std::string_view name = "squeeze";
  static constexpr Shape shape(const Shape& x) {
    match(x[Axis], 1);
    return Axes<Axis>::shape(x);
  }
  constexpr auto operator()(const auto& x) const { return reshaped(x, derive_shape<Squeezing>(x)); }
};

}  // namespace detail

/// With no axes, along all of them.
template <Index... Axes, Value X> constexpr auto reverse(const X& x) {
  return detail::dispatch<detail::Reversing<Axes...>>(x);
}

/// Copies of the whole of x, a fixed or a run-time number along each axis. The last axes line up, as in NumPy.
template <Index... Repeats, Value X, Value... N>
  requires((sizeof...(Repeats) == 0) != (sizeof...(N) == 0))
constexpr auto tile(const X& x, const N&... repeats) {
  return detail::dispatch<detail::Tiling<Repeats...>>(x, repeats...);
}

/// Zeros before and after each axis in turn, so two fixed or run-time widths for each.
template <Index... Widths, Value X, Value... N>
  requires(sizeof...(Widths) == 0 || sizeof...(N) == 0)
constexpr auto pad(const X& x, const N&... widths) {
  return detail::dispatch<detail::Padding<Widths...>>(x, widths...);
}

/// Drops an axis of 1.
template <Index Axis, Value X> constexpr auto squeeze(const X& x) {
  return detail::dispatch<detail::Squeezing<Axis>>(x);
}

template <> struct Gradient<op::Reverse> {
  template <Index Bits> static constexpr auto vjp(Attributes<Bits> /*axes*/, auto g, auto /*z*/, auto /*x*/) {
    return detail::apply_shaped<op::Reverse, Bits>(g);
  }
};

}  // namespace constgrad
