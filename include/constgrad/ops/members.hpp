// Eigen's members, on handles.
#pragma once
#include <constgrad/ops/activation.hpp>
#include <constgrad/ops/as_diagonal.hpp>
#include <constgrad/ops/assignment.hpp>
#include <constgrad/ops/cmath_names.hpp>
#include <constgrad/ops/indexing.hpp>
#include <constgrad/ops/linalg/members.hpp>
#include <constgrad/ops/member_names.hpp>
#include <constgrad/ops/operators.hpp>
#include <constgrad/ops/vectorwise.hpp>
#include <constgrad/trace/numeric_limits.hpp>

namespace constgrad::detail::handles {

template <class Self> class Members : public LinalgMembers<Self> {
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

  constexpr auto matrix() const& { return viewed_as<Kind::matrix>(); }
  constexpr auto array() const& { return viewed_as<Kind::array>(); }
  constexpr auto tensor() const& { return as_tensor(self()); }
  constexpr auto eval() const { return Self(self().ref().detached()); }
  template <constgrad::Scalar T> constexpr auto cast() const { return constgrad::cast<T>(self()); }

  template <AxisIndex I> constexpr auto operator[](const I& i) const& { return indexed<Subscript>(i); }
  template <AxisIndex... I> constexpr auto operator()(const I&... i) const& { return indexed<CallIndexing>(i...); }
  constexpr auto value() const { return dispatch<Reshaping<>>(self()); }
  constexpr auto x() const& { return (*this)[0]; }
  constexpr auto y() const& { return (*this)[1]; }
  constexpr auto z() const& { return (*this)[2]; }
  constexpr auto w() const& { return (*this)[3]; }

  constexpr auto row(const Traceable auto& i) const& { return view(dispatch<Line<0>>(self(), i)); }
  constexpr auto col(const Traceable auto& j) const& { return view(dispatch<Line<1>>(self(), j)); }

#define CONSTGRAD_BLOCK_MEMBER(name)                                                    \
  template <Index... Sizes, Traceable... N> constexpr auto name(const N&... n) const& { \
    return view(constgrad::name<Sizes...>(self(), n...));                               \
  }
  CONSTGRAD_BLOCK_MEMBERS(CONSTGRAD_BLOCK_MEMBER)
#undef CONSTGRAD_BLOCK_MEMBER
  template <Index... Repeats, Traceable... N> constexpr auto replicate(const N&... n) const {
    return constgrad::replicate<Repeats...>(self(), n...);
  }

  constexpr auto reverse() const& { return view(constgrad::reverse(self())); }
  constexpr auto diagonal() const& { return view(constgrad::diagonal(self())); }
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
  // Column-major, as in Eigen.
  constexpr auto reshaped() const& { return view(reshape<-1>(transpose())); }
  constexpr auto reshaped(const Traceable auto& rows, const Traceable auto& cols) const& {
    return view(reshape(transpose(), cols, rows).transpose());
  }
  constexpr auto homogeneous() const {
    if constexpr (is_row<Self>) {
      return transpose().homogeneous().transpose().eval();
    } else {
      return narrowed_like<Self>(as_kind<kind_of<Self>>(vector(self(), 1)));
    }
  }
  constexpr auto hnormalized() const {
    constexpr Index n = extent_of<Self, long_axis<Self>>;
    if constexpr (rank_of<Self> > 1 && !is_row<Self>) {
      return refuse<ShapeMisfit<op::Slice, StaticShapeOf<Self>>>();
    } else if constexpr (n > 0) {
      return constgrad::div(head<n - 1>(), (*this)[n - 1]);
    } else {
      return constgrad::div(head(size() - 1), (*this)[size() - 1]);
    }
  }
  constexpr auto colwise() const& { return Vectorwise<Self, 0>(self()); }
  constexpr auto rowwise() const& { return Vectorwise<Self, 1>(self()); }

  constexpr auto transpose() const& { return view(dispatch<SwapLastAxes>(self())); }
  constexpr auto adjoint() const { return constgrad::adjoint(self()); }
  constexpr auto conjugate() const { return constgrad::conj(self()); }
  constexpr auto real() const& { return complex_part(constgrad::real(self())); }
  constexpr auto imag() const& { return complex_part(constgrad::imag(self())); }

  constexpr auto sum() const { return narrowed_like<Self>(constgrad::sum(self())); }
  constexpr auto mean() const { return eigen_mean<Self>(sum(), size()); }
  constexpr auto prod() const { return narrowed_like<Self>(constgrad::prod(self())); }
  constexpr auto minCoeff() const { return reduce_min(self()); }
  constexpr auto maxCoeff() const { return reduce_max(self()); }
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
  constexpr auto squaredNorm() const { return narrowed_like<Self>(squared_norm(self())); }
  constexpr auto norm() const { return constgrad::norm(self()); }
  constexpr auto stableNorm() const { return norm(); }
  constexpr auto normalized() const { return constgrad::normalized(self()); }

  constexpr auto cwiseProduct(const Traceable auto& other) const { return mul(self(), other); }
  constexpr auto cwiseQuotient(const Traceable auto& other) const { return constgrad::div(self(), other); }
  constexpr auto cwiseMin(const Traceable auto& other) const { return constgrad::min(self(), other); }
  constexpr auto cwiseMax(const Traceable auto& other) const { return constgrad::max(self(), other); }
  constexpr auto cwiseAbs() const { return constgrad::abs(self()); }
  constexpr auto cwiseAbs2() const { return constgrad::abs2(self()); }
  constexpr auto cwiseSqrt() const { return constgrad::sqrt(self()); }
  constexpr auto cwiseInverse() const { return narrowed_like<Self>(constgrad::div(1, self())); }
  constexpr auto cwiseSign() const { return constgrad::sign(self()); }
  constexpr auto cwiseEqual(const Traceable auto& other) const { return equal(self(), other); }
  constexpr auto cwiseNotEqual(const Traceable auto& other) const { return not_equal(self(), other); }
  constexpr auto isNaN() const { return constgrad::isnan(self()); }
  constexpr auto isInf() const { return constgrad::isinf(self()); }
  constexpr auto isFinite() const { return constgrad::isfinite(self()); }
  constexpr auto select(const Traceable auto& a, const Traceable auto& b) const { return where(self(), a, b); }

#define CONSTGRAD_ARRAY_MEMBER(name) \
  template <Traceable... X> constexpr auto name(const X&... x) const { return constgrad::name(entries(), x...); }
  CONSTGRAD_ARRAY_MEMBERS(CONSTGRAD_ARRAY_MEMBER)
#undef CONSTGRAD_ARRAY_MEMBER
  constexpr auto logistic() const { return sigmoid(entries()); }
  constexpr auto cube() const { return mul(constgrad::square(entries()), self()); }

  // The members that give a part, again. On a handle that is not const, an assignment to that part takes effect.
  // NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and qualifiers
#define CONSTGRAD_WRITABLE_AS(name, Operand, reference)                      \
  template <Operand... A> constexpr auto name(const A&... given) reference { \
    return static_cast<Self reference>(*this).linked(self().name(given...)); \
  }
#define CONSTGRAD_SIZED_AS(name, reference)                                                             \
  CONSTGRAD_WRITABLE_AS(name, Traceable, reference)                                                     \
  template <Index First, Index... N, Traceable... A> constexpr auto name(const A&... given) reference { \
    return static_cast<Self reference>(*this).linked(self().template name<First, N...>(given...));      \
  }
#define CONSTGRAD_WRITABLE(name) CONSTGRAD_WRITABLE_AS(name, AxisIndex, &) CONSTGRAD_WRITABLE_AS(name, AxisIndex, &&)
#define CONSTGRAD_SIZED(name) CONSTGRAD_SIZED_AS(name, &) CONSTGRAD_SIZED_AS(name, &&)
  // NOLINTEND(bugprone-macro-parentheses)
  CONSTGRAD_WRITABLE(operator())
  CONSTGRAD_PART_MEMBERS(CONSTGRAD_WRITABLE)
  CONSTGRAD_BLOCK_MEMBERS(CONSTGRAD_SIZED)
#undef CONSTGRAD_WRITABLE_AS
#undef CONSTGRAD_SIZED_AS
#undef CONSTGRAD_WRITABLE
#undef CONSTGRAD_SIZED
  template <AxisIndex I> constexpr auto operator[](const I& i) & { return static_cast<Self&>(*this).linked(self()[i]); }
  template <AxisIndex I> constexpr auto operator[](const I& i) && {
    return static_cast<Self&&>(*this).linked(self()[i]);
  }
  constexpr auto colwise() & { return Vectorwise<Self, 0>(static_cast<Self&>(*this), Writable{}); }
  constexpr auto colwise() && { return Vectorwise<Self, 0>(static_cast<Self&&>(*this), Writable{}); }
  constexpr auto rowwise() & { return Vectorwise<Self, 1>(static_cast<Self&>(*this), Writable{}); }
  constexpr auto rowwise() && { return Vectorwise<Self, 1>(static_cast<Self&&>(*this), Writable{}); }

  constexpr void setConstant(const Traceable auto& value) & { static_cast<Self&>(*this) = filled(value); }
  constexpr void setConstant(const Traceable auto& value) && { static_cast<Self&&>(*this) = filled(value); }
  constexpr void setZero() & { setConstant(0); }
  constexpr void setZero() && { std::move(*this).setConstant(0); }
  constexpr void setOnes() & { setConstant(1); }
  constexpr void setOnes() && { std::move(*this).setConstant(1); }

  // Not templates, so that they beat std::min and std::max.
  friend constexpr auto min(const Self& a, const Self& b) { return constgrad::min(a, b); }
  friend constexpr auto max(const Self& a, const Self& b) { return constgrad::max(a, b); }

 private:
  constexpr const Self& self() const { return static_cast<const Self&>(*this); }

  constexpr auto filled(const auto& value) const {
    return fitted_to(as_tensor(self()), Expr<ElementOf<Self>, ScalarShape>(value));
  }

  /// What Eigen gives as a view, which a write would go through.
  constexpr auto view(const auto& part) const { return view_of(self(), part); }

  template <Kind K> constexpr auto viewed_as() const {
    if constexpr (kind_of<Self> == K) {
      return as_kind<K>(self());
    } else {
      return view(as_kind<K>(self()));
    }
  }

  constexpr auto complex_part(const auto& part) const {
    if constexpr (is_complex_v<ElementOf<Self>>) {
      return view(part);
    } else {
      return part;
    }
  }

  /// An entry of a std::vector of Eigen objects is copied in C++ too.
  template <class Fn, class... I> constexpr auto indexed(const I&... i) const {
    if constexpr ((OneIndex<I> && ...)) {
      return Fn{}(self(), i...);
    } else {
      return view(Fn{}(self(), i...));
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
