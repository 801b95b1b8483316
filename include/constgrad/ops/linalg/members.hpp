// Eigen's linear-algebra members, on handles.
#pragma once
#include <constgrad/ops/internal/parts.hpp>
#include <constgrad/ops/linalg/cholesky.hpp>
#include <constgrad/ops/linalg/det.hpp>
#include <constgrad/ops/linalg/products.hpp>
#include <constgrad/ops/linalg/solve.hpp>
#include <constgrad/ops/linalg/trace.hpp>

namespace constgrad::detail::handles {

/// A triangular factor: a handle that can also solve.
template <class H, Triangle Side> struct Triangular : H {
  using H::H, H::operator=;
  constexpr explicit Triangular(const H& handle) : H(handle) {}

  constexpr H toDenseMatrix() const { return *this; }
  constexpr auto solve(const Handle auto& b) const { return triangular_solve<Side>(toDenseMatrix(), b); }
  template <class B> constexpr void solveInPlace(B&& b) const { std::forward<B>(b) = solve(b); }
  constexpr auto transpose() const { return flipped(H::transpose()); }
  constexpr auto adjoint() const { return flipped(H::adjoint()); }

 private:
  template <class X> static constexpr auto flipped(const X& x) {
    return Triangular<X, (Side == lower ? upper : lower)>(x);
  }
};

/// What `llt()` returns.
template <class H, class Given> class LLT {
 public:
  constexpr LLT(const H& factor, const Given& matrix) : factor_(factor), matrix_(matrix) {}

  constexpr auto matrixL() const { return Triangular<H, lower>(factor_); }
  constexpr auto matrixU() const { return matrixL().adjoint(); }
  /// Eigen factors in place, so above the diagonal this still holds the matrix.
  constexpr H matrixLLT() const { return constgrad::add(factor_, triu<1>(matrix_)); }
  constexpr auto solve(const Handle auto& b) const { return cholesky_solve(factor_, b); }
  template <class B> constexpr void solveInPlace(B&& b) const { std::forward<B>(b) = solve(b); }

 private:
  H factor_;
  Given matrix_;
};

/// What `lu()` and `ldlt()` return. All uses of one matrix share its factors.
template <class H> class Factored {
 public:
  constexpr explicit Factored(const H& matrix) : matrix_(matrix) {}

  constexpr auto solve(const Handle auto& b) const { return constgrad::solve(matrix_, b); }
  template <class B> constexpr void solveInPlace(B&& b) const { std::forward<B>(b) = solve(b); }
  constexpr auto inverse() const { return constgrad::inverse(matrix_); }
  constexpr auto determinant() const { return det(matrix_); }

 private:
  H matrix_;
};

/// The Hermitian matrix that has this lower triangle.
struct FromLower {
  constexpr auto operator()(const auto& a) const { return tril(a) + constgrad::adjoint(tril<-1>(a)); }
};

struct LowerCholesky {
  constexpr auto operator()(const auto& a) const { return cholesky(FromLower{}(a)); }
};

template <class Self> class LinalgMembers {
 public:
  constexpr auto trace() const { return narrowed_like<Self>(constgrad::trace(operand())); }
  constexpr auto determinant() const { return det(operand()); }

  /// Of an array or a scalar, the reciprocals. As in Eigen, an array of integers divides as integers.
  constexpr auto inverse() const {
    if constexpr (kind_of<Self> == Kind::array && family(dtype_of<ElementOf<Self>>) == Family::integer) {
      return operand().cwiseInverse();
    } else if constexpr (kind_of<Self> == Kind::array || kind_of<Self> == Kind::scalar) {
      return lazy(constgrad::div(1.0, operand()), operand());
    } else {
      return lazy(constgrad::inverse(operand()), operand());
    }
  }

  // As in Eigen, these two read the lower triangle alone.
  constexpr auto llt() const { return LLT(dispatch<OnMatrices<LowerCholesky>>(operand()), operand()); }
  constexpr auto ldlt() const { return Factored(dispatch<OnMatrices<FromLower>>(operand())); }

  constexpr auto partialPivLu() const { return Factored(operand()); }
  constexpr auto lu() const { return partialPivLu(); }

  /// As in Eigen, a complex result is conjugated, and a column stays one beside a row.
  template <Handle Other> constexpr auto cross(const Other& other) const {
    if constexpr (is_column<Self> && is_row<Other>) {
      return cross(other.transpose());
    } else {
      return constgrad::conj(constgrad::cross(operand(), other));
    }
  }
  template <EigenDense Other> constexpr auto cross(const Other& /*other*/) const {
    return refuse<EigenInTrace<Other>>();
  }

 private:
  constexpr const Self& operand() const { return static_cast<const Self&>(*this); }
};

}  // namespace constgrad::detail::handles
