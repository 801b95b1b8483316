// What the library needs to know of each type that holds a value.
#pragma once
#include <Eigen/Core>
#include <array>
#include <constgrad/core/dtype.hpp>
#include <constgrad/core/resize.hpp>
#include <constgrad/core/tensor.hpp>
#include <constgrad/core/view.hpp>
#include <span>
#include <vector>

namespace constgrad::detail {

/// A specialisation has:
///   Element, ShapeType   the dtype and StaticShape of the handle that stands for an X
///   Plain            the owning type in which X's gradient comes back
///   view(x)          x's memory, unless x is an expression
///   resize(x, e)     if x owns its memory. It is only given extents that fit ShapeType
///   is_proxy         if X is a small object that refers to the value
template <class X> struct Storage {};

template <class X>
concept PlainValue = requires { typename Storage<X>::Element; };

template <class D> Eigen::MatrixXpr eigen_kind(const Eigen::MatrixBase<D>&);
template <class D> Eigen::ArrayXpr eigen_kind(const Eigen::ArrayBase<D>&);

template <class X>
concept EigenDense = requires(const X& x) { detail::eigen_kind(x); };

template <class X> using Pointee = std::remove_pointer_t<decltype(std::declval<X&>().data())>;

/// The Eigen object with these extents, or with run-time ones if it would pass Eigen's stack limit.
template <class T, Kind K, Index Rows, Index Cols = 1, bool ByRows = false> struct EigenObject {
  static constexpr bool small = fits_stack(sizeof(T), Rows, Cols);
  static constexpr int rows = small || Rows == 1 ? eigen_extent(Rows) : Eigen::Dynamic;
  static constexpr int cols = small || Cols == 1 ? eigen_extent(Cols) : Eigen::Dynamic;
  static constexpr int order = cols != 1 && (rows == 1 || ByRows) ? Eigen::RowMajor : Eigen::ColMajor;
  using type =
      std::conditional_t<K == Kind::array, Eigen::Array<T, rows, cols, order>, Eigen::Matrix<T, rows, cols, order>>;
};

template <Scalar T> struct Storage<T> {
  using Element = T;
  using ShapeType = ScalarShape;
  using Plain = T;
  template <class X> CONSTGRAD_INLINE static constexpr auto view(X& x) { return View<X, Layout{-1, true}>{&x, {}, {}}; }
};

template <EigenDense M>
  requires Scalar<std::remove_const_t<typename M::Scalar>>
struct Storage<M> {
  using Element = std::remove_const_t<typename M::Scalar>;
  static constexpr Index rows = M::RowsAtCompileTime, cols = M::ColsAtCompileTime;
  static constexpr Kind kind =
      std::is_same_v<decltype(eigen_kind(std::declval<const M&>())), Eigen::MatrixXpr> ? Kind::matrix : Kind::array;
  static constexpr bool by_rows = M::IsRowMajor;
  static constexpr bool owning = std::is_base_of_v<Eigen::PlainObjectBase<M>, M>;
  using ShapeType = std::conditional_t<cols == 1, StaticShape<kind, rows>, StaticShape<kind, rows, cols>>;
  using Plain = std::conditional_t<owning, M, typename EigenObject<Element, kind, rows, cols, by_rows>::type>;

  // In Eigen 3.4 an indexed view claims direct access, but has no `data`.
  template <class X>
    requires((M::Flags & Eigen::DirectAccessBit) != 0 && requires(X& x) { x.data(); })
  CONSTGRAD_INLINE static auto view(X& x) {
    constexpr bool unit = M::InnerStrideAtCompileTime == 1;
    if constexpr (cols == 1) {
      return View<Pointee<X>, Layout{unit ? 0 : -1, unit}, rows>{x.data(), {x.rows()}, {x.innerStride()}};
    } else {
      constexpr int inner = by_rows ? 1 : 0;
      constexpr bool dense = unit && (owning || rows == 1 || has_no_gaps(static_cast<const M*>(nullptr)));
      return View<Pointee<X>, Layout{unit ? inner : -1, dense}, rows, cols>{
          x.data(), {x.rows(), x.cols()}, {x.rowStride(), x.colStride()}};
    }
  }

  static void resize(M& x, const std::array<Index, ShapeType::rank>& extents)
    requires owning
  {
    resize_safely(x, extents[0], cols == 1 ? 1 : extents.back());
  }

