// Structs as branches of a tree: those that are adapted to Boost.Hana, and aggregates that are templates.
#pragma once
#include <boost/hana/accessors.hpp>
#include <boost/hana/concept/struct.hpp>
#include <boost/hana/first.hpp>
#include <boost/hana/fwd/string.hpp>
#include <boost/hana/second.hpp>
#include <boost/hana/unpack.hpp>
#include <constgrad/core/aggregate.hpp>
#include <constgrad/core/name.hpp>
#include <constgrad/trace/rebinding.hpp>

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

struct TypesOf {
  template <class... C> constexpr Types<C...> operator()(const C&... /*children*/) const { return {}; }
};

template <class S> struct HanaParts {
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& x, const F& f) {
    return boost::hana::unpack(boost::hana::accessors<S>(),
                               [&](const auto&... member) { return f(boost::hana::second(member)(x)...); });
  }
  struct NamesOf {
    constexpr auto operator()(const auto&... member) const {
      return Types<decltype(member_named(boost::hana::first(member)))...>{};
    }
  };
  using Children = decltype(unpack(std::declval<S&>(), TypesOf{}));
  using Names = decltype(boost::hana::unpack(boost::hana::accessors<S>(), NamesOf{}));
};

template <class X> inline constexpr int entries_in = std::extent_v<X>;
template <class T, std::size_t N> inline constexpr int entries_in<std::array<T, N>> = N;

/// The children are the members, with the entries of each C array or std::array in its place. In a struct of handles
/// those are separate handles.
template <class S> struct AggregateParts {
  template <class X, class F> CONSTGRAD_INLINE static constexpr auto unpack(X& x, const F& f) {
    return MembersOf<count_members<S>()>::unpack(
        x, [&](auto&... member) { return std::apply(f, std::tuple_cat(spread(member)...)); });
  }
  template <class X> CONSTGRAD_INLINE static constexpr auto spread(X& member) {
    if constexpr (entries_in<std::remove_const_t<X>> > 0) {
      return [&]<int... K>(Ints<K...>) {
        return std::tuple_cat(spread(member[K])...);
      }(Count<entries_in<std::remove_const_t<X>>>{});
    } else {
      return std::tie(member);
    }
  }
  using Children = decltype(unpack(std::declval<S&>(), TypesOf{}));
};

// The namespace is the remedy for the compiler's own error, if a member of this is named.
namespace read_it_with_cg_member {
/// The handles of a struct that cannot hold them.
template <class S, class... H> struct Record {
  constexpr Record(const H&... given) : members(given...) {}
  std::tuple<H...> members;
};
}  // namespace read_it_with_cg_member
using read_it_with_cg_member::Record;

template <class S> struct StructBranch {
  template <class... C> static auto like() {
    using Fitting = Rebound<S, C...>;
    if constexpr (!std::is_void_v<Fitting>) {
      return std::type_identity<std::pair<Fitting*, Fitting*>>{};
    } else if constexpr (all_plain(Leaves<S>{})) {
      return std::type_identity<std::pair<Record<S, C...>*, S*>>{};
    } else {
      using Bare = std::tuple<C...>;
      return std::type_identity<std::pair<std::conditional_t<HanaStruct<S>, Record<S, C...>, Bare>*, Bare*>>{};
    }
  }
  template <class... C> using With = std::remove_pointer_t<typename decltype(like<C...>())::type::first_type>;
  template <class... C> using Plain = std::remove_pointer_t<typename decltype(like<C...>())::type::second_type>;
};

template <HanaStruct S> struct Branch<S> : HanaParts<S>, StructBranch<S> {};

template <class S>
concept AggregateOfValues = std::is_aggregate_v<S> && !Value<S> && !HanaStruct<S> && Aggregate<S> &&
                            all_values(typename ChildLeaves<typename AggregateParts<S>::Children>::type{});

template <template <class...> class S, class... P>
  requires AggregateOfValues<S<P...>>
struct Branch<S<P...>> : AggregateParts<S<P...>>, StructBranch<S<P...>> {};

template <class S> struct RecordNames {};
template <HanaStruct S> struct RecordNames<S> {
  using Names = typename HanaParts<S>::Names;
};

template <class S, class... H> struct Branch<Record<S, H...>> : StructBranch<S>, RecordNames<S> {
  using Children = Types<H...>;
  template <class X, class F> static constexpr auto unpack(X& x, const F& f) { return TupleLike::unpack(x.members, f); }
};

/// Whether the tree T has a struct whose members a traced function could not read, or a class that is no value.
template <class T> inline constexpr bool has_opaque_struct = std::is_class_v<T> && !Value<T>;
template <class... C> constexpr bool any_opaque_struct(Types<C...> /*trees*/) { return (has_opaque_struct<C> || ...); }
template <IsBranch T> inline constexpr bool has_opaque_struct<T> = any_opaque_struct(typename Branch<T>::Children{});
template <class S, class... H>
inline constexpr bool has_opaque_struct<Record<S, H...>> = !HanaStruct<S> || any_opaque_struct(Types<H...>{});

template <int Position> struct ArgumentAt {};

/// The refusal of the first of these arguments that has one.
template <class... A> auto opaque_argument() {
  constexpr int at = first_true({has_opaque_struct<A>...});
  return OpaqueStruct<ArgumentAt<at>, Nth<at, A...>>{};
}
template <class... A> using OpaqueArgument = decltype(opaque_argument<A...>());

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
