// The entries of the inverse of L D L^T where L has entries, by the recurrence of Takahashi, Fagan and Chen (1973).
//
// With l the column j of L below its diagonal, and Z the inverse on the rows that l has:
//   Z(rows, j) = -Z l,   Z(j, j) = 1 / D(j) - l . Z(rows, j)
// Those rows are a clique of the factor, so the later columns have all of that Z. It is gathered into a dense matrix
// once for each supernode: a run of columns that share their rows.
#pragma once
#include <Eigen/SparseCore>
#include <algorithm>
#include <constgrad/core/extents.hpp>

namespace constgrad::detail {

template <class T, class StorageIndex> class SelectedInverse {
 public:
  using Factor = Eigen::SparseMatrix<T, Eigen::ColMajor, StorageIndex>;

  /// `lower` is compressed, with ascending rows and no diagonal. It must outlive this.
  SelectedInverse(const Factor& lower, const Eigen::VectorX<T>& pivots)
      : starts_(lower.outerIndexPtr()),
        rows_(lower.innerIndexPtr()),
        below_(lower.nonZeros()),
        diagonal_(pivots.size()) {
    Index widest = 0;
    for (Index j = 0; j < pivots.size(); ++j) widest = std::max(widest, count(j) + 1);
    front_.resize(widest, widest);
    for (Index last = pivots.size() - 1; last >= 0;) {
      Index first = last;
      while (first > 0 && count(first - 1) == count(first) + 1 && rows_[starts_[first - 1]] == first) --first;
      gather_front(last);
      for (Index j = last; j >= first; --j) add_column(j, lower.valuePtr() + starts_[j], pivots[j]);
      last = first - 1;
    }
  }

  /// The entry (i, j) must be one of L + I + L^T.
  const T& operator()(Index i, Index j) const {
    if (i == j) return diagonal_[i];
    const Index col = std::min(i, j);
    return below_[position(starts_[col], col, std::max(i, j))];
  }

 private:
  Index count(Index col) const { return starts_[col + 1] - starts_[col]; }

  /// Of a row in a column, from a position that is not beyond it.
  Index position(Index from, Index col, Index row) const {
    if (rows_[from] == row) return from;
    return std::lower_bound(rows_ + from, rows_ + starts_[col + 1], row) - rows_;
  }

  /// Puts Z, on the rows of this column, into the lower triangle of the front's last corner.
  void gather_front(Index col) {
    const Index size = count(col);
    const StorageIndex* const rows = rows_ + starts_[col];
    auto corner = front_.bottomRightCorner(size, size);
    for (Index j = 0; j < size; ++j) {
      corner(j, j) = diagonal_[rows[j]];
      Index at = starts_[rows[j]];
      for (Index i = j + 1; i < size; ++i) {
        at = position(at, rows[j], rows[i]);
        corner(i, j) = below_[at++];
      }
    }
  }

  /// Computes the column j, and adds it to the front, before the columns that are there.
  void add_column(Index j, const T* factor_entries, const T& pivot) {
    const Index size = count(j), at = front_.rows() - size - 1;
    const Eigen::Map<const Eigen::VectorX<T>> l(factor_entries, size);
    auto column = below_.segment(starts_[j], size);
    if (size > 0) column.noalias() = front_.bottomRightCorner(size, size).template selfadjointView<Eigen::Lower>() * l;
    diagonal_[j] = T(1) / pivot + l.dot(column);
    column = -column;
    front_(at, at) = diagonal_[j];
    front_.col(at).tail(size) = column;
  }

  const StorageIndex* starts_;
  const StorageIndex* rows_;
  Eigen::VectorX<T> below_, diagonal_;
  Eigen::MatrixX<T> front_;
};

}  // namespace constgrad::detail
