// Text as a template argument.
#pragma once
#include <cstddef>
#include <string_view>

namespace constgrad::detail {

template <std::size_t N> struct Name {
  constexpr Name(const char (&letters)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = letters[i];
  }
  constexpr std::string_view view() const { return {text, N - 1}; }
  char text[N]{};
};

}  // namespace constgrad::detail
