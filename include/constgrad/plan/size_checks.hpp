// Planning: which values could be absurdly large, and so are measured before anything is allocated or looped over.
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
  constexpr SizeChecks(const Placement& placement, const Schedule& schedule, const Buffers& buffers)
      : p_(placement), s_(schedule) {
    for (int id = 0, count = p_.places.size > 1 ? p_.values.size : 0; id < count; ++id) {
      if (p_.values.data[id].rank == 0) continue;
      const Role role = p_.values.data[id].op->role;
      if (role == Role::argument) bounded_.push({id, std::numeric_limits<int>::max()});
      if (role == Role::broadcast || role == Role::reshape) consider({id, 1});
    }
    for (const Buffer& buffer : buffers.all)
      if (buffer.stack < 0) consider({buffer.first, dtype_bytes(buffer.dtype)});
  }

  List<SizeCheck> all;

 private:
  constexpr void consider(SizeCheck check) {
    for (const SizeCheck& known : bounded_)
      if (check.entry_bytes <= known.entry_bytes && has_extents_of(check.value, known.value)) return;
    bounded_.push(check);
    long double bytes = check.entry_bytes;
    bool fixed = true;
    for (const IndexExpr extent : p_.place(check.value).extents) {
      if (extent.is_constant()) {
        bytes *= static_cast<long double>(std::max(extent.value, Index{1}));
      } else {
        fixed = false;
        check.time = std::max(check.time, s_.timing[static_cast<int>(p_.terms.formulas[extent.formula].a.value)].time);
      }
    }
    if (!fixed || bytes > size_limit) all.push(check);
  }

  /// Whether each extent of `id`, apart from 1, is that of a different axis of `other`.
  constexpr bool has_extents_of(int id, int other) const {
    const List<IndexExpr>& theirs = p_.place(other).extents;
    std::uint64_t taken = 0;
    for (const IndexExpr extent : p_.place(id).extents) {
      if (extent.is(1)) continue;
      int axis = 0;
      while (axis < theirs.size && ((taken >> axis & 1U) != 0 || theirs.data[axis] != extent)) ++axis;
      if (axis == theirs.size) return false;
      taken |= std::uint64_t{1} << axis;
    }
    return true;
  }

  const Placement& p_;
  const Schedule& s_;
  List<SizeCheck> bounded_;  ///< the arguments, and what has been considered
};

}  // namespace constgrad::detail
