// Eigen's sparse direct solvers, behind one interface. Each is given a compressed matrix, stored by columns.
#pragma once
#include <Eigen/SparseCholesky>
#include <Eigen/SparseLU>
#include <constgrad/sparse/selected_inverse.hpp>
#include <constgrad/sparse/stored_entries.hpp>

namespace constgrad::detail {

/// Whether the factors of `a` are those of a singular matrix and rounding. A pivot cannot tell, as its noise comes from
/// all the columns before it. So this takes one step of Hager's estimator of Skeel's condition number, which no change
/// of units moves: y = a^-1 r has the size z . r, for z = a^-T sign(y), and a change d of `a` moves that by z . d y.
template <class Matrix, class Solver> bool is_lost_in_rounding(const Matrix& a, Solver& solver) {
  using T = typename Matrix::Scalar;
  using Dense = Eigen::MatrixX<T>;
  const auto for_each_entry = [&](const auto& visit) {
    for (Index j = 0; j < a.cols(); ++j)
      for (typename Matrix::InnerIterator entry(a, j); entry; ++entry) visit(entry.row(), j, entry.value());
  };
  Dense r = Dense::Zero(a.rows(), 1), weights = r;
  for_each_entry([&](Index i, Index j, T value) {
    r(i) = std::max(r(i), std::abs(value));
    weights(j) = std::max(weights(j), std::abs(value));
  });
  // Irregular, so that no symmetry of the matrix hides its null space.
  for (Index i = 0; i < a.rows(); ++i) r(i) = std::sqrt(r(i)) * (2 + std::cos(static_cast<T>(i * i % 1009)));
  const Dense y = solver.solve(r, false);
  for (Index j = 0; j < a.cols(); ++j) weights(j) = std::copysign(std::sqrt(weights(j)), y(j));
  const Dense z = solver.solve(weights, true);

  T size = 0, spread = 0, miss = 0;
  for_each_entry([&](Index i, Index j, T value) {
    r(i) -= value * y(j);
    spread += std::abs(z(i) * (value * y(j)));
  });
  for (Index i = 0; i < a.rows(); ++i) {
    size += weights(i) * y(i);
    miss += z(i) * r(i);
  }
  // The rounding of the entries, and the error that the factors really have.
  return !(size > 2 * (linalg::epsilon<T> * spread + std::abs(miss)));
}

/// L D L^T of (a + a^T) / 2, which must be positive definite.
template <class T, class StorageIndex> class CholeskySolver {
 public:
  using Matrix = Eigen::SparseMatrix<T, Eigen::ColMajor, StorageIndex>;

  bool factor(const Matrix& a, bool new_pattern) {
    if (!is_canonical(a)) return factor(canonical(a), new_pattern);
    const Matrix symmetric = T(0.5) * a + T(0.5) * Matrix(a.transpose());
    if (new_pattern) solver_.analyzePattern(symmetric);
    solver_.factorize(symmetric);
    if (solver_.info() != Eigen::Success) return false;
    const Eigen::VectorX<T> pivots = solver_.vectorD();
    if (!(pivots.array() > T(0)).all()) return false;
    if constexpr (std::is_floating_point_v<T>) {
      const auto& order = solver_.permutationP().indices();
      for (Index k = 0; k < a.cols(); ++k)
        if (pivots[order[k]] < symmetric.coeff(k, k) / cost::most_trusted_pivot_loss)
          return !is_lost_in_rounding(symmetric, *this);
    }
    return true;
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
    if (!is_canonical(a)) return factor(canonical(a), new_pattern);
    // Such a matrix is singular, and Eigen 3.4 would size its memory by the entries, and never finish.
    if (a.nonZeros() < a.cols()) return false;
    if (new_pattern) solver_.analyzePattern(a);
    solver_.factorize(a);
    return solver_.info() == Eigen::Success && !is_lost_in_rounding(a, *this);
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
