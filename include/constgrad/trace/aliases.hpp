// Finds the writes that Eigen would make and handles do not.
//
//   auto c = m.col(0);    In Eigen c is a view, so this changes m. Here it changes only c.
//   c /= 2;
//   return m.sum();       That matters only because m is read afterwards.
//
// The trace names each handle, and not each node, since two handles of one node are two objects to Eigen.
#pragma once
#include <constgrad/core/list.hpp>

namespace constgrad::detail {

/// A whole value's name is positive, and a view's is negative. A copy of a view keeps its name.
struct Aliases {
  constexpr int name_view(int source) { return -1 - sources.insert(source); }

  /// The view's source is now out of date, and so is the source of that.
  constexpr void write(int view) {
    for (int name = view; name < 0;) {
      name = sources[-1 - name];
      stale.push(name);
    }
  }

  constexpr bool is_stale(int name) const {
    for (const int known : stale)
      if (known == name) return true;
    return false;
  }

  int last_name = 0;
  List<int> sources;  ///< by view
  List<int> stale;
};

}  // namespace constgrad::detail
