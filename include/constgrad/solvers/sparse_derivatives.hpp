// Jacobians and Hessians as Eigen's sparse matrices, from a few products with vectors.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <Eigen/SparseCore>
#include <constgrad/solvers/function.hpp>
#include <constgrad/sparsity/colouring.hpp>
#include <constgrad/transforms/cond.hpp>
#include <constgrad/transforms/loops.hpp>
#include <constgrad/transforms/vmap.hpp>

namespace constgrad {
namespace detail {

/// The derivative of the SolverFunction F, whose first argument is a column of Size entries.
template <class F, Index Size, bool IsHessian> class SparseDerivative {
  using X = ColumnIn<Size>;
  using Point = Eigen::Ref<const Eigen::VectorXd>;
  using Push = std::conditional_t<IsHessian, decltype(hvp(typename F::Scalar{})), decltype(jvp(typename F::Column{}))>;
  using Pull = std::conditional_t<IsHessian, Push, decltype(vjp(typename F::Column{}))>;

  static constexpr Index fixed_rows() {
    if constexpr (IsHessian) {
      return Size;
    } else {
      return F::template fixed_length<X>();
    }
  }

 public:
  using Accepted = decltype(accepted<typename F::template Diagnostic<Push, X, X>>());

  explicit SparseDerivative(F f) : f_(std::move(f)) {}

  Eigen::SparseMatrix<double> operator()(const Point& x) {
    Eigen::SparseMatrix<double> matrix;
    into(matrix, x);
    return matrix;
  }

  /// If this raises an error, `out` is as it was.
  void into(Eigen::SparseMatrix<double>& out, const Point& x) {
    if constexpr (Accepted::value) {
      prepare(x);
      const auto column = [&](const double* v) { return X(v, x.size()); };
      const auto push = [&](const double* v, double* product) {
        f_.template run<Push>(workspace_, ColumnOut<fixed_rows()>(product, ones_.rows()), column(v), column(x.data()));
      };
      const auto pull = [&](const double* w, double* product) {
        f_.template run<Pull>(workspace_, ColumnOut<Size>(product, x.size()), ColumnIn<fixed_rows()>(w, ones_.rows()),
                              column(x.data()));
      };
      coloured_.evaluate(values_.data(), push, pull);
      if (!has_pattern(out)) Eigen::SparseMatrix<double>(ones_).swap(out);
      out.coeffs() = values_;
    }
  }

  /// A 1 for each entry that may be nonzero at some x of this size.
  const Eigen::SparseMatrix<double>& pattern(const Point& x) {
    if constexpr (Accepted::value) prepare(x);
    return ones_;
  }

  /// How many products with a vector the latest pattern costs.
  Index products() const { return static_cast<Index>(coloured_.products()); }

 private:
  static constexpr std::string_view name = IsHessian ? "sparse_hessian" : "sparse_jacobian";

  /// Finds the pattern, unless the sizes and the integers among the data are as they were.
  void prepare(const Point& point) {
    require_length(name, "x", point.size(), Size);
    const int columns = solver_count(name, "unknowns", point.size(), 0);
    const X x(point.data(), columns);
    ArgumentFacts facts = std::apply([&](const auto&... data) { return facts_of(x, data...); }, f_.data());
    int rows = columns;
    if constexpr (!IsHessian) rows = solver_count(name, "rows", f_.length(x), 0);
    if (rows == ones_.rows() && std::ranges::equal(facts, facts_)) return;

    const auto entries = std::apply(
        [&](const auto&... data) { return pattern_of<Push, fixed_rows(), Size>(rows, x, x, data...); }, f_.data());
    ColouredMatrix coloured(rows, columns, entries, ColouredMatrix::Part::whole);
    coloured.sort_by_columns();
    std::vector<Eigen::Triplet<double>> triplets;
    triplets.reserve(entries.size());
    for (const MatrixEntry& entry : coloured.entries()) triplets.emplace_back(entry.row, entry.column, 1.0);
    Eigen::SparseMatrix<double> ones(rows, columns);
    ones.setFromTriplets(triplets.begin(), triplets.end());
    Eigen::ArrayXd values(ones.nonZeros());

    // Nothing below can fail.
    ones_.swap(ones);
    values_.swap(values);
    coloured_ = std::move(coloured);
    facts_ = std::move(facts);
  }

  bool has_pattern(const Eigen::SparseMatrix<double>& m) const {
    return m.isCompressed() && m.rows() == ones_.rows() && m.cols() == ones_.cols() &&
           std::equal(m.outerIndexPtr(), m.outerIndexPtr() + m.cols() + 1, ones_.outerIndexPtr()) &&
           std::equal(m.innerIndexPtr(), m.innerIndexPtr() + m.nonZeros(), ones_.innerIndexPtr());
  }

  F f_;
  Workspace workspace_;
  ArgumentFacts facts_;
  ColouredMatrix coloured_;
  Eigen::SparseMatrix<double> ones_;
  Eigen::ArrayXd values_;
};

template <Index Size, bool IsHessian, class F, class... Data>
auto make_sparse_derivative(const F& f, const Data&... data) {
  using Made = SparseDerivative<SolverFunctionOf<F, Data...>, Size, IsHessian>;
  return Made(SolverFunctionOf<F, Data...>(bind(f, data...)));
}

}  // namespace detail

/// The Jacobian in x of the column `f(x, data...)`. x is a column of doubles, which is fixed if Size is given.
template <Index Size = dyn, Transformable F, class... Data>
  requires detail::ProblemSize<Size>
auto sparse_jacobian(const F& f, const Data&... data) {
  return detail::make_sparse_derivative<Size, false>(f, data...);
}

/// The Hessian in x of the scalar `f(x, data...)`, with both of its triangles.
template <Index Size = dyn, Transformable F, class... Data>
  requires detail::ProblemSize<Size>
auto sparse_hessian(const F& f, const Data&... data) {
  return detail::make_sparse_derivative<Size, true>(f, data...);
}

}  // namespace constgrad

#include <constgrad/core/restore_macros.hpp>
