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

// A CUDA kernel has no heap and builds no text. It prints the kind of error, and stops.
#ifdef __CUDA_ARCH__
[[noreturn]] __device__ inline void stop_kernel(const char* cause) {
  printf("constgrad: %s in a kernel\n", cause);
  for (;;) __trap();
}
#define CONSTGRAD_RAISE(E, ...) ::constgrad::detail::stop_kernel(#E)
#define CONSTGRAD_ON_HOST(...) ::constgrad::detail::stop_kernel("work that only the host can do")
#else
#define CONSTGRAD_RAISE(E, ...) ::constgrad::detail::raise<E>(__VA_ARGS__)
#define CONSTGRAD_ON_HOST(...) __VA_ARGS__
#endif

/// A std::string_view that a literal converts to without strlen. nvcc would silently drop the code around that call.
struct Text : std::string_view {
  template <std::size_t N>
  CONSTGRAD_DEVICE constexpr Text(const char (&literal)[N]) : std::string_view(literal, N - 1) {}
  CONSTGRAD_DEVICE constexpr Text(std::string_view text) : std::string_view(text) {}
};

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

[[noreturn]] CONSTGRAD_COLD CONSTGRAD_DEVICE inline void raise_misfit(Text op, ExtentSpan a, ExtentSpan b, Index left,
                                                                      Text relation, Index right) {
  CONSTGRAD_RAISE(ShapeError, op,
                  "shapes " + text_of(a) + " and " + text_of(b) + " do not fit: " + text_of(left) +
                      std::string(relation) + text_of(right));
}

[[noreturn]] CONSTGRAD_COLD CONSTGRAD_DEVICE inline void raise_out_of_range(Text op, Index start, Index size,
                                                                            Index extent) {
  CONSTGRAD_RAISE(
      IndexError, op,
      (size == 1 ? "index " + text_of(start) : "a slice of " + text_of(size) + " from index " + text_of(start)) +
          " is out of range for an extent of " + text_of(extent));
}

}  // namespace detail

/// Returns the previous handler. Set it before threads start.
inline ErrorHandler set_error_handler(ErrorHandler handler) {
  const ErrorHandler previous = detail::error_handler;
  detail::error_handler = handler;
  return previous;
}

}  // namespace constgrad
