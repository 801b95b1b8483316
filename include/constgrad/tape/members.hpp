// Eigen's members, on Vars. Each one compiles the handle's member of the same name.
#pragma once
#include <constgrad/tape/dispatch.hpp>
#include <constgrad/tape/indices.hpp>

namespace constgrad::detail {

struct Itself {
  constexpr auto operator()(const auto& x) const { return x; }
};

/// `Then(First(x), rest...)`. A result that has members of its own, such as a triangular factor, loses them.
template <class First, class Then> struct Chained {
  constexpr auto operator()(const auto& x, const auto&... rest) const {
    using Returned = decltype(Then{}(First{}(x), rest...));
    if constexpr (Handle<Returned>) {
      return typename Returned::HandleType(Then{}(First{}(x), rest...).ref());
    } else {
      return Then{}(First{}(x), rest...);
    }
  }
};

template <class First, class Then> struct Staged {
  constexpr auto operator()(const auto& x) const { return Then{}(First{}(x)); }
};

namespace taped {

template <class V, class Step> class Pending;

/// Self has `operand()`, a Var. Step turns its handle into what has the members.
template <class Self, class Step = Itself> class Members {
  template <class Fn, class... X> auto apply(Fn /*body*/, const X&... given) const {
    return dispatch<Chained<Step, Fn>>(static_cast<const Self&>(*this).operand(), given...);
  }
  template <class Fn, class... I> auto indexed(Fn body, const I&... index) const {
    if constexpr ((Value<I> && ...)) {
      return apply(body, index...);
    } else {
      const auto& x = static_cast<const Self&>(*this).operand();
      return [&]<int... Axis>(Ints<Axis...>) {
        return apply(body, resolved(index, indexed_extent<Axis, sizeof...(I), I>(x))...);
      }(Count<sizeof...(I)>{});
    }
  }
  template <class Next> auto then(Next /*next*/) const {
    const auto x = static_cast<const Self&>(*this).operand();
    return Pending<std::remove_const_t<decltype(x)>, Staged<Step, Next>>(x);
  }

 public:
  template <TapeIndex I> auto operator[](const I& i) const {
    return indexed([](const auto& self, const auto& at) { return self[at]; }, i);
  }
  template <TapeIndex... I> auto operator()(const I&... i) const {
    return indexed([](const auto& self, const auto&... at) { return self(at...); }, i...);
  }
  template <constgrad::Scalar T> auto cast() const {
    return apply([](const auto& self) { return self.template cast<T>(); });
  }

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define CONSTGRAD_MEMBER(name)                                                                        \
  template <Value... X> auto name(const X&... given) const {                                          \
    return apply([](const auto& self, const auto&... rest) { return self.name(rest...); }, given...); \
  }
#define CONSTGRAD_SIZED(name)                                                                                    \
  CONSTGRAD_MEMBER(name)                                                                                         \
  template <Index First, Index... N, Value... X> auto name(const X&... given) const {                            \
    return apply([](const auto& self, const auto&... rest) { return self.template name<First, N...>(rest...); }, \
                 given...);                                                                                      \
  }
#define CONSTGRAD_PENDING(name)                                \
  auto name() const {                                          \
    return then([](const auto& self) { return self.name(); }); \
  }
  // NOLINTEND(bugprone-macro-parentheses)

  // clang-format off
  CONSTGRAD_MEMBER(matrix) CONSTGRAD_MEMBER(array) CONSTGRAD_MEMBER(tensor) CONSTGRAD_MEMBER(x) CONSTGRAD_MEMBER(y)
  CONSTGRAD_MEMBER(z) CONSTGRAD_MEMBER(w) CONSTGRAD_MEMBER(row) CONSTGRAD_MEMBER(col) CONSTGRAD_MEMBER(reverse)
  CONSTGRAD_MEMBER(diagonal) CONSTGRAD_MEMBER(reshaped) CONSTGRAD_MEMBER(homogeneous) CONSTGRAD_MEMBER(hnormalized)
  CONSTGRAD_MEMBER(transpose) CONSTGRAD_MEMBER(adjoint) CONSTGRAD_MEMBER(conjugate) CONSTGRAD_MEMBER(real)
  CONSTGRAD_MEMBER(imag) CONSTGRAD_MEMBER(sum) CONSTGRAD_MEMBER(mean) CONSTGRAD_MEMBER(prod)
  CONSTGRAD_MEMBER(minCoeff) CONSTGRAD_MEMBER(maxCoeff) CONSTGRAD_MEMBER(all) CONSTGRAD_MEMBER(any)
  CONSTGRAD_MEMBER(count) CONSTGRAD_MEMBER(allFinite) CONSTGRAD_MEMBER(hasNaN) CONSTGRAD_MEMBER(dot)
  CONSTGRAD_MEMBER(cross) CONSTGRAD_MEMBER(squaredNorm) CONSTGRAD_MEMBER(norm) CONSTGRAD_MEMBER(stableNorm)
  CONSTGRAD_MEMBER(normalized) CONSTGRAD_MEMBER(trace) CONSTGRAD_MEMBER(determinant) CONSTGRAD_MEMBER(inverse)
  CONSTGRAD_MEMBER(solve) CONSTGRAD_MEMBER(cwiseProduct) CONSTGRAD_MEMBER(cwiseQuotient) CONSTGRAD_MEMBER(cwiseMin)
  CONSTGRAD_MEMBER(cwiseMax) CONSTGRAD_MEMBER(cwiseAbs) CONSTGRAD_MEMBER(cwiseAbs2) CONSTGRAD_MEMBER(cwiseSqrt)
  CONSTGRAD_MEMBER(cwiseInverse) CONSTGRAD_MEMBER(cwiseSign) CONSTGRAD_MEMBER(cwiseEqual)
  CONSTGRAD_MEMBER(cwiseNotEqual) CONSTGRAD_MEMBER(isNaN) CONSTGRAD_MEMBER(isInf) CONSTGRAD_MEMBER(isFinite)
  CONSTGRAD_MEMBER(select) CONSTGRAD_MEMBER(abs) CONSTGRAD_MEMBER(abs2) CONSTGRAD_MEMBER(acos) CONSTGRAD_MEMBER(acosh)
  CONSTGRAD_MEMBER(arg) CONSTGRAD_MEMBER(asin) CONSTGRAD_MEMBER(asinh) CONSTGRAD_MEMBER(atan) CONSTGRAD_MEMBER(atanh)
  CONSTGRAD_MEMBER(cbrt) CONSTGRAD_MEMBER(ceil) CONSTGRAD_MEMBER(cos) CONSTGRAD_MEMBER(cosh) CONSTGRAD_MEMBER(cube)
  CONSTGRAD_MEMBER(digamma) CONSTGRAD_MEMBER(erf) CONSTGRAD_MEMBER(erfc) CONSTGRAD_MEMBER(exp) CONSTGRAD_MEMBER(exp2)
  CONSTGRAD_MEMBER(expm1) CONSTGRAD_MEMBER(floor) CONSTGRAD_MEMBER(lgamma) CONSTGRAD_MEMBER(log)
  CONSTGRAD_MEMBER(log10) CONSTGRAD_MEMBER(log1p) CONSTGRAD_MEMBER(log2) CONSTGRAD_MEMBER(logistic)
  CONSTGRAD_MEMBER(max) CONSTGRAD_MEMBER(min) CONSTGRAD_MEMBER(pow) CONSTGRAD_MEMBER(round) CONSTGRAD_MEMBER(rsqrt)
  CONSTGRAD_MEMBER(sign) CONSTGRAD_MEMBER(sin) CONSTGRAD_MEMBER(sinh) CONSTGRAD_MEMBER(sqrt) CONSTGRAD_MEMBER(square)
  CONSTGRAD_MEMBER(tan) CONSTGRAD_MEMBER(tanh) CONSTGRAD_MEMBER(trunc) CONSTGRAD_MEMBER(matrixLLT)
  CONSTGRAD_MEMBER(toDenseMatrix)

  CONSTGRAD_SIZED(head) CONSTGRAD_SIZED(tail) CONSTGRAD_SIZED(segment) CONSTGRAD_SIZED(block) CONSTGRAD_SIZED(topRows)
  CONSTGRAD_SIZED(bottomRows) CONSTGRAD_SIZED(middleRows) CONSTGRAD_SIZED(leftCols) CONSTGRAD_SIZED(rightCols)
  CONSTGRAD_SIZED(middleCols) CONSTGRAD_SIZED(topLeftCorner) CONSTGRAD_SIZED(topRightCorner)
  CONSTGRAD_SIZED(bottomLeftCorner) CONSTGRAD_SIZED(bottomRightCorner) CONSTGRAD_SIZED(replicate)
  CONSTGRAD_SIZED(lpNorm)

  CONSTGRAD_PENDING(colwise) CONSTGRAD_PENDING(rowwise) CONSTGRAD_PENDING(asDiagonal) CONSTGRAD_PENDING(llt)
  CONSTGRAD_PENDING(matrixL) CONSTGRAD_PENDING(matrixU)
#undef CONSTGRAD_MEMBER
#undef CONSTGRAD_SIZED
#undef CONSTGRAD_PENDING
};
// clang-format on

/// What `colwise()`, `asDiagonal()`, `llt()` and their like return. It is recorded along with what is done to it.
template <class V, class Step> class Pending : public Members<Pending<V, Step>, Step> {
 public:
  using PendingStep = Step;
  explicit Pending(const V& x) : x_(x) {}
  const V& operand() const { return x_; }

 private:
  V x_;
};

/// The members of a Var or a Variable, which also know their extents.
template <class Self> class ShapedMembers : public Members<Self> {
 public:
  static constexpr int rank() { return BaseShape<Self>::rank; }
  Index extent(int axis) const {
    if (axis < 0 || axis >= rank()) raise_out_of_range("extent", axis, 1, rank());
    return extents_of(static_cast<const Self&>(*this))[static_cast<std::size_t>(axis)];
  }
  template <Index Axis> Index extent() const { return extent(static_cast<int>(Axis < 0 ? Axis + rank() : Axis)); }
  Index rows() const { return rank() == 0 ? 1 : extent(std::max(rank() - 2, 0)); }
  Index cols() const { return rank() < 2 ? 1 : extent(rank() - 1); }
  Index size() const {
    Index product = 1;
    for (int axis = 0; axis < rank(); ++axis) product *= extent(axis);
    return product;
  }

  auto eval() const { return operand(); }

  /// A scalar Var for each entry: in an Eigen object if this is one, and otherwise in a std::vector, row by row.
  auto entries() const {
    return arranged<BaseOf<Self>>(extents_of(static_cast<const Self&>(*this)), scalars_of(operand()));
  }

 private:
  friend Members<Self>;
  decltype(auto) operand() const { return as_var(static_cast<const Self&>(*this)); }
};

}  // namespace taped
}  // namespace constgrad::detail
