// Eigen's named parts of a matrix, and its other members that have template arguments, as free functions.
#pragma once
#include <constgrad/ops/extrema.hpp>
#include <constgrad/ops/norm.hpp>
#include <constgrad/ops/pow.hpp>
#include <constgrad/ops/rearrange.hpp>

namespace constgrad {
namespace detail {

/// A fixed size, or else one that is given at run time.
template <Index Size, class... N>
concept OneSize = (Size >= 0 && sizeof...(N) == 0) || (Size == given_size && sizeof...(N) == 1);

/// A block in a corner. `sizes` are those that are `given_size`.
template <bool Bottom, bool Right, Index Rows, Index Cols> struct Corner {
  template <class X> constexpr auto operator()(const X& x, const auto&... sizes) const {
    if constexpr (rank_of<decltype(as_grid(x))> != 2) {
      return refuse<ShapeMisfit<op::Slice, StaticShapeOf<X>>>();
    } else {
      const std::tuple given{sizes...};
      constexpr int second = Rows == given_size ? 1 : 0;
      return Block<Rows, Cols>{}(x, start<0, Bottom, Rows, 0>(as_grid(x), given),
                                 start<1, Right, Cols, second>(as_grid(x), given), sizes...);
    }
  }

  template <int Axis, bool AtEnd, Index Size, int At> static constexpr auto start(const auto& x, const auto& given) {
    if constexpr (!AtEnd) {
      return 0;
    } else if constexpr (Size == given_size) {
      return StartOfLast<Axis, Size>{}(x, std::get<At>(given));
    } else {
      return StartOfLast<Axis, Size>{}(x);
    }
  }
};

template <Index... Repeats> struct Replicating {
  template <class X> constexpr auto operator()(const X& x, const auto&... repeats) const {
    return as_kind<kind_of<X>>(Tiling<Repeats...>{}(as_grid(x), repeats...));
  }
};

template <int P> struct LpNorm {
  constexpr auto operator()(const auto& x) const {
    if constexpr (P == Eigen::Infinity) {
      const auto largest = reduce_max(constgrad::abs(x));
      return where(less(largest, 0), 0, largest);  // of no entries
    } else if constexpr (P == 1) {
      return constgrad::sum(constgrad::abs(unnarrowed(x)));
    } else if constexpr (P == 2) {
      return constgrad::norm(x);
    } else {
      // The norm scales with x, so any constant scale leaves every derivative as it is. This one keeps the powers in
      // range.
      const auto largest = reduce_max(constgrad::abs(stop_gradient(inexact(x))));
      const auto scale = where(logical_and(greater(largest, 0), constgrad::isfinite(largest)), largest, 1);
      const auto powers = constgrad::pow(constgrad::abs(constgrad::div(inexact(x), scale)), P);
      return mul(scale, constgrad::pow(constgrad::sum(powers), 1.0L / P));
    }
  }
};

}  // namespace detail

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CONSTGRAD_CORNER(name, bottom, right)                                                                      \
  template <Index Rows, Index Cols, Value X>                                                                       \
    requires(Rows >= 0 && Cols >= 0)                                                                               \
  constexpr auto name(const X& x) {                                                                                \
    return detail::dispatch<detail::Corner<bottom, right, Rows, Cols>>(x);                                         \
  }                                                                                                                \
  template <Value X, Value R, Value C> constexpr auto name(const X& x, const R& rows, const C& cols) {             \
    return detail::dispatch<detail::Corner<bottom, right, detail::given_size, detail::given_size>>(x, rows, cols); \
  }
CONSTGRAD_CORNER(topLeftCorner, false, false)
CONSTGRAD_CORNER(topRightCorner, false, true)
CONSTGRAD_CORNER(bottomLeftCorner, true, false)
CONSTGRAD_CORNER(bottomRightCorner, true, true)
#undef CONSTGRAD_CORNER

#define CONSTGRAD_EDGE(name, axis, at_end)                                                              \
  template <Index Size = detail::given_size, Value X, Value... N>                                       \
    requires detail::OneSize<Size, N...>                                                                \
  constexpr auto name(const X& x, const N&... size) {                                                   \
    return detail::dispatch<                                                                            \
        detail::Corner<at_end && axis == 0, at_end && axis == 1, axis == 0 ? Size : detail::whole_axis, \
                       axis == 1 ? Size : detail::whole_axis>>(x, size...);                             \
  }
CONSTGRAD_EDGE(topRows, 0, false)
CONSTGRAD_EDGE(bottomRows, 0, true)
CONSTGRAD_EDGE(leftCols, 1, false)
CONSTGRAD_EDGE(rightCols, 1, true)
#undef CONSTGRAD_EDGE
// NOLINTEND(bugprone-macro-parentheses)

template <Index Size = detail::given_size, Value X, Value I, Value... N>
  requires detail::OneSize<Size, N...>
constexpr auto middleRows(const X& x, const I& start, const N&... size) {
  return detail::dispatch<detail::Block<Size, detail::whole_axis>>(x, start, 0, size...);
}
template <Index Size = detail::given_size, Value X, Value I, Value... N>
  requires detail::OneSize<Size, N...>
constexpr auto middleCols(const X& x, const I& start, const N&... size) {
  return detail::dispatch<detail::Block<detail::whole_axis, Size>>(x, 0, start, size...);
}

/// Unlike `tile`, it takes a vector for a column.
template <Index... Repeats, Value X, Value... N>
  requires(sizeof...(Repeats) + sizeof...(N) == 2 && sizeof...(N) != 1)
constexpr auto replicate(const X& x, const N&... repeats) {
  return detail::dispatch<detail::Replicating<Repeats...>>(x, repeats...);
}

template <int P, Value X>
  requires(P > 0 || P == Eigen::Infinity)
constexpr auto lpNorm(const X& x) {
  return detail::dispatch<detail::LpNorm<P>>(x);
}

}  // namespace constgrad
