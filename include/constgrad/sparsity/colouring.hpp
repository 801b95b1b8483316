// A sparse matrix from a few of its products with vectors. Columns that share no row get one colour, and one product.
// Long rows would force many colours, so each of those gets a product from the left.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <algorithm>
#include <constgrad/sparsity/pattern.hpp>
#include <numeric>
#include <span>
#include <vector>

namespace constgrad::detail {

class ColouredMatrix {
 public:
  enum class Part { whole, lower };

  /// The entry at `slot` is the entry `from` of a product.
  struct Read {
    int slot, from;
  };
  /// With a vector that has ones at the seeds.
  struct Product {
    std::vector<int> seeds;
    std::vector<Read> reads;
  };

  ColouredMatrix() = default;

  /// `pattern` goes row by row, and is whole even where only the lower triangle is wanted.
  ColouredMatrix(int rows, int columns, const std::vector<MatrixEntry>& pattern, Part part)
      : by_row_(Eigen::VectorXd::Zero(rows)), by_column_(Eigen::VectorXd::Zero(columns)) {
    Eigen::ArrayXi lengths = Eigen::ArrayXi::Zero(rows);
    for (const MatrixEntry& entry : pattern) ++lengths[entry.row];
    const int longest = longest_to_colour(lengths);
    const Eigen::ArrayXi colours = coloured(pattern, lengths, longest, columns);
    from_right_.resize(static_cast<std::size_t>(columns == 0 ? 0 : colours.maxCoeff() + 1));
    for (int column = 0; column < columns; ++column)
      if (colours[column] >= 0) from_right_[static_cast<std::size_t>(colours[column])].seeds.push_back(column);

    for (const MatrixEntry& entry : pattern) {
      if (part == Part::lower && entry.column > entry.row) continue;
      const int slot = static_cast<int>(entries_.size());
      entries_.push_back(entry);
      if (lengths[entry.row] <= longest) {
        from_right_[static_cast<std::size_t>(colours[entry.column])].reads.push_back({slot, entry.row});
        continue;
      }
      if (from_left_.empty() || from_left_.back().seeds[0] != entry.row) from_left_.push_back({{entry.row}, {}});
      from_left_.back().reads.push_back({slot, entry.column});
    }
  }

  const std::vector<MatrixEntry>& entries() const { return entries_; }

  /// Puts the entries, and so their values, in the order of a column-major sparse matrix.
  void sort_by_columns() {
    std::vector<int> old_slots(entries_.size()), new_slots(entries_.size());
    const auto entry = [&](int slot) { return entries_[static_cast<std::size_t>(slot)]; };
    std::iota(old_slots.begin(), old_slots.end(), 0);
    std::ranges::stable_sort(old_slots, {}, [&](int slot) { return entry(slot).column; });
    std::vector<MatrixEntry> sorted;
    sorted.reserve(entries_.size());
    for (const int slot : old_slots) {
      new_slots[static_cast<std::size_t>(slot)] = static_cast<int>(sorted.size());
      sorted.push_back(entry(slot));
    }
    entries_.swap(sorted);
    for (auto* const side : {&from_right_, &from_left_})
      for (Product& product : *side)
        for (Read& read : product.reads) read.slot = new_slots[static_cast<std::size_t>(read.slot)];
  }

  std::size_t products() const { return from_right_.size() + from_left_.size(); }

  const std::vector<Product>& from_right() const { return from_right_; }
  const std::vector<Product>& from_left() const { return from_left_; }

  /// The whole matrix by products from the left, one for each row.
  std::vector<Product> by_rows() const {
    std::vector<Product> rows;
    for (int row = 0; row < by_row_.size(); ++row) rows.push_back({{row}, {}});
    for (int slot = 0; const MatrixEntry& entry : entries_)
      rows.data()[entry.row].reads.push_back({slot++, entry.column});
    return rows;
  }

  /// A value for each of `entries()`. `right(v, out)` writes A v, and `left(w, out)` writes A^T w.
  template <class Right, class Left> void evaluate(double* values, const Right& right, const Left& left) {
    run(from_right_, right, by_column_, by_row_, values);
    run(from_left_, left, by_row_, by_column_, values);
  }

 private:
  template <class F>
  static void run(const std::vector<Product>& all, const F& multiply, Eigen::VectorXd& seed, Eigen::VectorXd& out,
                  double* values) {
    for (const Product& product : all) {
      seed.setZero();
      for (const int at : product.seeds) seed[at] = 1;
      multiply(seed.data(), out.data());
      for (const Read read : product.reads) values[read.slot] = out[read.from];
    }
  }

  /// A row of n entries needs at least n colours. This is the n for which colours and longer rows are fewest.
  static int longest_to_colour(Eigen::ArrayXi lengths) {
    std::sort(lengths.begin(), lengths.end());
    Index best = lengths.size();
    int longest = 0;
    for (Index k = 0; k < lengths.size(); ++k) {
      const Index cost = lengths[k] + lengths.size() - 1 - k;
      if (cost >= best) continue;
      best = cost;
      longest = lengths[k];
    }
    return longest;
  }

  /// Greedy colours, for the rows of at most `longest` entries. A column that is in none of them gets -1.
  static Eigen::ArrayXi coloured(const std::vector<MatrixEntry>& pattern, const Eigen::ArrayXi& lengths, int longest,
                                 int columns) {
    Eigen::ArrayXi colours = Eigen::ArrayXi::Constant(columns, -1), taken_for = colours;
    if (longest == columns) {
      std::iota(colours.begin(), colours.end(), 0);
      return colours;
    }
    std::vector<std::vector<std::span<const MatrixEntry>>> rows_of(static_cast<std::size_t>(columns));
    for (std::span rest(pattern); !rest.empty();) {
      const auto row = rest.first(static_cast<std::size_t>(lengths[rest.front().row]));
      rest = rest.subspan(row.size());
      if (std::ssize(row) <= longest)
        for (const MatrixEntry& entry : row) rows_of[static_cast<std::size_t>(entry.column)].push_back(row);
    }
    for (int column = 0; column < columns; ++column) {
      const auto& rows = rows_of[static_cast<std::size_t>(column)];
      for (const auto& row : rows)
        for (const MatrixEntry& other : row)
          if (colours[other.column] >= 0) taken_for[colours[other.column]] = column;
      if (rows.empty()) continue;
      for (colours[column] = 0; taken_for[colours[column]] == column;) ++colours[column];
    }
    return colours;
  }

  std::vector<MatrixEntry> entries_;
  std::vector<Product> from_right_, from_left_;
  Eigen::VectorXd by_row_, by_column_;
};

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
