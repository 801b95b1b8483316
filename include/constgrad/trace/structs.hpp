// Structs that are adapted to Boost.Hana, as branches of a tree.
#pragma once
#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/fwd/string.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <constgrad/core/name.hpp>
#include <constgrad/trace/leaves.hpp>

namespace constgrad {
namespace detail {

template <class S>
concept HanaStruct = std::is_class_v<S> && !Handle<S> && !PlainValue<S> && boost::hana::Struct<S>::value;

template <Name Text> struct Member {
  static constexpr std::string_view name = Text.view();
};

template <char... C> constexpr auto member_named(boost::hana::string<C...> /*name*/) {
  constexpr char letters[] = {C..., '\0'};
  return Member<Name(letters)>{};
}

template <class S> struct StructParts {
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& x, const F& f) {
    return boost::hana::unpack(boost::hana::accessors<S>(),
                               [&](const auto&... member) { return f(boost::hana::second(member)(x)...); });
  }
  struct TypesOf {
    template <class... C> constexpr Types<C...> operator()(const C&... /*children*/) const { return {}; }
  };
  struct NamesOf {
    constexpr auto operator()(const auto&... member) const {
      return Types<decltype(member_named(boost::hana::first(member)))...>{};
    }
  };
  using Children = decltype(unpack(std::declval<S&>(), TypesOf{}));
  using Names = decltype(boost::hana::unpack(boost::hana::accessors<S>(), NamesOf{}));
};

namespace apart {
/// The handles of a struct that is not a template over its members' types.
template <class S, class... H> struct Record {
  constexpr Record(const H&... given) : members(given...) {}
  std::tuple<H...> members;
};
}  // namespace apart
using apart::Record;

template <class S, class Children> struct StructBranch {
  template <class... C> using With = Record<S, C...>;
  template <class... C> using Plain = S;
};
template <template <class...> class S, class... M> struct StructBranch<S<M...>, Types<M...>> {
  template <class... C> using With = S<C...>;
};

template <HanaStruct S> struct Branch<S> : StructParts<S>, StructBranch<S, typename StructParts<S>::Children> {};

template <class S, class... H> struct Branch<Record<S, H...>> : StructBranch<S, void> {
  using Children = Types<H...>;
  using Names = typename StructParts<S>::Names;
  template <class X, class F> static constexpr auto unpack(X& x, const F& f) { return TupleLike::unpack(x.members, f); }
};

template <Name Text, class... M> constexpr int member_position(Types<M...> /*names*/) {
  return first_true({M::name == Text.view()...});
}

template <class S>
concept HasNames = requires { typename Branch<S>::Names; };

}  // namespace detail

/// The member of this name, of a Hana struct or of what stands for one in a traced function.
template <detail::Name Text, detail::HasNames S> constexpr auto member(const S& record) {
  constexpr int at = detail::member_position<Text>(typename detail::Branch<S>::Names{});
  if constexpr (at < 0) {
    return detail::refuse<detail::NoSuchMember<detail::Member<Text>, S>>();
  } else {
    return detail::Branch<S>::unpack(record, [](const auto&... members) { return std::get<at>(std::tie(members...)); });
  }
}

}  // namespace constgrad
