// Planning, fourth stage: which values could be absurdly large, and so are measured before anything is allocated or
// looped over. It is redundant-check elimination: a value whose extents are among those of one that is known to fit
// needs no check.
//
//   x: [n], y: [m]
//   t0: [n] = exp(x)              ==>      no check, as x exists
//   t1: [n, m] = outer(t0, y)              measure n * m * 8 bytes
#pragma once
#include <constgrad/plan/buffers.hpp>

namespace constgrad::detail {

struct SizeCheck {
  int value = 0;
  int entry_bytes = 1;  ///< 1 for a value that is not stored
  int time = 0;         ///< at which the last of its extents is computed
};

/// Only a broadcast, a reshape or a buffer can be larger than its operands.
class SizeChecks {
 public:
  constexpr SizeChecks(const Placement& placement, const Schedule& schedule, const List<Buffer>& buffers)
      : placement_(placement), schedule_(schedule) {
    if (!placement.has_arrays()) return;
    for (int id = 0; id < placement.values.size; ++id) {
      const PlacedValue& value = placement.values.data[id];
      if (value.rank == 0) continue;
      if (value.op->role == Role::argument) bounded_.push({id, std::numeric_limits<int>::max()});
      if (value.op->role == Role::broadcast || value.op->role == Role::reshape) consider({id, 1});
    }
    for (const Buffer& buffer : buffers)
      if (!buffer.is_on_stack()) consider({buffer.first_value, dtype_bytes(buffer.dtype)});
  }

  List<SizeCheck> needed;

 private:
  constexpr void consider(SizeCheck check) {
    for (const SizeCheck& known : bounded_)
      if (check.entry_bytes <= known.entry_bytes && has_extents_of(check.value, known.value)) return;
    bounded_.push(check);

    long double bytes = check.entry_bytes;
    bool is_fixed = true;
    for (const IndexExpr extent : placement_.layout(check.value).extents) {
      if (extent.is_constant()) {
        bytes *= static_cast<long double>(std::max(extent.value, Index{1}));
      } else {
        is_fixed = false;
        const auto computed_by = static_cast<int>(placement_.pool.formulas[extent.formula].a.value);
        check.time = std::max(check.time, schedule_.timing[computed_by].time);
      }
    }
    if (!is_fixed || bytes > size_limit) needed.push(check);
  }

  /// Whether each extent of `id`, apart from 1, is that of a different axis of `other`.
  constexpr bool has_extents_of(int id, int other) const {
    const List<IndexExpr>& mine = placement_.layout(id).extents;
    const List<IndexExpr>& theirs = placement_.layout(other).extents;
    std::uint64_t taken = 0;
    for (int k = 0; k < mine.size; ++k) {
      if (mine.data[k].is(1)) continue;
      int axis = 0;
      while (axis < theirs.size && ((taken >> axis & 1U) != 0 || theirs.data[axis] != mine.data[k])) ++axis;
      if (axis == theirs.size) return false;
      taken |= std::uint64_t{1} << axis;
    }
    return true;
  }

  const Placement& placement_;
  const Schedule& schedule_;
  List<SizeCheck> bounded_;  ///< the arguments, and what has been considered
};

}  // namespace constgrad::detail