 private:
  template <class P, int Options> static constexpr bool has_no_gaps(const Eigen::Map<P, Options>* /*map*/) {
    return true;
  }
  static constexpr bool has_no_gaps(const void* /*other*/) { return false; }
};

template <class T, Index... E> struct TensorStorage {
  using Element = T;
  using ShapeType = StaticShape<sizeof...(E) == 0 ? Kind::scalar : Kind::tensor, E...>;
  using Plain = Tensor<T, E...>;
  template <class X> CONSTGRAD_INLINE static constexpr auto view(X& x) {
    return View<Pointee<X>, row_major(sizeof...(E)), (E < 0 ? dyn : E)...>::dense(x.data(), x.extents());
  }
};

template <class T, Index... E> struct Storage<TensorMap<T, E...>> : TensorStorage<std::remove_const_t<T>, E...> {};

template <Scalar T, Index... E> struct Storage<Tensor<T, E...>> : TensorStorage<T, E...> {
  static void resize(Tensor<T, E...>& x, const std::array<Index, sizeof...(E)>& extents) {
    if (x.extents() != extents) x.resize(extents);
  }
};

template <Kind K, Scalar T, Index... E> struct Storage<MatrixStack<K, T, E...>> : Storage<Tensor<T, E...>> {
  using Plain = MatrixStack<K, T, E...>;
  static constexpr Kind entry_kind = K;
};

/// A fixed-size Eigen object with no padding, so that a run of them is one dense block.
template <class M>
concept BatchEntry = EigenDense<M> && Storage<M>::owning && Storage<M>::ShapeType::fixed &&
                     sizeof(M) == sizeof(typename M::Scalar) * static_cast<std::size_t>(M::SizeAtCompileTime);

/// N contiguous entries.
template <class Entry, Index N> struct Run {};

template <Scalar T, Index N> struct Run<T, N> {
  using Element = T;
  using ShapeType = StaticShape<Kind::array, N>;
  template <class X> CONSTGRAD_INLINE static constexpr auto view(X& x) {
    return View<Pointee<X>, row_major(1), N>::dense(x.data(), {static_cast<Index>(x.size())});
  }
};

template <BatchEntry M, Index N> struct Run<M, N> {
  using Element = typename M::Scalar;
  static constexpr Index rows = M::RowsAtCompileTime, cols = M::ColsAtCompileTime;
  using ShapeType =
      std::conditional_t<cols == 1, StaticShape<Storage<M>::kind, N, rows>, StaticShape<Kind::tensor, N, rows, cols>>;
  static constexpr Kind entry_kind = Storage<M>::kind;
  static constexpr bool by_rows = M::IsRowMajor;

  template <class X> CONSTGRAD_INLINE static auto view(X& x) {
    using T = std::conditional_t<std::is_const_v<Pointee<X>>, const Element, Element>;
    T* const first = x.empty() ? nullptr : x.data()->data();
    const auto count = static_cast<Index>(x.size());
    if constexpr (cols == 1) {
      return View<T, row_major(2), N, rows>::dense(first, {count, rows});
    } else {
      return View<T, Layout{M::IsRowMajor ? 2 : 1, true}, N, rows, cols>::dense(first, {count, rows, cols});
    }
  }
};

template <Scalar T, std::size_t N> struct Storage<std::array<T, N>> : Run<T, static_cast<Index>(N)> {
  using Plain = std::array<T, N>;
};

/// It has no array of bool to view, so it is copied.
template <class Allocator> struct Storage<std::vector<bool, Allocator>> {
  using Element = bool;
  using ShapeType = StaticShape<Kind::array, dyn>;
  using Plain = Eigen::ArrayX<bool>;
};

template <class Entry, class Allocator>
  requires(!std::is_same_v<Entry, bool>)
struct Storage<std::vector<Entry, Allocator>> : Run<Entry, dyn> {
  using Plain = std::vector<Entry, Allocator>;
  template <std::size_t Rank> static void resize(Plain& x, const std::array<Index, Rank>& extents) {
    x.resize(static_cast<std::size_t>(extents[0]));
  }
};

template <class Entry, std::size_t N>
struct Storage<std::span<Entry, N>>
    : Run<std::remove_const_t<Entry>, N == std::dynamic_extent ? dyn : static_cast<Index>(N)> {
  using Value = std::remove_const_t<Entry>;
  using Plain = std::conditional_t<N != std::dynamic_extent && Scalar<Value>,
                                   std::array<Value, N == std::dynamic_extent ? 0 : N>, std::vector<Value>>;
};

/// The plain type of a result.
template <class T, class ShapeType> struct PlainFor;
template <class T> struct PlainFor<T, ScalarShape> {
  using type = T;
};
template <class T, Index... E> struct PlainFor<T, StaticShape<Kind::tensor, E...>> {
  using type = Tensor<T, E...>;
};
template <class T, Kind K, Index... E>
  requires(K == Kind::matrix || K == Kind::array)
struct PlainFor<T, StaticShape<K, E...>> : EigenObject<T, K, E...> {};

}  // namespace constgrad::detail
