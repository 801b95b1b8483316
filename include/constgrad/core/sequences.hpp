// Eigen::seq, Eigen::seqN and arithmetic on Eigen::last, as constant expressions.
//
// A traced function may call only what is constexpr. Eigen's own are not, and in Eigen 3.4 their results are not even
// literal types. So these overloads take the calls whose bounds are integers or `last`. They return Eigen's sequence
// around bounds of our own, which plain Eigen resolves as it does any symbolic bound, into the views that it always
// gives.
#pragma once
#include <concepts>
#include <constgrad/core/extents.hpp>
#include <type_traits>

namespace constgrad::detail {

using EigenAll = std::remove_const_t<decltype(Eigen::indexing::all)>;
using EigenLast = std::remove_const_t<decltype(Eigen::indexing::last)>;
using UnitStep = std::remove_const_t<decltype(Eigen::fix<1>)>;

/// Eigen's protocol for an index that depends on the extent. Self gives `at(last)`, for the position of the last entry.
template <class Self> struct SymbolicIndex : Eigen::symbolic::BaseExpr<Self> {
  Index eval_impl(const auto&... symbols) const {
    return static_cast<const Self&>(*this).at(Eigen::indexing::last.eval_impl(symbols...));
  }
  /// Eigen 5 asks for a constant, and takes this number, its `Undefined`, for none.
  static constexpr Index eval_at_compile_time_impl(const auto&... /*symbols*/) { return 0xfffffe; }
};

/// (last + offset) / divisor + shift.
struct FromLast : SymbolicIndex<FromLast> {
  constexpr Index at(Index last) const { return (last + offset) / divisor + shift; }

  constexpr FromLast moved(Index steps) const {
    FromLast result = *this;
    result.shift += steps;
    return result;
  }
  constexpr FromLast divided(Index by) const {
    FromLast result;
    result.offset = offset + shift * divisor;
    result.divisor = divisor * by;
    return result;
  }

  Index offset = 0, divisor = 1, shift = 0;
};

template <class X>
concept CountsFromLast = std::same_as<X, EigenLast> || std::same_as<X, FromLast>;

template <class X>
concept LiteralBound = std::integral<X> || std::same_as<X, FromLast>;

/// A bound of a sequence, as that stores it.
constexpr Index bound(std::integral auto position) { return static_cast<Index>(position); }
constexpr FromLast bound(const EigenLast& /*last*/) { return {}; }
constexpr FromLast bound(const FromLast& position) { return position; }
template <class X> using BoundOf = decltype(bound(std::declval<const X&>()));

constexpr Index position_of(Index position, Index /*last*/) { return position; }
constexpr Index position_of(const FromLast& position, Index last) { return position.at(last); }

/// How many entries lie from `from` to `to`, both included, at steps of `step`.
template <class From, class To> struct SequenceLength : SymbolicIndex<SequenceLength<From, To>> {
  constexpr SequenceLength(From first, To end, Index by) : from(first), to(end), step(by) {}
  constexpr Index at(Index last) const { return (position_of(to, last) - position_of(from, last) + step) / step; }

  From from;
  To to;
  Index step;
};

template <class First, class From, class To, class Step>
using EigenSequence = Eigen::ArithmeticSequence<First, SequenceLength<From, To>, Step>;

/// The type of a step that is given, or else 1.
template <class... Step> using StepOf = std::conditional_t<sizeof...(Step) == 0, UnitStep, Index>;

template <class From, class To, std::integral... Step>
constexpr auto sequence_to(const From& from, const To& to, Step... given) {
  const Index step = (Index{1} * ... * static_cast<Index>(given));
  using Sequence = EigenSequence<BoundOf<From>, BoundOf<From>, BoundOf<To>, StepOf<Step...>>;
  return Sequence(bound(from), {bound(from), bound(to), step}, step);
}

template <class First, std::integral... Step>
constexpr auto sequence_of(const First& first, std::integral auto size, Step... given) {
  const Index step = (Index{1} * ... * static_cast<Index>(given));
  return EigenSequence<BoundOf<First>, Index, Index, StepOf<Step...>>(bound(first), {1, bound(size), 1}, step);
}

}  // namespace constgrad::detail

