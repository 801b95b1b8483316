// What code does to a plain number besides arithmetic: it counts with it, reads it from a stream, and mixes its complex
// numbers with plain ones.
#pragma once
#include <constgrad/core/config.hpp>
#include <constgrad/eigen/active.hpp>
#include <iosfwd>
#include <utility>

namespace constgrad::detail::active {

/// A real number, or an enumerator that converts to one.
template <class X>
concept PlainReal = std::is_arithmetic_v<X> || (std::is_enum_v<X> && std::is_convertible_v<X, double>);

template <class X>
concept PlainComplex =
    std::floating_point<typename X::value_type> && std::same_as<X, std::complex<typename X::value_type>>;

template <class X>
concept PlainRealOrComplex = PlainReal<X> || PlainComplex<X>;

/// An enumerator as its integer, and anything else as it is.
template <class X> CONSTGRAD_HOST_INLINE decltype(auto) without_enum(const X& x) {
  if constexpr (std::is_enum_v<X>) {
    return +x;
  } else {
    return x;
  }
}

/// x as a constant S, or a complex number of those.
template <Scalar S, class X> auto constant_like(const X& x) {
  if constexpr (PlainReal<X>) {
    return S(static_cast<Plain<S>>(x));
  } else {
    return std::complex<S>(active::constant_like<S>(x.real()), active::constant_like<S>(x.imag()));
  }
}

namespace idioms {

template <Scalar S> S& operator++(S& x) { return x = x + 1; }
template <Scalar S> S& operator--(S& x) { return x = x - 1; }
template <Scalar S> S operator++(S& x, int) { return std::exchange(x, x + 1); }
template <Scalar S> S operator--(S& x, int) { return std::exchange(x, x - 1); }

/// Reads a constant. If that fails, x is as it was.
template <class Char, class CharTraits, Scalar S>
std::basic_istream<Char, CharTraits>& operator>>(std::basic_istream<Char, CharTraits>& in, S& x) {
  Plain<S> value = 0;
  if (in >> value) x = S(value);
  return in;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is an operator
#define CONSTGRAD_MIXED(symbol)                                                                          \
  template <Scalar S, PlainRealOrComplex X> auto operator symbol(const std::complex<S>& z, const X& x) { \
    return z symbol active::constant_like<S>(x);                                                         \
  }                                                                                                      \
  template <Scalar S, PlainRealOrComplex X> auto operator symbol(const X& x, const std::complex<S>& z) { \
    return active::constant_like<S>(x) symbol z;                                                         \
  }
CONSTGRAD_MIXED(+)
CONSTGRAD_MIXED(-)
CONSTGRAD_MIXED(*)
CONSTGRAD_MIXED(/)
#undef CONSTGRAD_MIXED
// NOLINTEND(bugprone-macro-parentheses)

template <Scalar S, PlainRealOrComplex X> bool operator==(const std::complex<S>& z, const X& x) {
  return z == active::constant_like<S>(x);
}

}  // namespace idioms
}  // namespace constgrad::detail::active

/// Brings all of them into a scalar's own namespace.
#define CONSTGRAD_USING_NUMBER_IDIOMS                                                                                  \
  using active::idioms::operator++, active::idioms::operator--, active::idioms::operator>>, active::idioms::operator+, \
      active::idioms::operator-, active::idioms::operator*, active::idioms::operator/, active::idioms::operator==;
