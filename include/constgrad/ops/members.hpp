// Eigen's members, on handles.
#pragma once
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/as_diagonal.hpp>
#include <constgrad/ops/assignment.hpp>
#include <constgrad/ops/cmath_names.hpp>
#include <constgrad/ops/comma_initialiser.hpp>
#include <constgrad/ops/indexing.hpp>
#include <constgrad/ops/linalg/members.hpp>
#include <constgrad/ops/linalg/views.hpp>
#include <constgrad/ops/member_names.hpp>
#include <constgrad/ops/operators.hpp>
#include <constgrad/ops/predefined.hpp>
#include <constgrad/ops/vectorwise.hpp>
#include <constgrad/trace/numeric_limits.hpp>

namespace constgrad::detail {
/// transforms/vmap.hpp defines it.
template <class F> struct EachEntry;
}  // namespace constgrad::detail

namespace constgrad::detail::handles {

/// Eigen's members that give a part, as functions of a whole of which no read counts. `Members` calls them.
namespace part_of {

template <int K> struct Coordinate {
  constexpr auto operator()(const auto& whole) const { return Subscript{}(whole, K); }
};
inline constexpr Coordinate<0> x;
inline constexpr Coordinate<1> y;
inline constexpr Coordinate<2> z;
inline constexpr Coordinate<3> w;
inline constexpr Function<Line<0>> row;
inline constexpr Function<Line<1>> col;

constexpr auto transpose(const auto& whole) {
  note_transpose(whole);
  return dispatch<SwapLastAxes>(whole);
}
constexpr auto matrix(const auto& whole) { return as_kind<Kind::matrix>(whole); }
constexpr auto array(const auto& whole) { return as_kind<Kind::array>(whole); }
constexpr auto tensor(const auto& whole) { return as_tensor(whole); }
constexpr auto reverse(const auto& whole) { return constgrad::reverse(whole); }
constexpr auto diagonal(const auto& whole) { return constgrad::diagonal(whole); }
/// Above the main one if k is positive.
constexpr auto diagonal(const auto& whole, const auto& k) {
  const auto top = constgrad::max(-lift(k), 0), left = constgrad::max(lift(k), 0);
  return constgrad::diagonal(constgrad::bottomRightCorner(whole, whole.rows() - top, whole.cols() - left));
}
template <Index K, class X> constexpr auto diagonal(const X& whole) {
  constexpr Index rows = extent_of<X, 0> - std::max<Index>(-K, 0), cols = extent_of<X, -1> - std::max<Index>(K, 0);
  if constexpr (StaticShapeOf<X>::fixed && rows >= 0 && cols >= 0) {
    return constgrad::diagonal(constgrad::bottomRightCorner<rows, cols>(whole));
  } else {
    return diagonal(whole, K);
  }
}
constexpr auto coeff(const auto& whole, const auto&... index) { return CallIndexing{}(whole, index...); }
constexpr auto coeffRef(const auto& whole, const auto&... index) { return CallIndexing{}(whole, index...); }
constexpr auto real(const auto& whole) { return constgrad::real(whole); }
constexpr auto imag(const auto& whole) { return constgrad::imag(whole); }

// Column-major, as in Eigen.
constexpr auto reshaped(const auto& whole) { return reshape<-1>(dispatch<SwapLastAxes>(whole)); }
constexpr auto reshaped(const auto& whole, const auto& rows, const auto& cols) {
  return dispatch<SwapLastAxes>(reshape(dispatch<SwapLastAxes>(whole), cols, rows));
}

}  // namespace part_of

template <class Self> class Members : public LinalgMembers<Self>, public PredefinedMembers<Self> {
 public:
  // A constant for a fixed shape, and otherwise a traced integer.
  constexpr auto size() const { return count_over<Axes<>>(); }
  constexpr auto rows() const { return extent_or_one<0>(); }
  constexpr auto cols() const { return extent_or_one<1>(); }
  template <Index Axis> constexpr auto extent() const { return constgrad::extent<Axis>(self()); }
  /// As on a cg::Tensor. Always a traced integer.
  constexpr auto extent(int axis) const {
    if (axis < 0 || axis >= rank()) raise_out_of_range("extent", axis, 1, rank());
    Trace* const trace = self().ref().trace;
    return Integer<Self>(Ref(trace, trace->extent(self().ref().id, axis)));
  }
  static constexpr int rank() { return rank_of<Self>; }

  constexpr auto eval() const { return Self(self().ref().detached()); }
  template <constgrad::Scalar T> constexpr auto cast() const { return lazy(constgrad::cast<T>(self()), self()); }

  constexpr auto value() const { return dispatch<Reshaping<>>(self()); }

  // The members that give a part. On a handle that is not const, an assignment to that part takes effect.
  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and qualifiers
#define CONSTGRAD_ON_EACH_RECEIVER(member, name) member(name, const&) member(name, &) member(name, &&)
#define CONSTGRAD_PART_AS(name, receiver)                                               \
  template <Traceable... A> constexpr decltype(auto) name(const A&... given) receiver { \
    return part<is_reference<decltype(part_of::name(self(), given...))>(#name)>(        \
        static_cast<Self receiver>(*this), part_of::name(unchecked(self()), given...)); \
  }
#define CONSTGRAD_BLOCK_AS(name, receiver)                                                                     \
  template <Index... Sizes, Traceable... A> constexpr auto name(const A&... given) receiver {                  \
    return view_of(static_cast<Self receiver>(*this), constgrad::name<Sizes...>(unchecked(self()), given...)); \
  }
#define CONSTGRAD_INDEXING_AS(name, receiver)                                                                         \
  template <AxisIndex I> constexpr decltype(auto) operator[](const I& i) receiver {                                   \
    return part<OneIndex<I>>(static_cast<Self receiver>(*this), Subscript{}(unchecked(self()), i));                   \
  }                                                                                                                   \
  template <AxisIndex... I> constexpr decltype(auto) operator()(const I&... i) receiver {                             \
    return part<(OneIndex<I> && ...)>(static_cast<Self receiver>(*this), CallIndexing{}(unchecked(self()), i...));    \
  }                                                                                                                   \
  template <Index K> constexpr auto diagonal() receiver {                                                             \
    return view_of(static_cast<Self receiver>(*this), part_of::diagonal<K>(unchecked(self())));                       \
  }                                                                                                                   \
  template <unsigned Mode> constexpr auto triangularView() receiver {                                                 \
    return TriangularView<Self, Mode>(static_cast<Self receiver>(*this), std::in_place);                              \
  }                                                                                                                   \
  template <unsigned Side> constexpr auto selfadjointView() receiver {                                                \
    return SelfAdjointView<Self, Side>(static_cast<Self receiver>(*this), std::in_place);                             \
  }                                                                                                                   \
  constexpr auto colwise() receiver { return Vectorwise<Self, 0>(static_cast<Self receiver>(*this), std::in_place); } \
  constexpr auto rowwise() receiver { return Vectorwise<Self, 1>(static_cast<Self receiver>(*this), std::in_place); }
#define CONSTGRAD_PART(name) CONSTGRAD_ON_EACH_RECEIVER(CONSTGRAD_PART_AS, name)
#define CONSTGRAD_BLOCK(name) CONSTGRAD_ON_EACH_RECEIVER(CONSTGRAD_BLOCK_AS, name)
  // NOLINTEND(bugprone-macro-parentheses)
  CONSTGRAD_PART_MEMBERS(CONSTGRAD_PART)
  CONSTGRAD_BLOCK_MEMBERS(CONSTGRAD_BLOCK)
  CONSTGRAD_ON_EACH_RECEIVER(CONSTGRAD_INDEXING_AS, )
#undef CONSTGRAD_ON_EACH_RECEIVER
#undef CONSTGRAD_PART_AS
#undef CONSTGRAD_BLOCK_AS
#undef CONSTGRAD_INDEXING_AS
#undef CONSTGRAD_PART
#undef CONSTGRAD_BLOCK

  template <Index... Repeats, Traceable... N> constexpr auto replicate(const N&... n) const {
    return lazy(constgrad::replicate<Repeats...>(self(), n...), self());
  }

  constexpr auto asDiagonal() const {
    const auto column = Dot::entries(self());
    if constexpr (rank_of<decltype(Dot::entries(self()))> == 1) {
      return AsDiagonal<decltype(column.matrix())>(column.matrix());
    } else if constexpr (IsRefused<Self>) {
      return column;
    } else {
      return refuse<ShapeMisfit<op::Diagonal, StaticShapeOf<Self>>>();
    }
  }
  constexpr auto homogeneous() const {
    if constexpr (is_row<Self>) {
      return lazy(transpose().homogeneous().transpose(), self());
    } else {
      return lazy(narrowed_like<Self>(as_kind<kind_of<Self>>(vector(self(), 1))), self());
    }
  }
  constexpr auto hnormalized() const {
    constexpr Index n = extent_of<Self, long_axis<Self>>;
    if constexpr (rank_of<Self> > 1 && !is_row<Self>) {
      return refuse<ShapeMisfit<op::Slice, StaticShapeOf<Self>>>();
    } else if constexpr (n > 0) {
      return lazy(constgrad::div(head<n - 1>(), (*this)[n - 1]), self());
    } else {
      return lazy(constgrad::div(head(size() - 1), (*this)[size() - 1]), self());
    }
  }

  constexpr auto adjoint() const {
    note_transpose(self());
    return lazy(constgrad::adjoint(self()), self());
  }
  constexpr auto conjugate() const { return lazy(constgrad::conj(self()), self()); }

  constexpr auto sum() const { return narrowed_like<Self>(constgrad::sum(self())); }
  constexpr auto mean() const { return eigen_mean<Self>(sum(), size()); }
  constexpr auto prod() const { return narrowed_like<Self>(constgrad::prod(self())); }
  constexpr auto minCoeff() const { return reduce_min(self()); }
  constexpr auto maxCoeff() const { return reduce_max(self()); }
  template <class I, class... J> constexpr auto minCoeff(I* /*i*/, J*... /*j*/) const {
    return refuse<IndexByPointer<I>>();
  }
  template <class I, class... J> constexpr auto maxCoeff(I* /*i*/, J*... /*j*/) const {
    return refuse<IndexByPointer<I>>();
  }
  constexpr auto all() const { return all_of(self()); }
  constexpr auto any() const { return any_of(self()); }
  constexpr auto count() const { return count_nonzero(self()); }
  constexpr auto allFinite() const { return all_of(isFinite()); }
  constexpr auto hasNaN() const { return any_of(isNaN()); }
  template <int P> constexpr auto lpNorm() const { return narrowed_like<Self>(constgrad::lpNorm<P>(self())); }
  template <Handle Other> constexpr auto dot(const Other& other) const {
    if constexpr (std::is_same_v<ElementOf<Self>, ElementOf<Other>>) {
      return narrowed_like<Self>(constgrad::dot(self(), other));
    } else {
      return constgrad::dot(self(), other);
    }
  }
  template <EigenDense Other> constexpr auto dot(const Other& /*other*/) const { return refuse<EigenInTrace<Other>>(); }
  constexpr auto squaredNorm() const { return narrowed_like<Self>(squared_norm(self())); }
  constexpr auto norm() const { return constgrad::norm(self()); }
  constexpr auto stableNorm() const { return norm(); }
  constexpr auto normalized() const { return constgrad::normalized(self()); }
  constexpr auto stableNormalized() const { return normalized(); }

  constexpr auto cwiseProduct(const Traceable auto& other) const { return lazy(mul(self(), other), self(), other); }
  constexpr auto cwiseQuotient(const Traceable auto& other) const {
    return lazy(constgrad::div(self(), other), self(), other);
  }
  constexpr auto cwiseMin(const Traceable auto& other) const {
    return lazy(constgrad::min(self(), other), self(), other);
  }
  constexpr auto cwiseMax(const Traceable auto& other) const {
    return lazy(constgrad::max(self(), other), self(), other);
  }
  constexpr auto cwiseAbs() const { return lazy(constgrad::abs(self()), self()); }
  constexpr auto cwiseAbs2() const { return lazy(constgrad::abs2(self()), self()); }
  constexpr auto cwiseSqrt() const { return lazy(constgrad::sqrt(self()), self()); }
  constexpr auto cwiseInverse() const { return lazy(narrowed_like<Self>(constgrad::div(1, self())), self()); }
  constexpr auto cwiseSign() const { return lazy(constgrad::sign(self()), self()); }
  constexpr auto cwiseEqual(const Traceable auto& other) const { return lazy(equal(self(), other), self(), other); }
  constexpr auto cwiseNotEqual(const Traceable auto& other) const {
    return lazy(not_equal(self(), other), self(), other);
  }
  constexpr auto isNaN() const { return lazy(constgrad::isnan(self()), self()); }
  constexpr auto isInf() const { return lazy(constgrad::isinf(self()), self()); }
  constexpr auto isFinite() const { return lazy(constgrad::isfinite(self()), self()); }
  constexpr auto select(const Traceable auto& a, const Traceable auto& b) const {
    return lazy(where(self(), a, b), self(), a, b);
  }

#define CONSTGRAD_ARRAY_MEMBER(name)                                   \
  template <Traceable... X> constexpr auto name(const X&... x) const { \
    return lazy(constgrad::name(entries(), x...), self(), x...);       \
  }
  CONSTGRAD_ARRAY_MEMBERS(CONSTGRAD_ARRAY_MEMBER)
#undef CONSTGRAD_ARRAY_MEMBER
  constexpr auto logistic() const { return lazy(sigmoid(entries()), self()); }
  constexpr auto cube() const { return lazy(mul(constgrad::square(entries()), self()), self()); }

  /// f on each entry, as a batch. It gets a scalar handle, and may capture.
  template <class F> constexpr auto unaryExpr(const F& f) const { return EachEntry<F>::call(f, self()); }
  template <Handle Other, class F> constexpr auto binaryExpr(const Other& other, const F& f) const {
    return EachEntry<F>::call(f, self(), other);
  }

#define CONSTGRAD_NO_MEMORY(name) \
  constexpr auto name() const { return refuse<NoMemory<Self>>(); }
  CONSTGRAD_MEMORY_MEMBERS(CONSTGRAD_NO_MEMORY)
#undef CONSTGRAD_NO_MEMORY

  // Not templates, so that they beat std::min and std::max.
  friend constexpr auto min(const Self& a, const Self& b) { return constgrad::min(a, b); }
  friend constexpr auto max(const Self& a, const Self& b) { return constgrad::max(a, b); }

 private:
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }

