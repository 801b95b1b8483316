// `x(i, j, …)` with Eigen's indices: integers, lists of them, `all`, `last`, `seq` and `seqN`.
#pragma once
#include <constgrad/core/sequences.hpp>
#include <constgrad/ops/gather.hpp>

namespace constgrad::detail {

/// `Eigen::seq` or `Eigen::seqN` with a traced integer in it. `end` is the last position, or else the size.
template <bool Counted, class First, class End, class... Step> struct TracedSequence {
  First first;
  End end;
  std::tuple<Step...> step;
};

template <class X>
concept TracedInteger = Handle<X> && rank_of<X> == 0 && (is_indices<X> || IsRefused<X>);

template <class X>
concept SequenceBound = TracedInteger<X> || LiteralBound<X>;

template <class X> inline constexpr bool is_sequence = false;
template <bool Counted, class... Part> inline constexpr bool is_sequence<TracedSequence<Counted, Part...>> = true;
template <class First, class From, class To, class Step>
inline constexpr bool is_sequence<EigenSequence<First, From, To, Step>> = true;

template <class X> inline constexpr bool is_index_array = false;
template <std::integral T, std::size_t N> inline constexpr bool is_index_array<std::array<T, N>> = N > 0;

/// What picks one entry of an axis.
template <class X>
concept OneIndex = CountsFromLast<X> || (Traceable<X> && rank_of<X> == 0);

/// What may index an axis of a handle.
template <class X>
concept AxisIndex =
    Traceable<X> || CountsFromLast<X> || std::same_as<X, EigenAll> || is_sequence<X> || is_index_array<X>;

/// Eigen takes a row of indices as it takes a column.
template <class I> constexpr const I& as_list(const I& index) { return index; }
template <Handle I>
  requires is_row<I>
constexpr auto as_list(const I& indices) {
  return SwapLastAxes{}(indices);
}

/// Turns what indexes an axis into the integers that a slice or a gather takes.
template <int Axis, Handle X> class AxisOf {
 public:
  constexpr explicit AxisOf(const X& x) : x_(x) {}

  template <class Position> constexpr auto position(const Position& given) const {
    if constexpr (CountsFromLast<Position>) {
      const FromLast rule = bound(given);
      return add(quotient(add(traced_extent<Axis>(x_), rule.offset - 1), rule.divisor), rule.shift);
    } else {
      return given;
    }
  }

  /// The entries that `index` picks. A single one drops the axis.
  template <class I> constexpr auto pick(const I& index) const {
    if constexpr (std::same_as<I, EigenAll>) {
      return lift(x_);
    } else if constexpr (OneIndex<I>) {
      return along<Axis, one_index>(x_, position(index));
    } else if constexpr (is_index_array<I>) {
      return std::apply([&](auto... entry) { return gather<Axis>(x_, as_kind<Kind::array>(Joined<0, 1>{}(entry...))); },
                        index);
    } else if constexpr (Handle<I> && kind_of<X> == Kind::tensor) {
      return gather<Axis>(x_, index);
    } else if constexpr (Handle<I>) {
      return gather<Axis>(x_, as_list(index));
    } else {
      return stepped(index);
    }
  }

 private:
  /// A quotient of integers is not folded, so none by 1 is made.
  static constexpr Integer<X> quotient(const Integer<X>& a, Index b) {
    if (b == 1) return a;
    return constgrad::div(a, b);
  }
  static constexpr auto quotient(const Integer<X>& a, const Handle auto& b) { return constgrad::div(a, Integer<X>(b)); }

  constexpr auto length(const auto& from, const auto& to, const auto& step) const {
    const Integer<X> distance = sub(Integer<X>(position(to)), Integer<X>(position(from)));
    return quotient(add(distance, Integer<X>(step)), step);
  }

  template <class First, class From, class To, class Step>
  constexpr auto stepped(const EigenSequence<First, From, To, Step>& index) const {
    const auto& [from, to, step] = index.sizeObject();
    if constexpr (std::same_as<Step, UnitStep>) {
      return entries(index.firstObject(), length(from, to, step));
    } else {
      return entries(index.firstObject(), length(from, to, step), index.step());
    }
  }

  template <bool Counted, class First, class End, class... Step>
  constexpr auto stepped(const TracedSequence<Counted, First, End, Step...>& index) const {
    return std::apply(
        [&](const Step&... step) {
          if constexpr (Counted) {
            return entries(index.first, index.end, step...);
          } else if constexpr (sizeof...(Step) == 0) {
            return entries(index.first, length(index.first, index.end, 1));
          } else {
            return entries(index.first, length(index.first, index.end, step...), step...);
          }
        },
        index.step);
  }

  constexpr auto entries(const auto& first, const auto& size) const {
    return along<Axis, given_size>(x_, position(first), size);
  }
  constexpr auto entries(const auto& first, const auto& size, const auto& step) const {
    return gather<Axis>(x_, add(mul(Range<>{}(size), Integer<X>(step)), Integer<X>(position(first))));
  }

  const X& x_;
};

/// The row and the column of entry i of a matrix, counted down the columns.
struct LinearIndex {
  static constexpr std::string_view name = "Slice";
  static constexpr Shape shape(const Shape& m, const Shape& i) {
    within(i.value(), 1, m.size());
    const Extent column = i.value() / m[0];
    return {i.value() - column * m[0], column};
  }
};

/// Applies the indices to the axes from Axis on. The last goes first, as an index may drop its axis.
template <int Axis, class X> constexpr auto pick_axes(const X& x) { return lift(x); }
template <int Axis, class X> constexpr auto pick_axes(const X& x, const auto& index, const auto&... rest) {
  const auto picked = pick_axes<Axis + 1>(x, rest...);
  if constexpr (IsRefused<decltype(picked)>) {
    return picked;
  } else {
    return AxisOf<Axis, std::remove_const_t<decltype(picked)>>(picked).pick(index);
  }
}

/// `x[i]`, and what `x(…)` means apart from one integer on a matrix.
struct Subscript {
  template <class X, class... I> constexpr auto operator()(const X& x, const I&... index) const {
    constexpr int given = sizeof...(I);
    if constexpr (((Traceable<I> && OneIndex<I>) && ...)) {
      return dispatch<Indexing>(x, index...);
    } else if constexpr (IsRefused<X> || (IsRefused<I> || ...)) {
      return Refused<X>{};
    } else if constexpr (is_column<X> && given == 2) {
      return on_grid<kind_of<X>>(NewAxis<1>{}(x), index...);
    } else if constexpr (given > rank_of<X>) {
      return refuse<ShapeMisfit<op::Slice, StaticShapeOf<X>>>();
    } else if constexpr (is_row<X> && given == 1) {
      return on_grid<kind_of<X>>(as_tensor(x), 0, index...);
    } else if constexpr (kind_of<X> != Kind::tensor && given == 2) {
      return on_grid<kind_of<X>>(as_tensor(x), index...);
    } else {
      return pick_axes<0>(x, index...);
    }
  }

