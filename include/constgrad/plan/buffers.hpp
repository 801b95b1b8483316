// Planning, third part: which values share memory.
#pragma once
#include <constgrad/exec/workspace.hpp>
#include <constgrad/plan/plan.hpp>
#include <constgrad/plan/schedule.hpp>

namespace constgrad::detail {

class Buffers {
 public:
  constexpr Buffers(Placement& placement, const Schedule& schedule)
      : of(placement.values.size, -1), p_(placement), s_(schedule) {
    for (int at = 0; at < s_.order.size && p_.places.size > 1; ++at) {
      if (s_.timing.data[s_.order.data[at]].time != s_.timing.data[s_.order.data[first_of_time_]].time)
        first_of_time_ = at;
      assign_buffer(s_.order.data[at]);
    }
  }

  List<Buffer> all;
  List<int> of;  ///< by value, or -1
  Index stack_bytes = 0;

 private:
  /// An output this small is computed in a temporary, which the compiler keeps in registers, and then copied.
  static constexpr Index small_output = 64;
  static constexpr Index stack_budget = 8 * Index{EIGEN_STACK_ALLOCATION_LIMIT};

  struct Tenancy {
    IndexExpr size;
    int until = 0;
    int tenant = 0;
    bool safe = false;  ///< first written once nothing can fail, so that it can become an output's own memory
  };

  /// Whether `id` can be written over `tenant`: its last readers are in the same loop, and share one earlier load of
  /// the very entries that `id` goes to.
  constexpr bool can_overwrite(int id, int tenant) const {
    if (p_.values[id].op->category != Category::elementwise) return false;
    int loaded = -1;
    for (int at = first_of_time_;
         at < s_.order.size && s_.timing.data[s_.order.data[at]].time == s_.timing.data[id].time; ++at) {
      const int reader = s_.order.data[at];
      if (p_.values.data[reader].home == tenant) return false;
      for (int k = 0; k < p_.values.data[reader].arity; ++k) {
        const int from = p_.input(reader, k);
        if (p_.values.data[from].home != tenant) continue;
        if (!s_.same_loop(id, reader) || (loaded < 0 ? reader > id : from != loaded)) return false;
        loaded = from;
      }
    }
    if (loaded < 0) return false;
    const StridedLayout &to = p_.place(id), &from = p_.place(loaded);
    bool equal = from.offset.is(0) && from.rank() == to.rank();
    for (int axis = 0; equal && axis < to.rank(); ++axis) equal = from.strides[axis] == to.strides[axis];
    return equal;
  }

  constexpr void assign_buffer(int id) {
    const Placed& value = p_.values.data[id];
    const Timing& timing = s_.timing.data[id];
    if (value.rank == 0 || value.home != id || value.op->role == Role::argument || value.op->role == Role::shape_of)
      return;
    if (value.op->category == Category::elementwise && !timing.kept) return;
    const IndexExpr size = p_.size(p_.place(id));
    const int until = std::max(timing.last_read, timing.time);
    int output = -1;
    for (int k = 0; k < p_.outputs.size; ++k)
      if (p_.values[p_.outputs[k]].home == id && timing.phase == safe_phase &&
          !(size.is_constant() && size.value <= small_output))
        output = k;

    // Writing over an operand spares the cache, so it comes before taking a free buffer.
    const bool large = !size.is_constant() || size.value > small_output;
    int chosen = -1;
    for (int buffer = all.size; buffer-- > 0;) {
      while (buffer > 0 && tenancies_.data[buffer].until > timing.time) --buffer;  // most, in a long gradient
      const Tenancy& last = tenancies_.data[buffer];
      if (last.until > timing.time || all.data[buffer].dtype != value.dtype || last.size != size ||
          (output >= 0 && !last.safe))
        continue;
      if (last.until < timing.time) {
        chosen = buffer;
      } else if (large && can_overwrite(id, last.tenant)) {
        chosen = buffer;
        break;
      }
    }
    if (chosen >= 0) {
      Tenancy& tenancy = tenancies_[of[id] = chosen];
      tenancy.until = until, tenancy.tenant = id;
      all[chosen].output = output;
      return;
    }
    of[id] = all.size;
    Buffer buffer{value.dtype, id, 0, -1, output};
    constexpr auto alignment = static_cast<Index>(buffer_alignment);
    const Index entry_bytes = dtype_bytes(value.dtype), bytes = size.value * entry_bytes;
    if (size.is_constant() && fits_stack(entry_bytes, size.value) && stack_bytes + bytes <= stack_budget)
      buffer.stack = stack_bytes, stack_bytes += (bytes / alignment + 1) * alignment;
    all.push(buffer), tenancies_.push({size, until, id, timing.phase == safe_phase});
  }

  Placement& p_;
  const Schedule& s_;
  List<Tenancy> tenancies_;
  int first_of_time_ = 0;  ///< in the order
};

}  // namespace constgrad::detail
