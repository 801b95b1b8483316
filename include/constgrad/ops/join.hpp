// Building a value from parts, and taking a fixed vector apart.
#pragma once
#include <constgrad/ops/slice.hpp>

namespace constgrad {
namespace detail {

/// Joins along Axis. A part that lacks that axis, by having one axis fewer than Rank, counts as one entry of it.
template <int Axis, int Rank> struct Joined {
  static constexpr std::string_view name = "Concat";

  static constexpr Shape shape(const Shape& first, const auto&... rest) {
    Shape all = full(first);
    ((all = joined(all, full(rest))), ...);
    return all;
  }

  template <class... X> constexpr auto operator()(const X&... x) const {
    constexpr DType dtype = common_dtype<ElementOf<X>...>();
    if constexpr (dtype == no_dtype) {
      return refuse<MixedPrecision<Joined, ElementOf<X>...>>();
    } else if constexpr (IsRefused<decltype(derive_shape<Joined>(x...))>) {
      return derive_shape<Joined>(x...);
    } else {
      const auto form = derive_shape<Joined>(x...);
      auto all = as_tensor(apply_shaped<op::Broadcast>(Expr<TypeOf<dtype>, ScalarShape>(), as_tensor(form)));
      Ref start;
      (put(all, start, as_tensor(x), Count<Axis>{}, Count<Rank - Axis - 1>{}), ...);
      return reshaped(all, form);
    }
  }

 private:
  static constexpr Shape full(const Shape& x) {
    x.require(x.rank() == Rank || x.rank() == Rank - 1);
    if (x.rank() == Rank) return x;
    return x.axes(0, Axis).push_back(1).append(x.axes(Axis, x.rank()));
  }

  static constexpr Shape joined(Shape a, const Shape& b) {
    for (int axis = 0; axis < Rank; ++axis) a.set(axis, axis == Axis ? a[axis] + b[axis] : match(a[axis], b[axis]));
    return a;
  }

  template <class X, int... Before, int... After>
  static constexpr void put(auto& all, Ref& start, const X& x, Ints<Before...> /*before*/, Ints<After...> /*after*/) {
    using Part = Call<op::Slice, rank_of<X> == Rank ? 0 : Index{1} << Axis>;
    all = add_to_slice<Part, true>(all, x, Before * 0 ..., Integer<X>(start), After * 0 ...);
    InsertionPoint point(all);
    Trace& trace = point.trace();
    const int size = rank_of<X> == Rank ? trace.extent(node_at<ElementOf<X>>(point, x), Axis) : trace.index(1);
    start.take(point.ref(trace.extent_arithmetic(ExtentArithmetic::add, point.id(start, dtype_of<Index>), size)));
  }
};

template <Index Axis, bool NewAxis> struct Joining {
  template <class First, class... X> constexpr auto operator()(const First& first, const X&... x) const {
    constexpr int rank = rank_of<First> + (NewAxis ? 1 : 0);
    constexpr int axis = static_cast<int>(Axis < 0 ? Axis + rank : Axis);
    if constexpr (axis < 0 || axis >= rank || ((rank_of<X> != rank_of<First>) || ...)) {
      return refuse<ShapeMisfit<Joining, StaticShapeOf<First>, StaticShapeOf<X>...>>();
    } else {
      return Joined<axis, rank>{}(first, x...);
    }
  }
};

/// Plain numbers are not integers here: `vector(0, 0, 1)` is a direction.
template <class X> constexpr auto entry_of(const X& x) {
  if constexpr (std::is_arithmetic_v<X>) {
    return Expr<Weak, StaticShapeOf<X>>(x);
  } else {
    return lift(x);
  }
}

struct Column {
  template <class... X> constexpr auto operator()(const X&... x) const {
    if constexpr (((Handle<X> && !is_floating_v<ElementOf<X>>) || ...)) {
      return as_kind<Kind::matrix>(Joined<0, 1>{}(x...));
    } else {
      return as_kind<Kind::matrix>(Joined<0, 1>{}(entry_of(x)...));
    }
  }
};

template <Index Rows, Index Cols> struct Grid {
  constexpr auto operator()(const auto&... x) const { return Reshaping<Rows, Cols>{}(Column{}(x...)); }
};

/// Of numbers alone, Fn gives a constant for a traced function, which cannot build an Eigen object.
template <class Fn, class... X> constexpr auto build(const X&... x) {
  if constexpr ((Number<X> && ...)) {
    return Fn{}(x...);
  } else {
    return dispatch<Fn>(x...);
  }
}

}  // namespace detail

/// Scalars and columns, end to end.
template <Value First, Value... X> constexpr auto vector(const First& first, const X&... x) {
  return detail::build<detail::Column>(first, x...);
}

/// Entries, row by row.
template <Index Rows, Index Cols, Value... X> constexpr auto matrix(const X&... x) {
  return detail::build<detail::Grid<Rows, Cols>>(x...);
}

/// Joins along an existing axis.
template <Index Axis = 0, Value First, Value... X> constexpr auto concat(const First& first, const X&... x) {
  return detail::dispatch<detail::Joining<Axis, false>>(first, x...);
}

/// Joins along a new axis.
template <Index Axis = 0, Value First, Value... X> constexpr auto stack(const First& first, const X&... x) {
  return detail::dispatch<detail::Joining<Axis, true>>(first, x...);
}

/// A fixed vector as a std::array of its entries.
template <Value X> constexpr auto unpack(const X& x) {
  if constexpr (!detail::Handle<X>) {
    using Extents = typename detail::Storage<detail::BaseOf<X>>::ShapeType;
    return [&]<int... I>(detail::Ints<I...>) {
      return std::array{detail::dispatch<detail::Indexing>(x, I)...};
    }(detail::Count<Extents::size>{});
  } else if constexpr (detail::IsRefused<X>) {
    return x;
  } else if constexpr (detail::StaticShapeOf<X>::size < 1 || (detail::rank_of<X> != 1 && !detail::is_row<X>)) {
    return detail::refuse<detail::ShapeMisfit<op::Slice, detail::StaticShapeOf<X>>>();
  } else {
    return [&]<int... I>(detail::Ints<I...>) {
      return std::array{detail::Indexing{}(x, I)...};
    }(detail::Count<detail::StaticShapeOf<X>::size>{});
  }
}

}  // namespace constgrad
