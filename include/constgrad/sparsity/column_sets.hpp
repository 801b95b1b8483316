// Sets of the columns of a matrix, which are shared by number.
//
// A set that grows long becomes a block, which later sets name as one member. So n rows that each add a column of their
// own to one long sum take O(n) memory, and only the pattern itself is quadratic.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <algorithm>
#include <constgrad/core/checked_size.hpp>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/list.hpp>

namespace constgrad::detail {

struct MatrixEntry {
  int row = 0, column = 0;
  constexpr bool operator==(const MatrixEntry&) const = default;
};

class ColumnSets {
 public:
  static constexpr int nothing = 0;  ///< the empty set
  static constexpr Index most_entries = std::numeric_limits<int>::max() / 4 - 1;

  struct Counts {
    Index whole = 0, lower = 0;
  };

  constexpr explicit ColumnSets(int columns) : columns_(columns), seen_(columns) { add_set({}); }

  constexpr int add_set(List<int> members) {
    included_.push(0);
    return sets_.insert(std::move(members));
  }

  constexpr void include(int set) {
    if (set != nothing && included_.data[set] != round_) {
      included_.data[set] = round_;
      pending_.push(set);
    }
  }

  /// The union of what has been included since the last one.
  constexpr int united() {
    int largest = nothing;
    for (int k = 0; k < pending_.size; ++k)
      if (sets_.data[pending_.data[k]].size > sets_.data[largest].size) largest = pending_.data[k];
    if (pending_.size > 1 && sets_.data[largest].size < columns_) {
      List<int> members;
      for (const int set : pending_)
        for (const int column : sets_.data[set])
          if (seen_.data[column] != round_) {
            seen_.data[column] = round_;
            members.push(column);
          }
      if (members.size > cost::most_set_members) {
        largest = add_set({add_block(std::move(members))});
      } else if (members.size > sets_.data[largest].size) {
        largest = add_set(std::move(members));
      }
    }
    pending_.size = 0;
    ++round_;
    return largest;
  }

  /// Whether a set has every column of another.
  constexpr bool holds(int set, int other) {
    if (set == other) return true;
    const Index before = size_of(set);
    include(set);
    include(other);
    return size_of(united()) == before;
  }

  /// The entries of the matrix that has these sets for its rows.
  constexpr List<MatrixEntry> pattern(const List<int>& rows) {
    const Index total = count_entries(rows).whole;
    if (total > most_entries) raise_overflow("sparsity");
    List<MatrixEntry> entries;
    entries.reserve(static_cast<int>(total));
    for (int row = 0; row < rows.size; ++row) {
      const List<int>& members = open_row(rows[row]);
      for (const int column : in_blocks_) entries.push({row, column});
      for (const int member : members)
        if (is_loose_column(member)) entries.push({row, member});
    }
    return entries;
  }

  /// It stops once there are too many.
  constexpr Counts count_entries(const List<int>& rows) {
    Counts counts;
    Index counted_round = round_, lower_in_blocks = 0;
    for (int row = 0; row < rows.size && counts.whole <= most_entries; ++row) {
      const List<int>& members = open_row(rows[row]);
      if (counted_round != round_) {
        counted_round = round_;
        lower_in_blocks =
            std::count_if(in_blocks_.begin(), in_blocks_.end(), [row](int column) { return column <= row; });
      } else if (row < columns_ && seen_[row] == round_) {
        ++lower_in_blocks;
      }
      counts.whole += in_blocks_.size;
      counts.lower += lower_in_blocks;
      for (const int member : members) {
        if (!is_loose_column(member)) continue;
        ++counts.whole;
        if (member <= row) ++counts.lower;
      }
    }
    return counts;
  }

  /// Of the entries on and below the diagonal. It is 0 if the whole has too many.
  constexpr int lower_count(const List<int>& rows) {
    const Counts counts = count_entries(rows);
    return counts.whole > most_entries ? 0 : static_cast<int>(counts.lower);
  }

 private:
  /// The search marks what it meets with the round, so that is left as the next union expects it.
  constexpr Index size_of(int set) {
    const List<int>& members = open_row(set);
    const Index size = in_blocks_.size + std::count_if(members.begin(), members.end(),
                                                       [&](int member) { return is_loose_column(member); });
    open_blocks_.size = in_blocks_.size = 0;
    ++round_;
    return size;
  }

  /// Returns the member that stands for the block. Those are numbered after the columns.
  constexpr int add_block(List<int> members) {
    blocks_.push(std::move(members));
    return seen_.insert(0);
  }

  /// Returns the row's members, and gathers the columns of its blocks in `in_blocks_`, by depth-first search. A row
  /// that names the same blocks as the last one costs no search.
  constexpr const List<int>& open_row(int set) {
    const List<int>& members = sets_[set];
    List<int> named;
    for (const int member : members)
      if (member >= columns_) named.push(member);
    if (std::equal(named.begin(), named.end(), open_blocks_.begin(), open_blocks_.end())) return members;
    open_blocks_ = named;
    in_blocks_.size = 0;
    ++round_;
    while (named.size > 0) {
      const int block = named[--named.size];
      for (const int member : blocks_[block - columns_]) {
        if (seen_[member] == round_) continue;
        seen_[member] = round_;
        (member < columns_ ? in_blocks_ : named).push(member);
      }
    }
    return members;
  }

  /// Whether a member of the open row is a column that none of its blocks holds.
  constexpr bool is_loose_column(int member) const { return member < columns_ && seen_[member] != round_; }

  int columns_;
  List<List<int>> sets_, blocks_;
  List<int> open_blocks_, in_blocks_;  ///< of the open row: the blocks that it names, and their columns
  List<int> pending_;
  List<Index> included_, seen_;  ///< by set and by member: the last round that met it
  Index round_ = 1;
};

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
