// Planning, third stage: which values share memory. It is linear-scan allocation over live ranges.
// A buffer whose value is dead is reused by the next value of its dtype and size. An elementwise op may also write over
// an operand that it is the last to read. An output's buffer is the caller's own storage, where the run allows that.
//
//   t0 = a * x                  t0: buffer 0
//   t1 = exp(t0)       ==>      t1: buffer 0, in place
//   t2 = a * t1                 t2: buffer 1
//   t3 = a * t2                 t3: buffer 0, as t1 is dead
#pragma once
#include <constgrad/plan/plan.hpp>
#include <constgrad/plan/schedule.hpp>

namespace constgrad::detail {

class BufferAssignment {
 public:
  constexpr BufferAssignment(Placement& placement, const Schedule& schedule)
      : buffer_of(placement.values.size, absent),
        placement_(placement),
        schedule_(schedule),
        values_(placement.values.data),
        timing_(schedule.timing.data) {
    if (!placement.has_arrays()) return;
    const List<int>& order = schedule.order;
    for (int at = 0; at < order.size; ++at) {
      const int id = order.data[at];
      if (timing_[id].time != timing_[order.data[first_of_time_]].time) first_of_time_ = at;
      if (values_[id].rank > 0 && needs_buffer(id)) assign(id);
    }
  }

  List<Buffer> buffers;
  List<int> buffer_of;  ///< by value, or `absent`
  Index stack_bytes = 0;

 private:
  /// Of a buffer's latest value.
  struct LiveRange {
    IndexExpr size;
    int end = 0;
    int value = 0;
    bool is_safe = false;  ///< first written once nothing can fail, so that it can become an output's own memory
  };

  constexpr bool needs_buffer(int id) const {
    const PlacedValue& value = values_[id];
    return value.base == id && value.op->role != Role::argument && value.op->role != Role::shape_of &&
           (value.op->category != Category::elementwise || timing_[id].escapes);
  }

  constexpr void assign(int id) {
    const Timing& timing = timing_[id];
    const IndexExpr size = placement_.size(placement_.layout(id));
    const bool is_large = !size.is_constant() || size.value > cost::small_buffer_entries;
    const int output = is_large && timing.phase == safe_phase ? output_held_by(id) : absent;
    const int end = timing.last_read > timing.time ? timing.last_read : timing.time;

    int buffer = reusable_buffer(id, size, is_large, output != absent);
    if (buffer == absent) {
      buffer = add_buffer(id, size);
      ranges_.push({.size = size, .is_safe = timing.phase == safe_phase});
    }
    ranges_.data[buffer].end = end;
    ranges_.data[buffer].value = id;
    buffers.data[buffer].output = output;
    buffer_of.data[id] = buffer;
  }

  constexpr int output_held_by(int id) const {
    for (int k = placement_.outputs.size; k-- > 0;)
      if (values_[placement_.outputs.data[k]].base == id) return k;
    return absent;
  }

  /// Writing over an operand spares the cache, so it comes before taking a free buffer.
  constexpr int reusable_buffer(int id, IndexExpr size, bool is_large, bool is_output) const {
    const int now = timing_[id].time;
    int free_buffer = absent;
    for (int buffer = buffers.size; buffer-- > 0;) {
      while (buffer > 0 && ranges_.data[buffer].end > now) --buffer;  // most, in a long gradient
      const LiveRange& last = ranges_.data[buffer];
      if (last.end > now || buffers.data[buffer].dtype != values_[id].dtype || last.size != size ||
          (is_output && !last.is_safe))
        continue;
      if (last.end < now) {
        free_buffer = buffer;
      } else if (is_large && can_overwrite(id, last.value)) {
        return buffer;
      }
    }
    return free_buffer;
  }

  /// Whether `id` can be written over the value `old`: its last readers are in the same loop, and share one earlier
  /// load of the very entries that `id` goes to.
  constexpr bool can_overwrite(int id, int old) const {
    if (values_[id].op->category != Category::elementwise) return false;
    const List<int>& order = schedule_.order;
    int loaded = absent;
    for (int at = first_of_time_; at < order.size && timing_[order.data[at]].time == timing_[id].time; ++at) {
      const int reader = order.data[at];
      if (values_[reader].base == old) return false;
      for (int k = 0; k < values_[reader].arity; ++k) {
        const int operand = placement_.links.data[values_[reader].first_input + k];
        if (values_[operand].base != old) continue;
        if (!schedule_.same_loop(id, reader) || (loaded == absent ? reader > id : operand != loaded)) return false;
        loaded = operand;
      }
    }
    return loaded != absent && has_same_addresses(placement_.layout(loaded), placement_.layout(id));
  }

  static constexpr bool has_same_addresses(const StridedLayout& read, const StridedLayout& written) {
    if (!read.offset.is(0) || read.strides.size != written.strides.size) return false;
    for (int axis = 0; axis < read.strides.size; ++axis)
      if (read.strides.data[axis] != written.strides.data[axis]) return false;
    return true;
  }

  /// A small buffer of fixed size goes on the stack.
  constexpr int add_buffer(int id, IndexExpr size) {
    Buffer buffer{.dtype = values_[id].dtype, .first_value = id};
    if (size.is_constant()) {
      constexpr auto alignment = static_cast<Index>(buffer_alignment);
      const Index entry_bytes = dtype_bytes(buffer.dtype), bytes = size.value * entry_bytes;
      if (fits_stack(entry_bytes, size.value) && stack_bytes + bytes <= cost::stack_budget) {
        buffer.stack_offset = stack_bytes;
        stack_bytes += (bytes / alignment + 1) * alignment;
      }
    }
    return buffers.insert(buffer);
  }

  Placement& placement_;
  const Schedule& schedule_;
  const PlacedValue* values_;
  const Timing* timing_;
  List<LiveRange> ranges_;  ///< by buffer
  int first_of_time_ = 0;   ///< where the values of the current time begin, in the schedule's order
};

}  // namespace constgrad::detail
