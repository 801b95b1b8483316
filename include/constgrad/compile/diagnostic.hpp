// Diagnostics. A *refusal* is a static_assert with our text, from core/refusals.hpp. A *diagnostic* is the type of a
// refusal that has not been raised, or void if all is well. So a concept can ask for one without an error.
#pragma once
#include <type_traits>

namespace constgrad::detail {

/// The diagnostic of something that has been refused already.
struct AlreadyRefused {
  static constexpr void say() {}
};

/// How a function returns a diagnostic. Such functions are called `diagnose`.
template <class Diagnostic = void> using Diagnosed = std::type_identity<Diagnostic>;

/// The first diagnostic that is not void.
template <class... Diagnostic> struct FirstOf : Diagnosed<> {};
template <class First, class... Rest>
struct FirstOf<First, Rest...> : std::conditional_t<std::is_void_v<First>, FirstOf<Rest...>, Diagnosed<First>> {};

}  // namespace constgrad::detail