 private:
  /// In Eigen, `m(i, all)` is a row.
  template <Kind K, class Rows, class Cols>
  static constexpr auto on_grid(const auto& grid, const Rows& rows, const Cols& cols) {
    const auto picked = pick_axes<0>(grid, as_list(rows), as_list(cols));
    if constexpr (OneIndex<Rows> && rank_of<decltype(picked)> == 1) {
      return as_kind<K>(NewAxis<0>{}(picked));
    } else {
      return as_kind<K>(picked);
    }
  }
};

/// To Eigen, the transpose of a matrix is stored by rows.
template <Handle X> constexpr void note_transpose([[maybe_unused]] const X& x) {
  if constexpr (rank_of<X> == 2 && kind_of<X> != Kind::tensor && !is_row<X>) x.ref().trace->has_transpose = true;
}

/// `x(…)`. As in Eigen, one integer counts the entries of a matrix in their order of storage. A handle does not know
/// that order, so the function is refused if that matrix could be stored by rows.
struct CallIndexing {
  template <class X, class... I> constexpr auto operator()(const X& x, const I&... index) const {
    if constexpr (sizeof...(I) == 1 && (OneIndex<I> && ...) && rank_of<X> == 2 && kind_of<X> != Kind::tensor &&
                  !is_row<X>) {
      InsertionPoint point(x, index...);
      point.trace().note_linear_index(node_at<ElementOf<X>>(point, x));
      return entry(x, index...);
    } else {
      return Subscript{}(x, index...);
    }
  }

 private:
  template <class X, class I> static constexpr auto entry(const X& x, const I& index) {
    if constexpr (Traceable<I>) {
      const auto place = derive_shape<LinearIndex>(x, index);
      return dispatch<Indexing>(x, traced_extent<0>(place), traced_extent<1>(place));
    } else {
      const auto count = derive_shape<Axes<>::Group>(x);
      return entry(x, AxisOf<0, std::remove_const_t<decltype(count)>>(count).position(index));
    }
  }
};

}  // namespace constgrad::detail

namespace Eigen {

template <constgrad::detail::SequenceBound From, constgrad::detail::SequenceBound To>
  requires(constgrad::detail::Handle<From> || constgrad::detail::Handle<To>)
constexpr auto seq(From from, To to) {
  return constgrad::detail::TracedSequence<false, From, To>{from, to, {}};
}
template <constgrad::detail::SequenceBound From, constgrad::detail::SequenceBound To,
          constgrad::detail::SequenceBound Step>
  requires(constgrad::detail::Handle<From> || constgrad::detail::Handle<To> || constgrad::detail::Handle<Step>)
constexpr auto seq(From from, To to, Step step) {
  return constgrad::detail::TracedSequence<false, From, To, Step>{from, to, {step}};
}
template <constgrad::detail::SequenceBound From, constgrad::detail::SequenceBound... Step>
  requires(constgrad::detail::Handle<From> || ... || constgrad::detail::Handle<Step>)
constexpr auto seq(From from, const constgrad::detail::EigenLast& to, Step... step) {
  return seq(from, constgrad::detail::bound(to), step...);
}

template <constgrad::detail::SequenceBound First, constgrad::detail::SequenceBound Size>
  requires(constgrad::detail::Handle<First> || constgrad::detail::Handle<Size>)
constexpr auto seqN(First first, Size size) {
  return constgrad::detail::TracedSequence<true, First, Size>{first, size, {}};
}
template <constgrad::detail::SequenceBound First, constgrad::detail::SequenceBound Size,
          constgrad::detail::SequenceBound Step>
  requires(constgrad::detail::Handle<First> || constgrad::detail::Handle<Size> || constgrad::detail::Handle<Step>)
constexpr auto seqN(First first, Size size, Step step) {
  return constgrad::detail::TracedSequence<true, First, Size, Step>{first, size, {step}};
}

namespace indexing {
using Eigen::seq, Eigen::seqN;
}

}  // namespace Eigen
