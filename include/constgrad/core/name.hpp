// Text as a template argument.
#pragma once
#include <cstddef>
#include <string_view>

namespace constgrad::detail {

template <std::size_t N> struct Name {
  constexpr Name(const char (&letters)[N]) {
    for (std::size_t i = 0; i < N; ++i) text[i] = letters[i];
  }
  constexpr explicit Name(std::string_view letters) {
    for (std::size_t i = 0; i + 1 < N; ++i) text[i] = letters[i];
  }
  constexpr std::string_view view() const { return {text, N - 1}; }
  char text[N]{};
};

template <Name Text> struct Named {};

/// How a refusal shows a rule: by the name that users know, not by its internal type.
template <class Rule> using NameOf = Named<Name<Rule::name.size() + 1>(Rule::name)>;

}  // namespace constgrad::detail
