// The arguments of the user's function, from a kernel's inputs, and its result, to the outputs.
#pragma once
#include <constgrad/compile/on_leaves.hpp>
#include <constgrad/ops/linalg/sparse.hpp>
#include <constgrad/untraced/kernel.hpp>
#include <constgrad/untraced/origin.hpp>
#include <numeric>

namespace Eigen {
template <class Scalar, int Options, class StorageIndex> class SparseMatrix;
}  // namespace Eigen

namespace constgrad::detail::untraced {

template <class H> inline constexpr bool is_variable = is_floating_v<ElementOf<H>> && !is_frozen<H>;

template <class H, class E>
inline constexpr bool is_variable_of = is_variable<H> && std::is_same_v<Stored<ElementOf<H>>, E>;

/// The widest precision among the variable leaves. Halves compute as float.
template <class... H> auto precision_of(Types<H...> /*leaves*/) {
  if constexpr ((is_variable_of<H, long double> || ...)) {
    return 0.0L;
  } else if constexpr ((is_variable_of<H, double> || ...) || !(is_variable<H> || ...)) {
    return 0.0;
  } else {
    return 0.0F;
  }
}

template <class H, class P, Kind K, Index... E>
auto port_of(StaticShape<K, E...>)
    -> Port<std::conditional_t<is_variable<H>, P, TypeOf<computed(stored(dtype_of<ElementOf<H>>))>>, is_variable<H>,
            E...>;
template <class P, class... H> auto ports_of(Types<H...>) -> Types<decltype(port_of<H, P>(StaticShapeOf<H>{}))...>;

/// A floating result has the precision P, and a standard container is a column, as in a traced function.
template <class P> struct ToResultHandle {
  static constexpr bool plain = false;

  template <class X> static auto shape() {
    using Shape = typename Storage<X>::ShapeType;
    if constexpr (Shape::rank == 1 && Shape::kind == Kind::array && !EigenDense<X>) {
      return StaticShape<Kind::matrix, Shape::extents[0]>{};
    } else {
      return Shape{};
    }
  }
  template <class X, class E = typename Storage<X>::Element>
  using Of = Expr<std::conditional_t<is_floating_v<E>, P, E>, decltype(shape<X>())>;
};

template <class H, class T> using EntryFor = std::conditional_t<is_variable<H>, T, Stored<ElementOf<H>>>;

/// The argument that the tree of handles H stands for, with the scalar T.
template <class T, class H> struct ArgumentFor {
  using type = WithEntries<typename OriginOf<H>::type, EntryFor<H, T>>;
};
template <class X> struct FromMembers {
  using type = X;
  template <class... C> CONSTGRAD_HOST_INLINE static X assemble(C&&... children) {
    return X{std::forward<C>(children)...};
  }
};
template <class T, class H, class... C>
auto like_branch(Types<C...>) -> decltype(branch_of<H>(std::declval<typename ArgumentFor<T, C>::type>()...));
template <class T, IsBranch H>
struct ArgumentFor<T, H> : FromMembers<decltype(like_branch<T, H>(typename Branch<H>::Children{}))> {};
/// A struct that is a template of its scalar.
template <class T, template <class> class S, std::floating_point P, class... H>
struct ArgumentFor<T, Record<S<P>, H...>> : FromMembers<S<T>> {};

template <class T, bool ByRows, bool Conjugate, class Values, class Indices, class Extent>
struct ArgumentFor<T, handles::Sparse<ByRows, Conjugate, Values, Indices, Extent>> {
  using type = Eigen::SparseMatrix<EntryFor<Values, T>, ByRows ? Eigen::RowMajor : Eigen::ColMajor, ElementOf<Indices>>;

  static type assemble(const auto& values, const auto& inner, const auto& starts, const auto& counts, Index rows,
                       Index cols) {
    const auto* const used = counts.size() > 0 ? counts.data() : nullptr;
    const type matrix =
        Eigen::Map<const type>(rows, cols, values.size(), starts.data(), inner.data(), values.data(), used);
    return Conjugate ? type(matrix.conjugate()) : matrix;
  }
};

template <class T, class H> using Argument = typename ArgumentFor<T, H>::type;

/// How many leaves come before the child K.
template <int K, class... C> constexpr int leaves_before(Types<C...> /*children*/) {
  constexpr std::array<int, sizeof...(C)> counts{leaf_count<C>...};
  return std::accumulate(counts.begin(), counts.begin() + K, 0);
}

template <class T, class H, int I, class In> CONSTGRAD_HOST_INLINE Argument<T, H> read_leaf(const In& in) {
  using X = Argument<T, H>;
  using P = decltype(port_of<H, T>(StaticShapeOf<H>{}));
  const auto extents = in.extents(Position<I>{});
  X x;
  Container<X>::resize(x, extents);
  for_each_entry<P>(size_of<P>(extents), [&](Index k) CONSTGRAD_INLINE_LAMBDA {
    Container<X>::at(x, k) = static_cast<EntryFor<H, T>>(in.get(Position<I>{}, k));
  });
  return x;
}

/// The leaves of H are the inputs from First on.
template <class T, class H, int First, class In> CONSTGRAD_HOST_INLINE Argument<T, H> read_argument(const In& in) {
  if constexpr (IsBranch<H>) {
    return [&]<class... C, int... K>(Types<C...>, Ints<K...>) CONSTGRAD_INLINE_LAMBDA {
      return ArgumentFor<T, H>::assemble(untraced::read_argument<T, C, First + leaves_before<K>(Types<C...>{})>(in)...);
    }(typename Branch<H>::Children{}, Count<Branch<H>::Children::size>{});
  } else {
    return untraced::read_leaf<T, H, First>(in);
  }
}

/// Writes a result whose handles are the tree H. Its leaves are the outputs from First on.
template <class T, class H, int First, class Y, class Out>
CONSTGRAD_HOST_INLINE void write_result(const Y& result, const Out& out) {
  if constexpr (IsBranch<H>) {
    [&]<class... C, int... K>(Types<C...>, Ints<K...>) CONSTGRAD_INLINE_LAMBDA {
      Branch<Y>::unpack(result, [&](const auto&... child) CONSTGRAD_INLINE_LAMBDA {
        (untraced::write_result<T, C, First + leaves_before<K>(Types<C...>{})>(child, out), ...);
      });
    }(typename Branch<H>::Children{}, Count<Branch<H>::Children::size>{});
  } else {
    using Entry = EntryFor<H, T>;
    using P = decltype(port_of<H, T>(StaticShapeOf<H>{}));
    const auto& y = detail::evaluated(result);
    using From = Container<std::remove_cvref_t<decltype(y)>>;
    const auto extents = From::extents(y);
    out.announce(Position<First>{}, extents);
    for_each_entry<P>(size_of<P>(extents), [&](Index k) CONSTGRAD_INLINE_LAMBDA {
      if constexpr (std::is_same_v<typename From::Entry, Entry>) {
        out.set(Position<First>{}, k, From::at(y, k));
      } else {
        out.set(Position<First>{}, k, Entry(From::at(y, k)));
      }
    });
  }
}

}  // namespace constgrad::detail::untraced
