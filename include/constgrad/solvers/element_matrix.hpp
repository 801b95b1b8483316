// The sparse matrix that elements are assembled into, and handing results over to the caller.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <Eigen/SparseCore>
#include <algorithm>
#include <constgrad/core/resize.hpp>
#include <constgrad/solvers/element_layout.hpp>
#include <vector>

namespace constgrad::detail {

/// A matrix whose entries are not set, in which all the columns of a variable have the same `rows`, which are sorted.
inline Eigen::SparseMatrix<double> block_pattern(Index height, const VariableLayout& layout,
                                                 const std::vector<std::vector<int>>& rows) {
  Index total = 0;
  for (int variable = 0; const std::vector<int>& column : rows) total += layout.size(variable++) * std::ssize(column);
  const int nonzeros = solver_count(elements_name, "nonzeros", total, 0);
  Eigen::SparseMatrix<double> matrix(height, layout.unknowns());
  matrix.resizeNonZeros(nonzeros);
  int* end = matrix.outerIndexPtr();
  for (int variable = 0; const std::vector<int>& column : rows) {
    for (int k = layout.size(variable++); k > 0; --k, ++end) {
      std::copy(column.begin(), column.end(), matrix.innerIndexPtr() + *end);
      end[1] = *end + static_cast<int>(column.size());
    }
  }
  return matrix;
}

inline void hand_over(const Eigen::VectorXd& vector, Eigen::VectorXd& out) {
  resize_safely(out, vector.size());
  out = vector;
}

/// Whatever must be allocated comes first, so that a failure leaves both outputs as they were.
inline void hand_over(const Eigen::VectorXd& vector, Eigen::VectorXd& vector_out,
                      const Eigen::SparseMatrix<double>& matrix, Eigen::SparseMatrix<double>& matrix_out) {
  if (matrix_out.cols() == matrix.cols() && matrix.cols() > 0 &&
      matrix_out.data().allocatedSize() >= matrix.nonZeros()) {
    hand_over(vector, vector_out);
    matrix_out = matrix;
  } else {
    Eigen::SparseMatrix<double> fresh;  // Eigen's copy constructor leaks if it throws
    fresh = matrix;
    hand_over(vector, vector_out);
    matrix_out.swap(fresh);
  }
}

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
