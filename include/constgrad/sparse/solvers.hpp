// Eigen's sparse direct solvers, behind one interface. Each is given a compressed matrix, stored by columns.
#pragma once
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <constgrad/sparse/selected_inverse.hpp>

namespace constgrad::detail {

/// L D L^T of (a + a^T) / 2, which must be positive definite.
template <class T, class StorageIndex> class CholeskySolver {
 public:
  using Matrix = Eigen::SparseMatrix<T, Eigen::ColMajor, StorageIndex>;

  bool factor(const Matrix& a, bool new_pattern) {
    const Matrix symmetric = T(0.5) * a + T(0.5) * Matrix(a.transpose());
    if (new_pattern) solver_.analyzePattern(symmetric);
    solver_.factorize(symmetric);
    return solver_.info() == Eigen::Success && (solver_.vectorD().array() > T(0)).all();
  }

  Eigen::MatrixX<T> solve(const Eigen::MatrixX<T>& b, bool /*transposed*/) { return solver_.solve(b); }

  T logdet() const { return solver_.vectorD().array().log().sum(); }

  /// The entries of the inverse that `a` stores.
  Eigen::VectorX<T> stored_inverse(const Matrix& a) const {
    const SelectedInverse<T, StorageIndex> inverse(solver_.matrixL().nestedExpression(), solver_.vectorD());
    const auto& order = solver_.permutationP().indices();
    Eigen::VectorX<T> stored(a.nonZeros());
    for (Index j = 0, k = 0; j < a.cols(); ++j)
      for (typename Matrix::InnerIterator entry(a, j); entry; ++entry)
        stored[k++] = inverse(order[entry.row()], order[j]);
    return stored;
  }

  /// After a factorisation that worked.
  Index factor_entries() const { return solver_.matrixL().nestedExpression().nonZeros(); }

 private:
  Eigen::SimplicialLDLT<Matrix, Eigen::Lower, Eigen::AMDOrdering<StorageIndex>> solver_;
};

template <class T, class StorageIndex> class LuSolver {
 public:
  using Matrix = Eigen::SparseMatrix<T, Eigen::ColMajor, StorageIndex>;

  bool factor(const Matrix& a, bool new_pattern) {
    // Such a matrix is singular, and Eigen 3.4 would size its memory by the entries, and never finish.
    if (a.nonZeros() < a.cols()) return false;
    if (new_pattern) solver_.analyzePattern(a);
    solver_.factorize(a);
    return solver_.info() == Eigen::Success;
  }

  Eigen::MatrixX<T> solve(const Eigen::MatrixX<T>& b, bool transposed) {
    if (transposed) return solver_.transpose().solve(b);
    return solver_.solve(b);
  }

  Index factor_entries() const { return solver_.nnzL() + solver_.nnzU(); }

 private:
  Eigen::SparseLU<Matrix, Eigen::COLAMDOrdering<StorageIndex>> solver_;
};

}  // namespace constgrad::detail
