// The members of an aggregate, by structured bindings. Boost.PFR does the same, but is newer than the oldest Boost that
// we take, and cannot read a member that is a C array.
#pragma once
#include <boost/preprocessor/repetition/enum.hpp>
#include <boost/preprocessor/repetition/enum_params.hpp>
#include <boost/preprocessor/repetition/repeat_from_to.hpp>
#include <constgrad/core/config.hpp>
#include <type_traits>

namespace constgrad::detail {

inline constexpr int most_members = 32;

/// Whether the aggregate S takes N members. Each pair of braces sets one, whatever it is.
template <class S, int N> inline constexpr bool has_members = false;

/// `unpack(x, f)` calls f with the members of an aggregate that has N of them.
template <int N> struct MembersOf;

#define CONSTGRAD_BRACES(z, n, data) \
  {                                  \
  }
#define CONSTGRAD_AGGREGATE(z, n, data)                                                                \
  template <class S>                                                                                   \
  inline constexpr bool has_members<S, n> = requires { S{BOOST_PP_ENUM_##z(n, CONSTGRAD_BRACES, )}; }; \
  template <> struct MembersOf<n> {                                                                    \
    template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& x, const F& f) {      \
      auto& [BOOST_PP_ENUM_PARAMS_Z(z, n, m)] = x;                                                     \
      return f(BOOST_PP_ENUM_PARAMS_Z(z, n, m));                                                       \
    }                                                                                                  \
  };
BOOST_PP_REPEAT_FROM_TO(1, 34, CONSTGRAD_AGGREGATE, )  // up to one more than `most_members`
#undef CONSTGRAD_AGGREGATE
#undef CONSTGRAD_BRACES

/// It counts down, as with too few braces the default of a later member may be an error.
template <class S, int Most = most_members + 1> constexpr int count_members() {
  if constexpr (Most == 0 || has_members<S, Most>) {
    return Most;
  } else {
    return count_members<S, Most - 1>();
  }
}

template <class S> struct AnyBaseOf {
  template <class Base>
    requires(std::is_base_of_v<Base, S> && !std::is_same_v<Base, S>)
  operator Base() const;
};

/// An aggregate whose members can be read.
template <class S>
concept Aggregate = std::is_aggregate_v<S> && !std::is_union_v<S> && !requires { S{AnyBaseOf<S>{}}; } &&
                    count_members<S>() > 0 && count_members<S>() <= most_members;

}  // namespace constgrad::detail
