// Copies that outlive the call which they were made in: every view of someone else's memory becomes an owner.
#pragma once
#include <algorithm>
#include <constgrad/trace/structs.hpp>
#include <span>
#include <utility>
#include <vector>

namespace constgrad::detail {

/// How a T is kept. `copy` returns a value that a traced function sees as it would see the T. A type that owns all it
/// holds, and so is its own copy, has no `copy`.
template <class T> struct Keeping {};

template <class T>
concept HoldsView = requires(const T& x) { Keeping<T>::copy(x); };

/// A copy that refers to nothing else, except through std::cref.
template <class T> constexpr auto kept_copy(T&& x) {
  if constexpr (HoldsView<std::remove_cvref_t<T>>) {
    return Keeping<std::remove_cvref_t<T>>::copy(x);
  } else {
    return std::forward<T>(x);
  }
}

/// A block, a map or an expression.
template <EigenDense M>
  requires(!std::is_base_of_v<Eigen::PlainObjectBase<M>, M>)
struct Keeping<M> {
  static auto copy(const M& m) {
    if constexpr (PlainValue<M>) {
      return typename Storage<M>::Plain(m);
    } else {
      return typename M::PlainObject(m);  // of Vars
    }
  }
};

template <class S>
concept CompressedMatrix = IsBranch<S> && requires(const S& s) { s.outerIndexPtr(); };

/// A Map, Ref, block or transpose of a sparse matrix.
template <CompressedMatrix S>
  requires(!std::is_base_of_v<typename S::PlainObject, S>)
struct Keeping<S> {
  static auto copy(const S& s) { return typename S::PlainObject(s); }
};

template <class T, Index... E> struct Keeping<TensorMap<T, E...>> {
  static auto copy(const TensorMap<T, E...>& map) {
    Tensor<std::remove_const_t<T>, E...> tensor;
    tensor.resize(map.extents());
    std::copy_n(map.data(), map.size(), tensor.data());
    return tensor;
  }
};

/// N matrices that stay one value with a fixed first extent. A std::array of them would be a structure.
template <class Entry, std::size_t N> struct FixedBatch : std::vector<Entry> {
  using std::vector<Entry>::vector;
};
template <class Entry, std::size_t N> struct Storage<FixedBatch<Entry, N>> : Storage<std::span<const Entry, N>> {};

template <class Entry, std::size_t N>
  requires PlainValue<std::span<Entry, N>>
struct Keeping<std::span<Entry, N>> {
  using Value = std::remove_const_t<Entry>;

  static constexpr auto copy(const std::span<Entry, N>& span) {
    if constexpr (N == std::dynamic_extent && std::is_same_v<Value, bool>) {
      return Eigen::ArrayX<Value>(Eigen::ArrayX<Value>::Map(span.data(), std::ssize(span)));
    } else if constexpr (N == std::dynamic_extent) {
      return std::vector<Value>(span.begin(), span.end());
    } else if constexpr (Scalar<Value>) {
      std::array<Value, N> entries{};
      std::copy(span.begin(), span.end(), entries.begin());
      return entries;
    } else {
      return FixedBatch<Value, N>(span.begin(), span.end());
    }
  }
};

template <class... C> constexpr bool any_holds_view(Types<C...> /*children*/) { return (HoldsView<C> || ...); }

/// The structure around its children's copies. A struct that cannot hold those becomes a Record.
template <IsBranch T>
  requires(!CompressedMatrix<T> && any_holds_view(typename Branch<T>::Children{}))
struct Keeping<T> {
  static constexpr auto copy(const T& tree) {
    return Branch<T>::unpack(tree, [](const auto&... child) {
      using Both = Rebuilt<T, decltype(kept_copy(child))...>;
      using Owner = std::conditional_t<std::is_same_v<typename Both::Plain, T>, typename Both::Traced,  //
                                       typename Both::Plain>;
      return Owner{kept_copy(child)...};
    });
  }
};

/// A member of a tuple or a pair. std::make_tuple turns a std::cref into a reference to const, so that one stays.
template <class M> struct KeptMember {
  using type = decltype(kept_copy(std::declval<M>()));
  static constexpr type copy(const std::remove_reference_t<M>& member) { return kept_copy(member); }
};
template <class M> struct KeptMember<const M&> {
  using type = const M&;
  static constexpr type copy(const M& member) { return member; }
};

template <class M>
concept ViewMember = !std::is_same_v<typename KeptMember<M>::type, std::remove_const_t<M>>;

template <class... M> struct Keeping<std::tuple<M...>> {
  static constexpr auto copy(const std::tuple<M...>& tuple)
    requires(ViewMember<M> || ...)
  {
    return std::apply(
        [](const auto&... member) {
          return std::tuple<typename KeptMember<M>::type...>(KeptMember<M>::copy(member)...);
        },
        tuple);
  }
};

template <class A, class B> struct Keeping<std::pair<A, B>> {
  static constexpr auto copy(const std::pair<A, B>& pair)
    requires(ViewMember<A> || ViewMember<B>)
  {
    using Owner = std::pair<typename KeptMember<A>::type, typename KeptMember<B>::type>;
    return Owner(KeptMember<A>::copy(pair.first), KeptMember<B>::copy(pair.second));
  }
};

}  // namespace constgrad::detail
