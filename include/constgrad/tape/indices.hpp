// Eigen's `all`, `last` and sequences as indices of a Var, which knows its extents and so can spell them out.
#pragma once
#include <constgrad/tape/traits.hpp>

namespace constgrad::detail {

template <class X>
concept SymbolicPosition = std::derived_from<X, Eigen::symbolic::BaseExpr<X>>;

template <class X>
concept TapeIndex =
    Value<X> || SymbolicPosition<X> || std::same_as<X, EigenAll> || requires(const X& x) { x.sizeObject(); };

template <class Position> Index position_in(const Position& position, [[maybe_unused]] Index extent) {
  if constexpr (SymbolicPosition<Position>) {
    return position.eval(Eigen::indexing::last = extent - 1);
  } else {
    return position;
  }
}

/// The index as an integer or a list of them, on an axis of this extent.
template <TapeIndex X> decltype(auto) resolved(const X& index, [[maybe_unused]] Index extent) {
  using Positions = Eigen::ArrayX<Repeat<Index, X>>;
  if constexpr (Value<X>) {
    return index;
  } else if constexpr (SymbolicPosition<X>) {
    return position_in(index, extent);
  } else if constexpr (std::same_as<X, EigenAll>) {
    return Positions(Positions::NullaryExpr(extent, [](Index i) { return i; }));
  } else {
    const Index first = position_in(index.firstObject(), extent);
    const Index size = position_in(index.sizeObject(), extent);
    const Index step = index.incrObject();
    if (size < 0 || size > extent) raise_out_of_range("Slice", first, size, extent);
    return Positions(Positions::NullaryExpr(size, [&](Index i) { return first + i * step; }));
  }
}

/// The extent that an index of type Given counts in, if it is number Axis of Count. A lone one on a row, and a lone
/// position on a matrix, count all the entries.
template <int Axis, int Count, class Given, class X> Index indexed_extent(const X& x) {
  using Shape = BaseShape<X>;
  constexpr bool is_grid = Shape::kind != Kind::tensor && Shape::rank == 2;
  if constexpr (Count == 1 && is_grid && (Shape::extents[0] == 1 || SymbolicPosition<Given>)) {
    return x.size();
  } else {
    return Axis < Shape::rank ? x.extent(Axis) : 1;
  }
}

}  // namespace constgrad::detail
