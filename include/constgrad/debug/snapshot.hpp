// A copy of a value of any dtype and shape, for the tools that report at run time.
#pragma once
#include <cmath>
#include <constgrad/core/storage.hpp>
#include <constgrad/ir/primitives.hpp>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <vector>

namespace constgrad::detail {

/// The shortest decimal that reads back as the same number of this dtype, with a point in any locale.
inline std::string shortest_text(long double value, DType dtype) {
  if (!std::isfinite(value)) return std::isnan(value) ? "nan" : value > 0 ? "inf" : "-inf";
  const DType real = real_of(computed(dtype));
  char digits[64];
  for (int precision = real == dtype_of<float> ? 6 : real == dtype_of<double> ? 15 : 20; precision <= 21; ++precision) {
    std::snprintf(digits, sizeof digits, "%.*Lg", precision, value);
    if (real == dtype_of<float>    ? std::strtof(digits, nullptr) == static_cast<float>(value)
        : real == dtype_of<double> ? std::strtod(digits, nullptr) == static_cast<double>(value)
                                   : std::strtold(digits, nullptr) == value)
      break;
  }
  std::string text;
  for (const char letter : std::string_view(digits)) {
    const bool plain = (letter >= '0' && letter <= '9') || letter == 'e' || letter == '+' || letter == '-';
    if (plain || text.back() != '.') text += plain ? letter : '.';
  }
  return text;
}

struct Snapshot {
  using Number = std::complex<long double>;

  /// Of a scalar, a Single or a View.
  template <class X> static Snapshot of(const X& x) {
    if constexpr (Scalar<X>) {
      return {dtype_of<X>, {}, {widen(x)}};
    } else if constexpr (requires { x.value; }) {
      return of(x.value);
    } else {
      Snapshot copy{dtype_of<typename X::Scalar>, {x.extents.begin(), x.extents.end()}, {}};
      copy.entries.reserve(static_cast<std::size_t>(x.size()));
      for_each_offset<X::rank>([&](Index at) { copy.entries.push_back(widen(x.data[at])); }, x.extents, x.strides);
      return copy;
    }
  }

  /// Writes the entries into a View of as many.
  template <class V> void write_to(const V& view) const {
    auto next = entries.begin();
    for_each_offset<V::rank>([&](Index at) { view.data[at] = narrow<typename V::Scalar>(*next++); }, view.extents,
                             view.strides);
  }

  static bool is_finite(Number z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }

  std::string number(std::size_t at) const {
    const std::string real = shortest_text(entries[at].real(), dtype), imag = shortest_text(entries[at].imag(), dtype);
    return is_complex(dtype) ? real + (imag[0] == '-' ? "" : "+") + imag + "i" : real;
  }

  /// The type and the first few entries.
  std::string summary() const {
    if (extents.empty()) return number(0);
    std::string text = type() + " {";
    for (std::size_t at = 0; at < entries.size() && at <= 12; ++at)
      text += (at == 0 ? "" : ", ") + (at < 12 ? number(at) : "...");
    return text + "}";
  }

  std::vector<Index> index_of(std::size_t entry) const {
    std::vector<Index> index = extents;
    auto rest = static_cast<Index>(entry);
    for (std::size_t axis = index.size(); axis-- > 0; rest /= extents[axis]) index[axis] = rest % extents[axis];
    return index;
  }

  /// Entry i along axis 0.
  Snapshot slice(std::size_t i) const {
    const auto size = static_cast<Index>(entries.size()) / extents[0];
    const auto first = entries.begin() + static_cast<Index>(i) * size;
    return {dtype, {extents.begin() + 1, extents.end()}, {first, first + size}};
  }

  /// As in `float64[2, 3]`.
  std::string type() const { return std::string(dtype_name(dtype)) + (extents.empty() ? "" : bracketed(extents)); }

  static std::string bracketed(const std::vector<Index>& numbers) {
    std::string text = "[";
    for (const Index n : numbers) text += (text.size() > 1 ? ", " : "") + text_of(n);
    return text + "]";
  }

  DType dtype = 0;
  std::vector<Index> extents;
  std::vector<Number> entries;  ///< row-major

 private:
  template <class T> static Number widen(T x) {
    if constexpr (is_complex_v<T>) {
      return {x.real(), x.imag()};
    } else {
      return static_cast<long double>(static_cast<Computed<T>>(x));
    }
  }

  template <class T> static T narrow(Number z) {
    if constexpr (is_complex_v<T>) {
      return {from_literal<RealOf<T>>(z.real()), from_literal<RealOf<T>>(z.imag())};
    } else {
      return from_literal<T>(z.real());
    }
  }
};

}  // namespace constgrad::detail
