// The user's containers, whatever their entries are: numbers, duals or Vars. core/storage.hpp knows only numbers.
#pragma once
#include <constgrad/core/storage.hpp>

namespace constgrad::detail {

template <int Rank> using ExtentArray = std::array<Index, static_cast<std::size_t>(Rank)>;

/// A specialisation has these members. This one is for a lone entry.
///
///   Entry, With<E>    the type of an entry, and the container that owns entries of the type E in the same shape
///   rank              of the handle that stands for it
///   extents(x)
///   resize(x, e)      of an owner. It is only given extents that fit its type
///   at(x, k)          the entry at this place in row-major order
template <class X> struct Container {
  using Entry = X;
  template <class E> using With = E;
  static constexpr int rank = 0;

  CONSTGRAD_HOST_INLINE static ExtentArray<0> extents(const X& /*x*/) { return {}; }
  CONSTGRAD_HOST_INLINE static void resize(X& /*x*/, const ExtentArray<0>& /*extents*/) {}
  CONSTGRAD_HOST_INLINE static auto& at(auto& x, Index /*k*/) { return x; }
};

template <EigenDense M> struct Container<M> {
  using Entry = std::remove_const_t<typename M::Scalar>;
  static constexpr int rank = M::ColsAtCompileTime == 1 ? 1 : 2;

  template <template <class, int, int, int, int, int> class Object, class E, class Owner = typename M::PlainObject>
  using Like = Object<E, Owner::RowsAtCompileTime, Owner::ColsAtCompileTime, Owner::Options,
                      Owner::MaxRowsAtCompileTime, Owner::MaxColsAtCompileTime>;
  template <class E>
  using With = std::conditional_t<std::is_same_v<decltype(eigen_kind(std::declval<const M&>())), Eigen::MatrixXpr>,
                                  Like<Eigen::Matrix, E>, Like<Eigen::Array, E>>;

  CONSTGRAD_HOST_INLINE static ExtentArray<rank> extents(const M& x) {
    if constexpr (rank == 1) {
      return {x.rows()};
    } else {
      return {x.rows(), x.cols()};
    }
  }
  CONSTGRAD_HOST_INLINE static void resize(M& x, const ExtentArray<rank>& extents) {
    x.resize(extents[0], rank == 1 ? 1 : extents.back());
  }
  CONSTGRAD_HOST_INLINE static decltype(auto) at(auto& x, Index k) { return x(k / x.cols(), k % x.cols()); }
};

template <class T, Index... E> struct Container<Tensor<T, E...>> {
  using Entry = T;
  template <class Other> using With = Tensor<Other, E...>;
  static constexpr int rank = sizeof...(E);

  CONSTGRAD_HOST_INLINE static ExtentArray<rank> extents(const auto& x) { return x.extents(); }
  CONSTGRAD_HOST_INLINE static void resize(auto& x, const ExtentArray<rank>& extents) { x.resize(extents); }
  CONSTGRAD_HOST_INLINE static auto& at(auto& x, Index k) { return x.data()[k]; }
};
template <Kind K, class T, Index... E> struct Container<MatrixStack<K, T, E...>> : Container<Tensor<T, E...>> {};
template <class T, Index... E>
struct Container<TensorMap<T, E...>> : Container<Tensor<std::remove_const_t<T>, E...>> {};

/// A sequence of entries, or of Eigen objects of fixed size.
template <class Item> struct SequenceContainer {
  using Inner = Container<Item>;
  using Entry = typename Inner::Entry;
  static constexpr int rank = 1 + Inner::rank;

  CONSTGRAD_HOST_INLINE static ExtentArray<rank> extents(const auto& x) {
    if constexpr (rank == 1) {
      return {std::ssize(x)};
    } else if constexpr (rank == 2) {
      return {std::ssize(x), Item::RowsAtCompileTime};
    } else {
      return {std::ssize(x), Item::RowsAtCompileTime, Item::ColsAtCompileTime};
    }
  }
  CONSTGRAD_HOST_INLINE static decltype(auto) at(auto& x, Index k) {
    if constexpr (rank == 1) {
      return x[static_cast<std::size_t>(k)];
    } else {
      return Inner::at(x[static_cast<std::size_t>(k / Item::SizeAtCompileTime)], k % Item::SizeAtCompileTime);
    }
  }
};

template <class Item, class Allocator> struct Container<std::vector<Item, Allocator>> : SequenceContainer<Item> {
  template <class E> using With = std::vector<typename Container<Item>::template With<E>>;
  static void resize(auto& x, const auto& extents) { x.resize(static_cast<std::size_t>(extents[0])); }
};

template <class Item, std::size_t N> struct Container<std::array<Item, N>> : SequenceContainer<Item> {
  template <class E> using With = std::array<typename Container<Item>::template With<E>, N>;
  CONSTGRAD_HOST_INLINE static void resize(auto& /*x*/, const auto& /*extents*/) {}
};

template <class X> using EntryIn = typename Container<X>::Entry;
template <class X, class E> using WithEntries = typename Container<X>::template With<E>;

template <std::size_t Rank> CONSTGRAD_HOST_INLINE constexpr Index product_of(const std::array<Index, Rank>& extents) {
  Index product = 1;
  for (const Index n : extents) product *= n;
  return product;
}

/// An Eigen expression, evaluated. Anything else as it is.
template <class X> CONSTGRAD_HOST_INLINE decltype(auto) evaluated(const X& x) {
  if constexpr (EigenDense<X>) {
    return x.eval();
  } else {
    return x;
  }
}

/// The container like `x`, with `f(entry)` for each entry.
template <class X, class F> auto map_entries(const X& x, const F& f) {
  const auto& source = detail::evaluated(x);
  using From = Container<std::remove_cvref_t<decltype(source)>>;
  using Result = WithEntries<X, std::invoke_result_t<F, EntryIn<X>>>;
  const auto extents = From::extents(source);
  Result result;
  Container<Result>::resize(result, extents);
  for (Index k = 0; k < product_of(extents); ++k) Container<Result>::at(result, k) = f(From::at(source, k));
  return result;
}

}  // namespace constgrad::detail