  /// Whether Eigen's member of this name returns a reference: to an entry, or to the object itself.
  template <class Part> static consteval bool is_reference(std::string_view member) {
    const bool may_be_itself = member == "matrix" || member == "array" || member == "real";
    return member.size() == 1 || member.starts_with("coeff") || (may_be_itself && std::is_same_v<Part, Self>);
  }

  template <bool IsReference, class Source> static constexpr decltype(auto) part(Source&& source, const auto& taken) {
    if constexpr (IsReference) {
      return reference_into(std::forward<Source>(source), taken);
    } else {
      return view_of(std::forward<Source>(source), taken);
    }
  }

  constexpr auto entries() const {
    if constexpr (kind_of<Self> == Kind::matrix && rank_of<Self> == 2 && !is_row<Self>) {
      return refuse<ArrayFunctionOfMatrix<Self>>();
    } else {
      return self();
    }
  }

  template <class Over> constexpr auto count_over() const {
    using Group = decltype(derive_shape<typename Over::Group>(self()));
    if constexpr (!IsRefused<Self> && StaticShapeOf<Group>::fixed) {
      return StaticShapeOf<Group>::size;
    } else {
      return traced_extent<0>(derive_shape<typename Over::Group>(self()));
    }
  }

  /// Of the last two axes.
  template <int Axis> constexpr auto extent_or_one() const {
    if constexpr (Axis >= rank_of<Self> && !IsRefused<Self>) {
      return Index{1};
    } else {
      return count_over<Axes<(rank_of<Self> > 2 ? rank_of<Self> - 2 + Axis : Axis)>>();
    }
  }
};

}  // namespace constgrad::detail::handles
