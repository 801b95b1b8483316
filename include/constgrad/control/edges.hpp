// The handles on either side of an op with a body: giving its results their types, and its carries one type.
#pragma once
#include <constgrad/compile/invocation.hpp>

namespace constgrad::detail {

constexpr int entry_count(Builder& builder, int id) {
  int count = builder.index(1);
  for (const int extent : builder.extents(id)) count = builder.extent_arithmetic(ExtentArithmetic::mul, count, extent);
  return count;
}

/// The node in this dtype and rank. An Eigen result with one column by type has lost that axis.
constexpr int as_leaf(Builder& builder, int id, DType dtype, int rank) {
  return builder.convert(builder.rank(id) > rank ? builder.with_shape<op::Reshape>(id, {builder.extent(id, 0)}) : id,
                         dtype);
}

/// The tree of handles T over `ids`, each converted to its dtype.
template <class T> constexpr T converted_tree(InsertionPoint& point, const List<int>& ids) {
  int next = 0;
  return make_tree<T>([&]<class H>(std::type_identity<H>) {
    return H(point.ref(as_leaf(point.trace(), ids[next++], stored(dtype_of<ElementOf<H>>), rank_of<H>)));
  });
}

/// A rule's result: for each of the types H its node in `ids` if it is flagged, and otherwise `zero`.
template <class Mask, class... H> constexpr auto rule_result(InsertionPoint& point, const List<int>& ids) {
  return [&]<int... On>(Ints<On...>) {
    return converted_tree<std::tuple<std::conditional_t<On != 0, H, Zero>...>>(point, ids);
  }(Mask{});
}

/// `given` as a tree of the type Wanted.
template <class Wanted, class Given> constexpr Wanted assigned_tree(const Given& given) {
  const auto leaves = map_leaves([](const auto& leaf) { return lift(leaf); }, given);
  InsertionPoint point(given);
  return [&]<class... W, int... K>(Types<W...>, Ints<K...>) {
    return tree_of<Wanted>(point, leaf_nodes(point, typename W::HandleType(boost::hana::at_c<K>(leaves))...));
  }(Leaves<Wanted>{}, Count<leaf_count<Wanted>>{});
}

/// The tree A, with each leaf in a dtype that can also hold that of the tree B, and extents that both can have.
template <class A, class B, bool LooseExtents> struct Widest {
  using type = A;
};
template <Handle A, Handle B, bool LooseExtents>
  requires(rank_of<A> == rank_of<B> && common_dtype<ElementOf<A>, ElementOf<B>>() != no_dtype)
struct Widest<A, B, LooseExtents> {
  template <Kind K, Index... E, Kind L, Index... F>
  static auto form(StaticShape<K, E...>, StaticShape<L, F...>)
      -> StaticShape<K, (LooseExtents && F < 0 && E >= 0 ? (K == Kind::tensor ? F : dyn) : E)...>;
  using Wide =
      Expr<TypeOf<common_dtype<ElementOf<A>, ElementOf<B>>()>, decltype(form(StaticShapeOf<A>{}, StaticShapeOf<B>{}))>;
  template <HasMatrixEntries Batch> static auto like(Batch*) -> typename Batch::template Like<Wide>;
  static Wide like(void*);
  using type = decltype(like(static_cast<A*>(nullptr)));
};
template <IsBranch A, IsBranch B, bool LooseExtents>
  requires(Branch<A>::Children::size == Branch<B>::Children::size)
struct Widest<A, B, LooseExtents> {
  template <class... X, class... Y>
  static auto zip(Types<X...>, Types<Y...>) ->
      typename Branch<A>::template With<typename Widest<X, Y, LooseExtents>::type...>;
  using type = decltype(zip(typename Branch<A>::Children{}, typename Branch<B>::Children{}));
};

}  // namespace constgrad::detail
