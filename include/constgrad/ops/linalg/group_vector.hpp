// A std::vector of quaternions or of poses as an argument. Its one leaf is all their coefficients, read in place.
#pragma once
#include <constgrad/core/containers.hpp>
#include <constgrad/ops/internal/parts.hpp>
#include <constgrad/ops/linalg/pose.hpp>

namespace constgrad::detail {
namespace handles {

/// What a traced function gets for it. Item is Quaternion or Pose, and H has one more axis than theirs.
template <template <class> class Item, class H> struct GroupVector {
  constexpr auto size() const { return extent<0>(coefficients); }
  template <Traceable I> constexpr auto& operator[](const I& i) const { return item(coefficients, i); }
  template <Traceable I> constexpr auto& operator[](const I& i) { return item(coefficients, i); }

  /// The trace owns the Item, whose one leaf is a reference into all of them.
  static constexpr auto& item(auto& all, const auto& i) {
    const auto one = as_kind<Kind::matrix>(along<0, one_index>(as_tensor(unchecked(all)), i));
    auto& held = one.ref().trace->own(Item<std::remove_const_t<decltype(one)>>(one));
    for_each_leaf(held, [&](auto& leaf) { make_reference(leaf.writable_ref(), all); });
    return held;
  }

  H coefficients;
};

}  // namespace handles

/// What stands for the element E in a trace, and the fixed Eigen object that is all of it.
template <class E> struct GroupElement {};
template <class T, int Options> struct GroupElement<Eigen::Quaternion<T, Options>> {
  using Coefficients = Eigen::Matrix<T, 4, 1, Options>;
  template <class H> using Handles = handles::GroupVector<handles::Quaternion, H>;
  static auto& coefficients(auto& q) { return q.coeffs(); }
};
template <class T, int Options> struct GroupElement<Eigen::Transform<T, 3, Eigen::Isometry, Options>> {
  using Coefficients = Eigen::Matrix<T, 4, 4, Options>;
  template <class H> using Handles = handles::GroupVector<handles::Pose, H>;
  static auto& coefficients(auto& pose) { return pose.matrix(); }
};

/// The leaf: a vector of elements, seen as a vector of their coefficients.
template <class Vector> class CoefficientRun {
  using Element = GroupElement<typename Vector::value_type>;

 public:
  using Item = typename Element::Coefficients;
  static_assert(sizeof(Item) == sizeof(typename Vector::value_type));

  explicit CoefficientRun(Vector& elements) : elements_(&elements) {}
  std::size_t size() const { return elements_->size(); }
  bool empty() const { return elements_->empty(); }
  void resize(std::size_t size) { elements_->resize(size); }
  Item& operator[](std::size_t i) { return Element::coefficients((*elements_)[i]); }
  const Item& operator[](std::size_t i) const { return Element::coefficients((*elements_)[i]); }
  Item* data() { return &(*this)[0]; }
  const Item* data() const { return &(*this)[0]; }

 private:
  Vector* elements_;
};

template <class Vector>
  requires Scalar<typename CoefficientRun<Vector>::Item::Scalar>
struct Storage<CoefficientRun<Vector>> : Run<typename CoefficientRun<Vector>::Item, dyn> {
  using Plain = std::vector<typename CoefficientRun<Vector>::Item>;
  static constexpr bool is_proxy = true;
  template <std::size_t Rank> static void resize(CoefficientRun<Vector>& x, const std::array<Index, Rank>& extents) {
    x.resize(static_cast<std::size_t>(extents[0]));
  }
};

template <class Vector>
struct Container<CoefficientRun<Vector>> : Container<std::vector<typename CoefficientRun<Vector>::Item>> {};

template <class E, class Allocator>
  requires requires { typename GroupElement<E>::Coefficients; }
struct Branch<std::vector<E, Allocator>> {
  using Vector = std::vector<E, Allocator>;
  using Children = Types<CoefficientRun<Vector>>;
  template <class... C> using With = typename GroupElement<E>::template Handles<Nth<0, C...>>;
  using Owned = std::vector<typename GroupElement<E>::Coefficients>;
  template <class... C> using Plain = std::conditional_t<std::is_same_v<Nth<0, C...>, Owned>, Vector, Nth<0, C...>>;

  // The leaf has one type, as `Children` says. That of a const vector is const itself, and so is only read.
  template <class X, class F> static auto unpack(X& elements, const F& f) {
    using Leaf = std::conditional_t<std::is_const_v<X>, const CoefficientRun<Vector>, CoefficientRun<Vector>>;
    Leaf leaf(const_cast<Vector&>(elements));  // NOLINT(cppcoreguidelines-pro-type-const-cast)
    return f(leaf);
  }
};

/// One row of it, as `vmap` and `scan` take, is one element.
template <template <class> class Item, class H> struct Branch<handles::GroupVector<Item, H>> {
  template <class C> static constexpr bool is_one() {
    if constexpr (Handle<C>) return rank_of<C> + 1 == rank_of<H>;
    return false;
  }

  using Children = Types<H>;
  template <class... C>
  using With = std::conditional_t<is_one<Nth<0, C...>>(), Item<Nth<0, C...>>, handles::GroupVector<Item, Nth<0, C...>>>;
  template <class... C> using Plain = Nth<0, C...>;
  template <class X, class F> static constexpr auto unpack(X& x, const F& f) { return f(x.coefficients); }
};

}  // namespace constgrad::detail
