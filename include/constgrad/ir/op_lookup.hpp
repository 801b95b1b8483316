// From an op's type to its address, and back. This is the library's only stateful metaprogramming.
#pragma once
#include <constgrad/ir/op_info.hpp>

namespace constgrad::detail {

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wnon-template-friend"
#endif
template <const OpInfo*> struct OpSlot {
  friend constexpr auto call_in(OpSlot);
};
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC diagnostic pop
#endif

/// Taking an address through this class defines the function that gives the type back.
template <class C> struct Enrolled {
  friend constexpr auto call_in(OpSlot<&info_key<C>> /*slot*/) { return C{}; }
  static constexpr const OpInfo* info = &info_key<C>;
};

template <class C> inline constexpr const OpInfo* info_of = Enrolled<C>::info;
template <class O, Index... A> inline constexpr const OpInfo* op_info = info_of<Call<O, A...>>;

template <const OpInfo* Info> struct CallLookup {
  using type = decltype(call_in(OpSlot<Info>{}));
};
template <const OpInfo* Info> using CallAt = typename CallLookup<Info>::type;

}  // namespace constgrad::detail
