// Looking values up in a sorted table, and linear interpolation between its knots.
// A table descends if its two ends do. Bisection finds two neighbours that enclose the value, and reads no more.
#pragma once
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/exponential.hpp>
#include <constgrad/ops/gather.hpp>
#include <constgrad/ops/sort.hpp>

namespace constgrad {

/// Whether `searchsorted` puts a value before the entries that equal it, or after them.
enum class SearchSide { left, right };

namespace op {

/// Attribute: whether a value goes after the entries that equal it. Operands: the table, and the values.
struct SearchSorted : OpaqueOp {
  static constexpr std::string_view name = "SearchSorted";
  static constexpr detail::Role role = detail::Role::search;
  static constexpr detail::Needs needs = detail::Needs::anything;
  static constexpr bool attributed = true;
  template <class T> static constexpr bool accepts = !detail::is_complex_v<T>;
  template <class T> using Results = std::tuple<Index>;

  static constexpr Shape shape(auto /*side*/, const Shape& table, const Shape& values) {
    table.require(table.rank() == 1);
    return values;
  }

  template <Index After, class Z, class V>
  CONSTGRAD_DEVICE static void eval(Attributes<After> /*side*/, Z& z, const auto& table, const V& values) {
    using namespace detail::linalg;
    Index last = 0;
    for_each_item(
        [&](auto place, auto value) {
          last = search<(After != 0)>(table, value(0), last);
          place(0) = last;
        },
        scalars(z), scalars(values));
  }

 private:
  /// Sorted values mostly fall where the last one did, so that is the guess. Then comes a bisection with no branch on
  /// the data, which a processor could not predict.
  template <bool After, class T> CONSTGRAD_INLINE static Index search(const auto& table, T value, Index guess) {
    Index first = 0, count = table.size();
    const bool descends = count > 1 && table(count - 1) < table(0);
    const auto is_passed = [&](Index i) {
      const T low = descends ? value : table(i), high = descends ? table(i) : value;
      return After ? low <= high : low < high;
    };
    if (guess > 0 && guess < count) {
      // One branch for both tests, as on unsorted values either alone is a toss of a coin.
      const int before = is_passed(guess - 1), at = is_passed(guess);
      if (before > at) return guess;
    }
    if (detail::simd::isnan(value)) {
      while (!After && count > 0 && detail::simd::isnan(table(count - 1))) --count;
      return count;
    }
    for (; count > 1; count -= count / 2) first += is_passed(first + count / 2 - 1) ? count / 2 : 0;
    return count == 1 && is_passed(first) ? first + 1 : first;
  }
};

}  // namespace op

namespace detail {

template <SearchSide Where> struct Searching {
  template <class V> constexpr auto operator()(const auto& table, const V& values) const {
    return as_kind<kind_of<V>>(traced < op::SearchSorted,
                               Where == SearchSide::right > (as_tensor(table), as_tensor(values)));
  }
};

struct Interpolation {
  static constexpr std::string_view name = "interp";
  static constexpr Shape shape(const Shape& knots, const Shape& heights) {
    knots.require(knots.rank() == 1);
    within(0, 1, knots[0]);
    return match(knots, heights);
  }

  template <class X, class K, class H> constexpr auto operator()(const X& x, const K& knots, const H& heights) const {
    const auto form = derive_shape<Interpolation>(as_tensor(knots), as_tensor(heights));
    if constexpr (IsRefused<decltype(form)>) {
      return form;
    } else {
      return as_kind<kind_of<X>>(of_tensors(as_tensor(x), as_tensor(knots), as_tensor(heights)));
    }
  }

 private:
  // The line is drawn from the nearer knot, so it is exact at both. Beside a height that is not finite it is a
  // weighted mean, in which a knot with no weight has no say.
  static constexpr auto of_tensors(const auto& x, const auto& knots, const auto& heights) {
    const auto last = extent<0>(knots) - 1;
    const auto right = constgrad::min(constgrad::max(Searching<SearchSide::right>{}(knots, x), 1), last);
    const auto left = constgrad::max(right - 1, 0);
    const auto x0 = gather(knots, left), x1 = gather(knots, right);
    const auto y0 = gather(heights, left), y1 = gather(heights, right);
    const auto share = (x - x0) / (x1 - x0);
    const auto rise = y1 - y0;
    const auto line = where(constgrad::abs(rise) < Limits<double>::infinity(),
                            where(share < 0.5, y0 + share * rise, y1 - (1 - share) * rise),
                            mul_no_nan(y0, 1 - share) + mul_no_nan(y1, share));
    const auto descends = gather(knots, last) < gather(knots, constgrad::min(last, 0));
    const auto is_before = [&](const auto& a, const auto& b) { return (descends && b < a) || (!descends && a < b); };
    return where(is_before(x, x0), y0, where(is_before(x1, x) || (x == x1 && x0 == x1), y1, line));
  }
};

}  // namespace detail

/// For each value, the position at which it would keep the sorted table in order.
template <SearchSide Where = SearchSide::left, Value T, Value V>
constexpr auto searchsorted(const T& table, const V& values) {
  return detail::dispatch<detail::Searching<Where>>(table, values);
}

/// The broken line through the sorted knots and their heights, at x. Beyond the ends it is constant.
template <Value X, Value K, Value H> constexpr auto interp(const X& x, const K& knots, const H& heights) {
  return detail::dispatch<detail::Widened<detail::Interpolation>>(x, knots, heights);
}

template <> struct Gradient<op::SearchSorted> : NotDifferentiable {};

}  // namespace constgrad
