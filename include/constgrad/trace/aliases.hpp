// Finds the programs that can tell Eigen's views and expressions from our copies.
//
//   auto c = m.col(0);    In Eigen c is a view, so this changes m. Here it changes only c.
//   c /= 2;
//   return m.sum();       That matters only because those entries of m are read afterwards.
//
// The same holds for a view or an expression that is read after its source has changed. The trace names each handle,
// and not each node, since two handles of one node are two objects to Eigen. It logs each write with its region.
#pragma once
#include <constgrad/core/extents.hpp>
#include <constgrad/core/list.hpp>

namespace constgrad::detail {

/// A box on the first two axes of a whole value, which holds a part of it.
struct Region {
  constexpr bool overlaps(const Region& other) const {
    return first[0] < other.end[0] && other.first[0] < end[0] && first[1] < other.end[1] && other.first[1] < end[1];
  }
  constexpr bool covers(const Region& other) const {
    return first[0] <= other.first[0] && other.end[0] <= end[0] && first[1] <= other.first[1] && other.end[1] <= end[1];
  }

  Index first[2] = {0, 0};
  Index end[2] = {size_limit, size_limit};
  int axis[2] = {0, 1};  ///< by axis of the part: the whole's that it runs along from `first`, or `absent`
};

class Aliases;

/// A handle, in the Aliases of some trace. The id of a whole value is positive, and that of an alias negative.
struct AliasName {
  Aliases* book;
  int id;  ///< 0 if it is not followed
};

class Aliases {
 public:
  /// A part of `source`. It also follows the expression that the source was made by.
  constexpr int add_view(int source, const Region& region, AliasName expression) {
    if (source > 0) return add({source, 0, writes_.size, region, {expression, {}}});
    const Alias& outer = alias(source);
    return add({outer.whole, source, outer.born, region, {outer.operands[0], {}}});
  }

  constexpr int add_expression(AliasName left, AliasName right) { return add({0, 0, 0, {}, {left, right}}); }

  constexpr Region region_of(int name) const { return name < 0 ? alias(name).region : Region{}; }

  /// Logs a write into that region of a whole value. What was lost there no longer matters.
  constexpr void write_whole(int whole, const Region& region, bool is_exact) {
    for (int k = 0; is_exact && lost_ > 0 && k < writes_.size; ++k) {
      Write& earlier = writes_[k];
      if (!earlier.is_lost || earlier.whole != whole || !region.covers(earlier.region)) continue;
      earlier.is_lost = false;
      --lost_;
    }
    log({whole, 0, region, false});
  }

  /// Logs a write through a view, which `is_lost` unless it also reaches the whole. Returns the view's new name, so
  /// that it alone, and not its copies, counts as having seen the write.
  constexpr int write_view(int view, const Region& region, bool is_lost) {
    // A write that reaches a view in its turn was logged as that one's, which this one then descends from.
    const int outer = is_lost ? 0 : writes_[writes_.size - 1].writer;
    Alias writer = alias(view);
    writer.parent = outer != 0 ? outer : view;
    const int name = add(writer);
    if (is_lost) {
      log({writer.whole, name, region, true});
      ++lost_;
    } else if (outer == 0) {
      writes_[writes_.size - 1].writer = name;
    }
    return name;
  }

  /// Whether Eigen would now read other entries than the handle has.
  constexpr bool is_stale(int name) {
    if (name > 0) return lost_ > 0 && has_missed(name, Region{}, writes_.size, 0);
    Alias& own = alias(name);
    if (own.checked == changes) return false;
    if (own.whole != 0 && has_missed(own.whole, own.region, own.born, name)) return true;
    for (const AliasName operand : own.operands)
      if (operand.id != 0 && operand.book->is_stale(operand.id)) return true;
    own.checked = changes;
    return false;
  }

  int last_name = 0;
  int last_captured = 0;  ///< the handles up to this name are older than the body that is being recorded
  int changes = 0;        ///< the writes in this book, and in those of the constants that its trace keeps
  Aliases* keeper = this;

 private:
  struct Alias {
    int whole;   ///< of a view. An expression has none
    int parent;  ///< the view that it was taken from, or the name that it had before
    int born;    ///< how many writes came before it
    Region region;
    AliasName operands[2];
    int checked = 0;  ///< `changes` when it was last found to be up to date
  };

  struct Write {
    int whole, writer;
    Region region;
    bool is_lost;
  };

  constexpr int add(const Alias& more) { return -1 - aliases_.insert(more); }
  constexpr Alias& alias(int name) const { return aliases_.data[-1 - name]; }

  constexpr void log(const Write& write) {
    writes_.push(write);
    ++changes;
    if (keeper != this) ++keeper->changes;
  }

  constexpr bool descends(int name, int ancestor) const {
    while (name < ancestor) name = alias(name).parent;
    return name == ancestor && name != 0;
  }

  constexpr bool has_missed(int whole, const Region& region, int born, int reader) const {
    for (int k = lost_ > 0 ? 0 : born; k < writes_.size; ++k) {
      const Write& write = writes_.data[k];
      if (write.whole == whole && (k >= born || write.is_lost) && write.region.overlaps(region) &&
          !descends(reader, write.writer))
        return true;
    }
    return false;
  }

  List<Alias> aliases_;
  List<Write> writes_;
  int lost_ = 0;
};

}  // namespace constgrad::detail
