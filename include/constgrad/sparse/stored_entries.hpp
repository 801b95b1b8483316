// A matrix from outside may list the entries of a row or a column in any order, and one entry several times. Those add
// up. Eigen's own copies and algorithms take neither.
#pragma once
#include <Eigen/SparseCore>
#include <algorithm>
#include <constgrad/ops/linalg/sparse.hpp>
#include <functional>
#include <vector>

namespace constgrad::detail {

/// The entries of Eigen's four arrays in the order of their storage, with no gaps.
template <class Matrix>
Matrix compressed_copy(Index rows, Index cols, const auto& values, const auto& inner, const auto& starts,
                       const auto& counts) {
  Matrix matrix(rows, cols);
  auto* const ends = matrix.outerIndexPtr() + 1;
  Index total = 0;
  for (Index line = 0; line < matrix.outerSize(); ++line) {
    const auto [first, last] = stored_range(starts, counts, line);
    total += last - first;
    ends[line] = static_cast<typename Matrix::StorageIndex>(total);
  }
  matrix.resizeNonZeros(total);
  for (Index line = 0, to = 0; line < matrix.outerSize(); ++line) {
    const auto [first, last] = stored_range(starts, counts, line);
    for (Index from = first; from < last; ++from, ++to) {
      matrix.innerIndexPtr()[to] = inner(from);
      matrix.valuePtr()[to] = typename Matrix::Scalar(values(from));
    }
  }
  return matrix;
}

/// Whether the indices of each row or column of a compressed matrix ascend strictly.
template <class Matrix> bool is_canonical(const Matrix& a) {
  for (Index line = 0; line < a.outerSize(); ++line) {
    const auto* const end = a.innerIndexPtr() + a.outerIndexPtr()[line + 1];
    if (std::adjacent_find(a.innerIndexPtr() + a.outerIndexPtr()[line], end, std::greater_equal<>()) != end)
      return false;
  }
  return true;
}

/// The same matrix, with its entries sorted and each stored once. Zeros stay, so the pattern depends on no value.
template <class Matrix> Matrix canonical(const Matrix& a) {
  using I = typename Matrix::StorageIndex;
  std::vector<Eigen::Triplet<typename Matrix::Scalar, I>> entries;
  entries.reserve(static_cast<std::size_t>(a.nonZeros()));
  for (Index line = 0; line < a.outerSize(); ++line)
    for (typename Matrix::InnerIterator entry(a, line); entry; ++entry)
      entries.emplace_back(static_cast<I>(entry.row()), static_cast<I>(entry.col()), entry.value());
  Matrix sorted(a.rows(), a.cols());
  sorted.setFromTriplets(entries.begin(), entries.end());
  return sorted;
}

}  // namespace constgrad::detail
