// A call on the user's own tape, of a function that holds data and returns many entries. It runs once, on scalar Vars.
// A stored Jacobian would take a run for each entry.
#pragma once
#include <constgrad/tape/eigen.hpp>
#include <constgrad/untraced/one_thread.hpp>
#include <constgrad/untraced/user_call.hpp>
#include <vector>

namespace constgrad::detail::untraced {

/// A value as its entries, in row-major order.
template <class E, int Rank> struct Entries {
  ExtentArray<Rank> extents;
  std::vector<E> entries;
};

/// K is a UserCall. It gets the leaves of its arguments, and then its Closure.
template <class K> struct OnVars {
  using Kernel = K;

  template <class Results, int Depth, class... X> static Results call(const X&... x) {
    const auto results = on_scalars<Wrapped<typename K::Plain, Depth>>(x...);
    return [&]<int... R>(Ints<R...>) {
      return Results{whole<std::tuple_element_t<R, Results>>(std::get<R>(results))...};
    }(Count<K::Outputs::size>{});
  }

  /// The Entries of each result, from a run on the scalar S. An argument may be given as its Entries.
  template <class S, class... X> static auto on_scalars(const X&... x) {
    const std::tuple given{entries_of(x)...};
    const auto extents = [&]<int I>(Position<I>) { return std::get<I>(given).extents; };
    const auto get = [&]<int I>(Position<I>, Index k) {
      return EntryOf<InputOf<K, I>, S>(std::get<I>(given).entries[static_cast<std::size_t>(k)]);
    };

    auto results = []<class... P>(Types<P...>) {
      return std::tuple<Entries<EntryOf<P, S>, P::rank>...>{};
    }(typename K::Outputs{});
    const auto announce = [&]<int R>(Position<R>, const auto& found) {
      std::get<R>(results).extents = found;
      std::get<R>(results).entries.resize(static_cast<std::size_t>(product_of(found)));
    };
    const auto set = [&]<int R>(Position<R>, Index k, const auto& y) {
      std::get<R>(results).entries[static_cast<std::size_t>(k)] = y;
    };

    [[maybe_unused]] const OneThread serial;
    K::template run<S>(Reader{extents, get}, Writer{announce, set});
    return results;
  }

 private:
  template <class P, class S> using EntryOf = std::conditional_t<P::varies, S, typename P::Element>;

  template <class E, int Rank> static Entries<E, Rank> entries_of(const Entries<E, Rank>& x) { return x; }
  template <class X> static auto entries_of(const X& x) {
    if constexpr (is_closure<X>) {
      return Entries<Index, 0>{{}, {reinterpret_cast<Index>(std::addressof(x.function))}};
    } else if constexpr (is_var<X>) {
      return Entries<ScalarOf<X>, BaseShape<X>::rank>{extents_of(x), scalars_of(x)};
    } else {
      const auto copy = owning_copy(x);
      return Entries<BaseElement<X>, BaseShape<X>::rank>{extents_of(copy), scalars_of(copy)};
    }
  }

  /// A result that carries no derivative is plain.
  template <class Y> static Y whole(const auto& result) {
    auto y = from_scalars<BaseOf<Y>>(result.extents, result.entries);
    if constexpr (is_var<Y>) {
      return y;
    } else {
      return detail::base(y);
    }
  }
};

}  // namespace constgrad::detail::untraced
