// Jacobians and Hessians as Eigen's sparse matrices, from a few products with vectors.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <Eigen/SparseCore>
#include <constgrad/solvers/recorded_run.hpp>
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
      if constexpr (Recordable<F, Size>) {
        evaluate_recorded(x);
      } else {
        prepare(x);
        evaluate_by_products(x);
      }
      if (!has_pattern(out)) Eigen::SparseMatrix<double>(ones_).swap(out);
      out.coeffs() = values_;
    }
  }

  /// A 1 for each entry that may be nonzero at some x of this size. If untraced code reads a value, it is only so at
  /// this x and at those before it.
  const Eigen::SparseMatrix<double>& pattern(const Point& x) {
    if constexpr (Accepted::value) {
      if constexpr (Recordable<F, Size>) {
        extend_pattern(Run(f_, column_at(x), &tape_memory_));
      } else {
        prepare(x);
      }
    }
    return ones_;
  }

  /// How many products with a vector the latest pattern costs.
  Index products() const { return static_cast<Index>(coloured_.products()); }

 private:
  static constexpr std::string_view name = IsHessian ? "sparse_hessian" : "sparse_jacobian";

  using Run = RecordedRun<IsHessian ? 2 : 1>;

  static X column_at(const Point& point) {
    require_length(name, "x", point.size(), Size);
    return X(point.data(), solver_count(name, "unknowns", point.size(), 0));
  }

  void push(const Point& x, const double* v, double* product) {
    f_.template run<Push>(workspace_, ColumnOut<fixed_rows()>(product, ones_.rows()), X(v, x.size()), column_at(x));
  }

  void evaluate_by_products(const Point& x) {
    const auto pull = [&](const double* w, double* product) {
      f_.template run<Pull>(workspace_, ColumnOut<Size>(product, x.size()), ColumnIn<fixed_rows()>(w, ones_.rows()),
                            column_at(x));
    };
    coloured_.evaluate(values_.data(), [&](const double* v, double* product) { push(x, v, product); }, pull);
  }

  void evaluate_recorded(const Point& x) {
    std::optional<Run> run(std::in_place, f_, column_at(x), &tape_memory_);
    extend_pattern(*run);
    if constexpr (!IsHessian) {
      run->write_jacobian(coloured_, values_.data());
    } else if (!run->write_hessian(coloured_, values_.data())) {
      const bool holds_everywhere = run->holds_everywhere();
      run.reset();
      holds_everywhere ? evaluate_by_products(x) : evaluate_by_columns(x);
    }
  }

  /// Another run of the code may round in another way, and so take another branch than the recording did. Colours would
  /// then mix entries up.
  void evaluate_by_columns(const Point& x) {
    std::vector<Eigen::Triplet<double>> found;
    List<List<int>> columns_by_row(static_cast<int>(x.size()));
    Eigen::VectorXd product(x.size());
    for (int column = 0; column < x.size(); ++column) {
      push(x, Eigen::VectorXd::Unit(x.size(), column).eval().data(), product.data());
      for (int row = 0; row < x.size(); ++row) {
        if (product[row] == 0) continue;
        found.emplace_back(row, column, product[row]);
        columns_by_row[row].push(column);
      }
    }
    ColumnSets sets(columns_by_row.size);
    List<int> rows;
    for (List<int>& columns : columns_by_row) rows.push(sets.add_set(std::move(columns)));
    extend_pattern(sets, std::move(rows), columns_by_row.size);
    Eigen::SparseMatrix<double> matrix = ones_ * 0.0;
    for (const Eigen::Triplet<double>& entry : found) matrix.coeffRef(entry.row(), entry.col()) = entry.value();
    values_ = matrix.coeffs();
  }

  /// Adds the entries of a run, unless it took the steps of the last one.
  void extend_pattern(const Run& run) {
    const int columns = run.map().columns;
    write_outline(run.map(), next_outline_);
    if (next_outline_ == outline_ && columns == ones_.cols()) return;
    ColumnSets sets(columns);
    extend_pattern(sets, run.row_sets(sets), columns);
    outline_.swap(next_outline_);
  }

  /// The entries so far stay, unless the shape has changed.
  void extend_pattern(ColumnSets& sets, List<int> rows, int columns) {
    const bool has_shape = rows.size == ones_.rows() && columns == ones_.cols();
    if (has_shape) {
      List<List<int>> seen(rows.size);
      for (const MatrixEntry& entry : coloured_.entries()) seen[entry.row].push(entry.column);
      for (int row = 0; row < rows.size; ++row) {
        sets.include(sets.add_set(std::move(seen[row])));
        sets.include(rows[row]);
        rows[row] = sets.united();
      }
      if (sets.count_entries(rows).whole == ones_.nonZeros()) return;
    }
    const List<MatrixEntry> entries = sets.pattern(rows);
    set_pattern(rows.size, columns, {entries.begin(), entries.end()});
  }

  /// Finds the pattern of a Program, unless the sizes and the integers among the data are as they were.
  void prepare(const Point& point) {
    const X x = column_at(point);
    const auto columns = static_cast<int>(x.size());
    ArgumentFacts facts = std::apply([&](const auto&... data) { return facts_of(x, data...); }, f_.data());
    int rows = columns;
    if constexpr (!IsHessian) rows = solver_count(name, "rows", f_.length(x), 0);
    if (rows == ones_.rows() && std::ranges::equal(facts, facts_)) return;

    const auto entries = std::apply(
        [&](const auto&... data) { return pattern_of<Push, fixed_rows(), Size>(rows, x, x, data...); }, f_.data());
    set_pattern(rows, columns, entries);
    facts_ = std::move(facts);
  }

  void set_pattern(int rows, int columns, const std::vector<MatrixEntry>& entries) {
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
  }

  bool has_pattern(const Eigen::SparseMatrix<double>& m) const {
    return m.isCompressed() && m.rows() == ones_.rows() && m.cols() == ones_.cols() &&
           std::equal(m.outerIndexPtr(), m.outerIndexPtr() + m.cols() + 1, ones_.outerIndexPtr()) &&
           std::equal(m.innerIndexPtr(), m.innerIndexPtr() + m.nonZeros(), ones_.innerIndexPtr());
  }

  F f_;
  Workspace workspace_;
  ArgumentFacts facts_;
  TapeMemory tape_memory_;
  std::vector<Slot> outline_, next_outline_;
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
