// Reading a window of a value, and its transpose: adding into one.
#pragma once
#include <constgrad/ops/reshape.hpp>

namespace constgrad {
namespace op {

/// Attribute: a bit for each axis that is indexed, and so dropped. Operands: a value, the window's shape, and a
/// start on each axis. The caller has checked the bounds.
struct Slice : detail::OpOf<detail::Category::view> {
  static constexpr std::string_view name = "Slice";
  static constexpr bool attributed = true;
  static constexpr bool masks = true;  // the entries outside the window were not chosen

  static constexpr Shape shape(auto /*dropped*/, const Shape& /*x*/, const Shape& window, const auto&... /*starts*/) {
    return window;
  }
  template <Index Dropped> static constexpr bool view(Attributes<Dropped> /*dropped*/, const detail::ViewContext& v) {
    for (int axis = 0, kept = 0; axis < v.from.rank(); ++axis) {
      v.to.offset = v.pool.add(v.to.offset, v.pool.mul(v.integers[axis], v.from.strides[axis]));
      if ((Dropped >> axis & 1) == 0) v.to.strides[kept++] = v.from.strides[axis];
    }
    return true;
  }
};

}  // namespace op

namespace detail {

/// Attributes of a Slice, for any rank.
inline constexpr Index drops_first_axis = 1, drops_every_axis = ~Index{0}, keeps_only_first_axis = ~drops_first_axis;

/// Operands: a base, a part, and the integers of Window, a view Call. The result is the base with the part added into
/// that view of it. With Overwrites, the base is known to be zero there.
template <class Window, bool Overwrites> struct AddToSlice : OpOf<Category::update> {
  static constexpr std::string_view name = "Embed";
  static constexpr Role role = Role::add_to_slice;
  static constexpr bool overwrites = Overwrites;
  static constexpr bool accumulates(int /*result*/) { return !Overwrites; }

  static constexpr Shape shape(const Shape& base, const auto&... /*rest*/) { return base; }
  static constexpr bool view(const ViewContext& v) { return Window::view(v); }
};

template <class Window, bool Overwrites = false, class B, class P, class... I>
constexpr auto add_to_slice(const B& base, const P& part, const I&... integers) {
  if constexpr (IsRefused<B> || IsRefused<P>) {
    return Refused<B>{};
  } else {
    using T = ElementOf<B>;
    return apply_as<Call<AddToSlice<Window, Overwrites>>>(Types<T>{}, Types<T, T, Repeat<Index, I>...>{}, base, part,
                                                          integers...);
  }
}

/// What a slice takes of an axis: one of these, or a fixed number of entries.
inline constexpr Index whole_axis = -1, one_index = -2, given_size = -3;

template <Index... Take> struct Window {
  static constexpr std::string_view name = "Slice";
  static constexpr int rank = sizeof...(Take);
  static constexpr Index takes[sizeof...(Take) + 1] = {Take..., 0};

  /// `bounds` has a start for each axis, and then a size for each that takes a `given_size`.
  static constexpr Shape shape(const Shape& x, const auto&... bounds) {
    const Extent values[] = {bounds.value()..., 0};
    Shape window;
    if (!x.require(x.rank() == rank)) return window;
    for (int axis = 0, next = rank; axis < rank; ++axis) {
      const Index take = takes[axis];
      const Extent size = take == whole_axis   ? x[axis]
                          : take == given_size ? values[next++]
                                               : Extent(take < 0 ? 1 : take);
      if (take != whole_axis) within(values[axis], size, x[axis]);
      if (take != one_index) window.push_back(size);
    }
    return window;
  }

  static constexpr Index dropped() {
    Index bits = 0;
    for (int axis = 0; axis < rank; ++axis) bits |= takes[axis] == one_index ? Index{1} << axis : 0;
    return bits;
  }

  template <class X, class... B> constexpr auto operator()(const X& x, const B&... bounds) const {
    const auto all = boost::hana::make_basic_tuple(&bounds...);
    return [&]<int... Axis>(Ints<Axis...>) {
      return apply_shaped<op::Slice, dropped()>(x, derive_shape<Window>(x, bounds...),
                                                *boost::hana::at_c<Axis>(all)...);
    }(Count<rank>{});
  }
};

/// Takes `Take` along Axis, and the whole of the other axes. `size` is given if Take is `given_size`.
template <int Axis, Index Take, class X, class S, class... N>
constexpr auto along(const X& x, const S& start, const N&... size) {
  if constexpr (Axis < 0 || Axis >= rank_of<X>) {
    return refuse<ShapeMisfit<op::Slice, StaticShapeOf<X>>>();
  } else {
    return [&]<int... Before, int... After>(Ints<Before...>, Ints<After...>) {
      return Window<(Before * 0 + whole_axis)..., Take, (After * 0 + whole_axis)...>{}(x, Before * 0 ..., start,
                                                                                       After * 0 ..., size...);
    }(Count<Axis>{}, Count<rank_of<X> - Axis - 1>{});
  }
}

/// The axis that a vector's members act on.
template <class X> inline constexpr int long_axis = is_row<X> ? 1 : 0;

/// `x(i, j, …)`. Axes that are not indexed stay whole, and a column also takes `(i, 0)`.
struct Indexing {
  template <class X, class... I> constexpr auto operator()(const X& x, const I&... index) const {
    constexpr int given = sizeof...(I);
    if constexpr (rank_of<X> == 0 && given > 0 && given <= 2) {
      // A product that is 1 x 1 is a scalar here, but Eigen code may still index it.
      return (*this)(Reshaping<(Repeat<Index, I>{} + 1)...>{}(x), index...);
    } else if constexpr (is_row<X> && given == 1) {
      return (*this)(x, 0, index...);
    } else if constexpr (is_column<X> && given == 2) {
      return (*this)(NewAxis<1>{}(x), index...);
    } else {
      return [&]<int... Rest>(Ints<Rest...>) {
        return Window<(Repeat<Index, I>{} + one_index)..., (Rest * 0 + whole_axis)...>{}(x, index..., Rest * 0 ...);
      }(Count<(rank_of<X> > given ? rank_of<X> - given : 0)>{});
    }
  }
};

template <Index Size> struct Segment {
  template <class X> constexpr auto operator()(const X& x, const auto& start, const auto&... size) const {
    return along<long_axis<X>, Size>(x, start, size...);
  }
};

/// Where the last entries of an axis start. There are Size of them, or else a given number, which may be anything.
template <int Axis, Index Size> struct StartOfLast {
  static constexpr std::string_view name = "Slice";
  static constexpr Shape shape(const Shape& x, const Shape& size) { return {x[Axis] - size.value()}; }
  constexpr auto operator()(const auto& x, const auto&... size) const {
    if constexpr (Size == given_size) {
      return traced_extent<0>(derive_shape<StartOfLast>(x, size...));
    } else {
      return sub(traced_extent<Axis>(x), Size);
    }
  }
};

template <Index Size> struct Tail {
  template <class X> constexpr auto operator()(const X& x, const auto&... size) const {
    if constexpr (rank_of<X> == 0) {
      return refuse<ShapeMisfit<op::Slice, StaticShapeOf<X>>>();
    } else {
      return Segment<Size>{}(x, StartOfLast<long_axis<X>, Size>{}(x, size...), size...);
    }
  }
};

/// A block of a matrix, or of a column seen as n x 1.
template <Index Rows, Index Cols> struct Block {
  template <class X> constexpr auto operator()(const X& x, const auto&... bounds) const {
    if constexpr (is_column<X>) {
      return as_kind<kind_of<X>>(Window<Rows, Cols>{}(NewAxis<1>{}(x), bounds...));
    } else {
      return Window<Rows, Cols>{}(x, bounds...);
    }
  }
};

template <int Axis> struct Line {
  template <class X> constexpr auto operator()(const X& x, const auto& index) const {
    if constexpr (kind_of<X> == Kind::tensor) {
      return along<Axis, one_index>(x, index);
    } else if constexpr (Axis == 0) {
      return Block<1, whole_axis>{}(x, index, 0);
    } else {
      return Block<whole_axis, 1>{}(x, 0, index);
    }
  }
};

}  // namespace detail

/// `slice<sizes...>(x, starts...)`, or with run-time sizes `slice(x, starts..., sizes...)`.
template <Index... Sizes, Value X, Value... B>
  requires(((Sizes >= 0) && ...) && (sizeof...(Sizes) == 0 ? sizeof...(B) % 2 == 0 : sizeof...(Sizes) == sizeof...(B)))
constexpr auto slice(const X& x, const B&... bounds) {
  if constexpr (sizeof...(Sizes) > 0) {
    return detail::dispatch<detail::Window<Sizes...>>(x, bounds...);
  } else {
    return [&]<int... Axis>(detail::Ints<Axis...>) {
      return detail::dispatch<detail::Window<(Axis * 0 + detail::given_size)...>>(x, bounds...);
    }(detail::Count<sizeof...(B) / 2>{});
  }
}

template <Index Size, Value X, Value I>
  requires(Size >= 0)
constexpr auto segment(const X& x, const I& start) {
  return detail::dispatch<detail::Segment<Size>>(x, start);
}
template <Value X, Value I, Value N> constexpr auto segment(const X& x, const I& start, const N& size) {
  return detail::dispatch<detail::Segment<detail::given_size>>(x, start, size);
}
template <Index Size, Value X>
  requires(Size >= 0)
constexpr auto head(const X& x) {
  return constgrad::segment<Size>(x, 0);
}
template <Value X, Value N> constexpr auto head(const X& x, const N& size) { return constgrad::segment(x, 0, size); }
template <Index Size, Value X>
  requires(Size >= 0)
constexpr auto tail(const X& x) {
  return detail::dispatch<detail::Tail<Size>>(x);
}
template <Value X, Value N> constexpr auto tail(const X& x, const N& size) {
  return detail::dispatch<detail::Tail<detail::given_size>>(x, size);
}
template <Index Rows, Index Cols, Value X, Value I, Value J>
  requires(Rows >= 0 && Cols >= 0)
constexpr auto block(const X& x, const I& row, const J& col) {
  return detail::dispatch<detail::Block<Rows, Cols>>(x, row, col);
}
template <Value X, Value I, Value J, Value R, Value C>
constexpr auto block(const X& x, const I& row, const J& col, const R& rows, const C& cols) {
  return detail::dispatch<detail::Block<detail::given_size, detail::given_size>>(x, row, col, rows, cols);
}

template <> struct Gradient<op::Slice> {
  template <Index Dropped>
  static constexpr auto vjp(Attributes<Dropped> /*dropped*/, auto g, auto /*z*/, auto x, auto /*window*/,
                            auto... starts) {
    return detail::add_to_slice<detail::Call<op::Slice, Dropped>>(
        detail::filled_like<typename decltype(x)::Scalar>(x, 0), g, starts...);
  }
};

template <class O, Index... A, bool Overwrites> struct Gradient<detail::AddToSlice<detail::Call<O, A...>, Overwrites>> {
  static constexpr auto vjp(auto g, auto /*z*/, auto /*base*/, auto part, auto... integers) {
    return std::tuple{g, detail::apply_shaped<O, A...>(g, detail::shape_of(part), integers...)};
  }
};

}  // namespace constgrad