namespace Eigen {

/// It has the members of the primary template.
template <class First, class From, class To, class Step>
class ArithmeticSequence<First, constgrad::detail::SequenceLength<From, To>, Step> {
  using Length = constgrad::detail::SequenceLength<From, To>;
  using Numeric = ArithmeticSequence<Index, Index, Step>;
  static constexpr bool is_numeric = std::same_as<First, Index> && std::same_as<From, Index> && std::same_as<To, Index>;

 public:
  constexpr ArithmeticSequence(First start, Length length, Index step = 1)
      : first_(start), length_(length), step_(step) {}

  constexpr const First& firstObject() const { return first_; }
  constexpr const Length& sizeObject() const { return length_; }
  constexpr Step incrObject() const {
    if constexpr (std::same_as<Step, Index>) {
      return step_;
    } else {
      return Step();
    }
  }

  constexpr Index first() const
    requires is_numeric
  {
    return first_;
  }
  constexpr Index size() const
    requires is_numeric
  {
    return length_.at(0);
  }
  constexpr Index operator[](Index i) const { return first() + i * step_; }
  constexpr Index step() const { return step_; }

  operator Numeric() const
    requires is_numeric
  {
    return {first(), size(), incrObject()};
  }

  auto reverse() const {
    if constexpr (is_numeric) {
      return Numeric(first(), size(), incrObject()).reverse();
    } else {
      return Eigen::seqN(first_ + (length_ - 1) * step_, length_, -incrObject());
    }
  }

 private:
  First first_;
  Length length_;
  Index step_;
};

// Each overload beats Eigen's own by being more constrained, or more specialised. In Eigen 3.4, `last` must be taken by
// reference.
template <constgrad::detail::LiteralBound From, constgrad::detail::LiteralBound To>
constexpr auto seq(From from, To to) {
  return constgrad::detail::sequence_to(from, to);
}
template <constgrad::detail::LiteralBound From> constexpr auto seq(From from, const constgrad::detail::EigenLast& to) {
  return constgrad::detail::sequence_to(from, to);
}
template <constgrad::detail::LiteralBound From, constgrad::detail::LiteralBound To, std::integral Step>
constexpr auto seq(From from, To to, Step step) {
  return constgrad::detail::sequence_to(from, to, step);
}
template <constgrad::detail::LiteralBound From, std::integral Step>
constexpr auto seq(From from, const constgrad::detail::EigenLast& to, Step step) {
  return constgrad::detail::sequence_to(from, to, step);
}
template <constgrad::detail::LiteralBound To, std::integral Step>
constexpr auto seq(const constgrad::detail::EigenLast& from, To to, Step step) {
  return constgrad::detail::sequence_to(from, to, step);
}

template <constgrad::detail::LiteralBound First, std::integral Size> constexpr auto seqN(First first, Size size) {
  return constgrad::detail::sequence_of(first, size);
}
template <constgrad::detail::LiteralBound First, std::integral Size, std::integral Step>
constexpr auto seqN(First first, Size size, Step step) {
  return constgrad::detail::sequence_of(first, size, step);
}
template <std::integral Size, std::integral Step>
constexpr auto seqN(const constgrad::detail::EigenLast& first, Size size, Step step) {
  return constgrad::detail::sequence_of(first, size, step);
}

namespace symbolic {

template <constgrad::detail::CountsFromLast Position>
constexpr constgrad::detail::FromLast operator+(const Position& position, std::integral auto steps) {
  return constgrad::detail::bound(position).moved(static_cast<Index>(steps));
}
template <constgrad::detail::CountsFromLast Position>
constexpr constgrad::detail::FromLast operator-(const Position& position, std::integral auto steps) {
  return constgrad::detail::bound(position).moved(-static_cast<Index>(steps));
}
template <constgrad::detail::CountsFromLast Position>
constexpr constgrad::detail::FromLast operator/(const Position& position, std::integral auto divisor) {
  return constgrad::detail::bound(position).divided(static_cast<Index>(divisor));
}

}  // namespace symbolic

namespace indexing {
using Eigen::seq, Eigen::seqN;
}

}  // namespace Eigen
