// Run-time errors. Their texts are built only when a check fails.
#pragma once
#include <array>
#include <constgrad/core/config.hpp>
#include <constgrad/core/extents.hpp>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <string_view>

namespace constgrad {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Shapes that do not fit.
class ShapeError : public Error {
 public:
  using Error::Error;
};

/// An index or a slice outside its axis.
class IndexError : public Error {
 public:
  using Error::Error;
};

/// A misuse of a tape, or of a Var.
class TapeError : public Error {
 public:
  using Error::Error;
};

/// A NaN or an infinity in a result of a function under `check_numerics`.
class NumericError : public Error {
 public:
  using Error::Error;
};

/// Receives an error's text when exceptions are off. The program aborts if it returns.
using ErrorHandler = void (*)(const char* text);

namespace detail {

inline ErrorHandler error_handler = [](const char* text) { std::fprintf(stderr, "%s\n", text); };

template <class E> [[noreturn]] CONSTGRAD_COLD void raise(std::string_view op, const std::string& what) {
  const std::string text = "constgrad: " + std::string(op) + ": " + what;
#ifdef __cpp_exceptions
  throw E(text);
#else
  if (error_handler != nullptr) error_handler(text.c_str());
  std::abort();
#endif
}

/// The extents of one value, for a message.
struct ExtentSpan {
  template <std::size_t Rank>
  constexpr ExtentSpan(const std::array<Index, Rank>& extents) : data(extents.data()), rank(Rank) {}
  const Index* data;
  std::size_t rank;
};

CONSTGRAD_COLD inline std::string text_of(Index number) { return std::to_string(number); }

CONSTGRAD_COLD inline std::string text_of(ExtentSpan shape) {
  std::string text = "(";
  for (std::size_t axis = 0; axis < shape.rank; ++axis) {
    if (axis > 0) text += ", ";
    text += text_of(shape.data[axis]);
  }
  return text + ")";
}

[[noreturn]] CONSTGRAD_COLD inline void raise_misfit(std::string_view op, ExtentSpan a, ExtentSpan b, Index left,
                                                     std::string_view relation, Index right) {
  raise<ShapeError>(op, "shapes " + text_of(a) + " and " + text_of(b) + " do not fit: " + text_of(left) +
                            std::string(relation) + text_of(right));
}

[[noreturn]] CONSTGRAD_COLD inline void raise_bad_extent(std::string_view op, Index extent) {
  raise<ShapeError>(op, "the extent " + text_of(extent) + " is negative");
}

[[noreturn]] CONSTGRAD_COLD inline void raise_too_large(std::string_view op) {
  raise<ShapeError>(op, "the number of entries overflows");
}

[[noreturn]] CONSTGRAD_COLD inline void raise_out_of_range(std::string_view op, Index start, Index size, Index extent) {
  const std::string part =
      size == 1 ? "index " + text_of(start) : "a slice of " + text_of(size) + " from index " + text_of(start);
  raise<IndexError>(op, part + " is out of range for an extent of " + text_of(extent));
}

/// The product of `extents`, if that many entries of `entry_bytes` each can be addressed.
template <std::size_t Rank>
constexpr Index checked_size(std::string_view op, const std::array<Index, Rank>& extents, std::size_t entry_bytes) {
  Index size = 1;
  auto bytes = static_cast<Index>(entry_bytes);
  for (const Index extent : extents) {
    if (extent < 0) raise_bad_extent(op, extent);
    if (__builtin_mul_overflow(bytes, extent > 0 ? extent : 1, &bytes)) raise_too_large(op);
    size *= extent;
  }
  return size;
}

}  // namespace detail

/// Returns the previous handler. Set it before threads start.
inline ErrorHandler set_error_handler(ErrorHandler handler) {
  const ErrorHandler previous = detail::error_handler;
  detail::error_handler = handler;
  return previous;
}

}  // namespace constgrad
