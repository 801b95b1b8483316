// Planning, second stage: when each value is computed, and which values share a loop.
//
// It is as-soon-as-possible list scheduling, followed by sinking. A value's level is the first at which its operands
// are ready, and values of one level over equal extents are one fused loop. Then a value that only a later loop reads
// sinks into that loop, so that it is never stored.
//
//   t0 = exp(x)               level 1:  loop { t0 = exp(x); t1 += t0 }     t0 is stored
//   t1 = sum(t0)      ==>     level 2:  loop { t2 = sin(x); t3 = t0 / t1 * t2 }
//   t2 = sin(x)
//   t3 = t0 / t1 * t2                   t2 sank from level 1
#pragma once
#include <algorithm>
#include <constgrad/plan/placement.hpp>

namespace constgrad::detail {

/// Phases run in the order of their numbers, so that all that can fail comes before the first write to an output.
inline constexpr int shapes_phase = 0;  ///< checks and extents that depend on no array
inline constexpr int risky_phase = 1;   ///< whatever else can fail, and what that needs
inline constexpr int safe_phase = 2;
inline constexpr int phase_count = 3;

struct Timing {
  int phase = safe_phase;
  int level = 0;         ///< within a level come the scalars, and then the loops and kernels, which are independent
  int ready = 0;         ///< the first level at which a user outside its loop can read it
  int domain = absent;   ///< of a value that a loop computes: equal for loops over equal extents in the same order
  int time = 0;          ///< the phase, the level and the half of it, in one number
  int last_read = 0;     ///< of a base: the time at which its live range ends
  bool escapes = false;  ///< it is read outside its own loop
};

class Schedule {
 public:
  constexpr Schedule(const Placement& placement, bool fusion)
      : timing(placement.values.size),
        order(placement.values.size),
        placement_(placement),
        values_(placement.values.data),
        links_(placement.links.data),
        fusion_(fusion) {
    assign_phases();
    assign_levels();
    if (domains_.size > 0) sink_into_later_loops();
    sort_by_time();
    find_live_ranges();
  }

  /// Whether operand k of `id` may stay in a register of the loop that computes `id`.
  constexpr bool can_fuse(int id, int k) const {
    const int operand = links_[values_[id].first_input + k];
    return fusion_ && timing.data[id].domain != absent && timing.data[id].domain == timing.data[operand].domain &&
           timing.data[id].phase == timing.data[operand].phase &&
           values_[operand].op->category == Category::elementwise &&
           (values_[id].op->category != Category::update || k == 1);
  }

  /// Rematerialisation: whether the loop of `id` computes its operand k again. That is a sum or a product of broadcast
  /// arguments, such as each point less each centre, which is far larger than they are and quicker to make than to
  /// load.
  constexpr bool recomputes(int id, int k) const {
    const int operand = links_[values_[id].first_input + k];
    const PlacedValue& value = values_[operand];
    const Role role = value.op->role;
    if (value.rank < 2 || !fusion_ || (role != Role::add && role != Role::sub && role != Role::mul) ||
        timing.data[id].domain == absent || (values_[id].op->category == Category::update && k != 1))
      return false;
    return is_broadcast_argument(placement_.input(operand, 0)) && is_broadcast_argument(placement_.input(operand, 1));
  }

  constexpr bool same_loop(int a, int b) const {
    return a == b || (fusion_ && timing.data[a].domain != absent && timing.data[a].domain == timing.data[b].domain &&
                      timing.data[a].time == timing.data[b].time);
  }

  /// The value whose extents a loop that computes `id` runs over: itself, an update's part, or what is reduced.
  constexpr int iteration_space(int id) const {
    const Category category = values_[id].op->category;
    return category == Category::elementwise ? id
                                             : links_[values_[id].first_input + (category == Category::update ? 1 : 0)];
  }

  /// Whether the value is one scalar, copied into every entry.
  constexpr bool is_fill(int id) const {
    return values_[id].op->role == Role::identity && values_[values_[links_[values_[id].first_input]].base].rank == 0;
  }

  List<Timing> timing;  ///< by value
  List<int> order;      ///< the values, by time

 private:
  /// An extent can overflow, and memory is taken by it.
  static constexpr bool can_fail(const PlacedValue& value) {
    return value.op->category == Category::check || value.op->can_fail || value.is_extent;
  }

  /// Of one that nothing overwrites.
  constexpr bool is_broadcast_argument(int id) const {
    const int base = values_[id].base;
    if (values_[base].op->role != Role::argument || values_[base].rank == 0 || placement_.is_donated(base))
      return false;
    const StridedLayout& entries = placement_.layout(id);
    for (int axis = 0; axis < entries.rank(); ++axis)
      if (entries.strides[axis].is(0) && !entries.extents[axis].is_constant()) return true;
    return false;
  }

  constexpr int end_of_time() const { return 2 * phase_count * levels_; }

  constexpr void assign_phases() {
    const List<AntiDependence>& edges = placement_.anti_dependences;
    for (int id = timing.size, edge = edges.size; id-- > 0;) {
      const PlacedValue& value = values_[id];
      if (can_fail(value)) timing.data[id].phase = value.is_early ? shapes_phase : risky_phase;
      for (int k = 0; timing.data[id].phase != safe_phase && k < value.arity; ++k) {
        int& operand_phase = timing.data[links_[value.first_input + k]].phase;
        if (timing.data[id].phase < operand_phase) operand_phase = timing.data[id].phase;
      }
      for (; edge > 0 && edges.data[edge - 1].writer == id; --edge) {
        int& reader_phase = timing[edges[edge - 1].reader].phase;
        reader_phase = std::min(reader_phase, timing[id].phase);
      }
    }
  }

  constexpr int domain_of(int id) {
    const List<IndexExpr>& extents = placement_.layout(iteration_space(id)).extents;
    for (int domain = 0; extents.size > 0 && domain < domains_.size; ++domain) {
      const Domain& known = domains_.data[domain];
      bool is_equal = known.inner == values_[id].inner && known.rank == extents.size;
      for (int axis = 0; is_equal && axis < extents.size; ++axis) is_equal = known.extents[axis] == extents.data[axis];
      if (is_equal) return domain;
    }
    return domains_.insert({extents.data, extents.size, values_[id].inner});
  }

  constexpr bool is_tiny(int id) const {
    Index size = 1;
    for (const IndexExpr extent : placement_.layout(id).extents) {
      if (!extent.is_constant() || extent.value > cost::tiny_loop_entries) return false;
      size *= extent.value;
      if (size > cost::tiny_loop_entries) return false;
    }
    return true;
  }

  /// Updates that fill zeros touch different entries, and those that add commute, so one loop may do several of a sort.
  constexpr bool updates_beside(int id, int k) const {
    const OpInfo& update = *values_[id].op;
    if (!fusion_ || update.category != Category::update || k != 0) return false;
    const int target = placement_.input(id, 0);
    if (target == placement_.input(id, 1)) return false;
    const OpInfo& earlier = *values_[target].op;
    if (update.role == Role::set_slice || earlier.role == Role::set_slice) return false;
    // Windows that may overlap are summed in tiles, which a tiny loop cannot repay.
    if (!update.overwrites && is_tiny(placement_.input(id, 1))) return false;
    return earlier.role == Role::uninitialised ||
           (earlier.category == Category::update && earlier.overwrites == update.overwrites &&
            timing[id].domain == timing[target].domain);
  }

  /// As soon as possible, but never before a check that came earlier in the program.
  constexpr void assign_levels() {
    const List<AntiDependence>& edges = placement_.anti_dependences;
    int after_last_check = 0;
    for (int id = 0, edge = 0; id < timing.size; ++id) {
      const PlacedValue& value = values_[id];
      Timing& own = timing.data[id];
      if (value.op->role == Role::result) {
        own = timing.data[links_[value.first_input]];
        continue;
      }
      if (own.phase == risky_phase) own.level = after_last_check;
      if (value.op->category == Category::reduction || value.op->category == Category::update ||
          (value.op->category == Category::elementwise && value.rank > 0)) {
        own.domain = domain_of(id);
        // Fills come first, so that adding into one does not put a loop behind those that it shares work with.
        if (own.level == 0 && !is_fill(id)) own.level = 1;
      }
      for (int k = 0; k < value.arity; ++k)
        if (timing.data[links_[value.first_input + k]].ready > own.level) wait_for_operand(id, k);
      for (; edge < edges.size && edges.data[edge].writer == id; ++edge) {
        const Timing& reader = timing[edges[edge].reader];
        if (reader.phase == own.phase) own.level = std::max(own.level, reader.ready);
      }
      own.ready = own.level + (own.domain != absent || value.op->category == Category::opaque ? 1 : 0);
      if (own.phase == risky_phase && can_fail(value)) after_last_check = own.ready;
      if (own.level >= levels_) levels_ = own.level + 1;
    }
  }

  constexpr void wait_for_operand(int id, int k) {
    Timing& own = timing.data[id];
    const Timing& operand = timing.data[links_[values_[id].first_input + k]];
    if (operand.phase != own.phase) return;
    const int level = can_fuse(id, k) || updates_beside(id, k) ? operand.level : operand.ready;
    if (level > own.level) own.level = level;
  }

  /// A value that only later loops read moves into the first of them.
  constexpr void sink_into_later_loops() {
    const int unread = levels_;
    List<int> latest(timing.size, unread);
    for (const int id : placement_.outputs) latest[id] = 0;
    for (const AntiDependence edge : placement_.anti_dependences) latest[edge.reader] = 0;
    for (int id = timing.size; id-- > 0;) {
      const PlacedValue& value = values_[id];
      int& level = timing.data[id].level;
      if (latest.data[id] != unread && latest.data[id] > level && !value.op->can_fail) level = latest.data[id];
      for (int k = 0; k < value.arity; ++k) {
        int& of_operand = latest.data[links_[value.first_input + k]];
        of_operand = !can_fuse(id, k) ? 0 : of_operand < level ? of_operand : level;
      }
    }
  }

  /// A counting sort, which is stable. So within one time, operands still come before their users.
  constexpr void sort_by_time() {
    List<int> next(end_of_time() + 1);
    for (int id = 0; id < timing.size; ++id) {
      Timing& own = timing.data[id];
      const bool is_second_half =
          own.domain != absent || values_[id].op->category == Category::opaque || values_[id].op->role == Role::result;
      own.time = 2 * (own.phase * levels_ + own.level) + (is_second_half ? 1 : 0);
      ++next.data[own.time + 1];
    }
    for (int time = 1; time < next.size; ++time) next.data[time] += next.data[time - 1];
    for (int id = 0; id < timing.size; ++id) order.data[next.data[timing.data[id].time]++] = id;
  }

  constexpr void find_live_ranges() {
    for (int id = 0; id < timing.size; ++id) {
      const PlacedValue& value = values_[id];
      for (int k = 0; k < value.arity && value.op->role != Role::shape_of; ++k) {
        const int operand = links_[value.first_input + k];
        if (values_[operand].rank > 0) {
          note_array_read(id, k);
        } else {
          timing.data[operand].escapes = true;
        }
      }
    }
    for (const int id : placement_.outputs) {
      timing[id].escapes = true;
      timing[values_[id].base].last_read = end_of_time() + 1;
    }
  }

  constexpr void note_array_read(int id, int k) {
    if ((can_fuse(id, k) && same_loop(id, links_[values_[id].first_input + k])) || recomputes(id, k)) return;
    const OpInfo& op = *values_[id].op;
    const int operand = links_[values_[id].first_input + k];
    timing.data[operand].escapes = true;
    // Later loops read a located vector through its address.
    const int until = op.role == Role::address && k == 0 ? end_of_time() + 1 : timing.data[id].time;
    int& last_read = timing.data[values_[operand].base].last_read;
    if (until > last_read) last_read = until;
    // A check's message shows its shapes.
    for (int axis = 0; op.category == Category::check && axis < values_[operand].arity; ++axis)
      timing[placement_.input(operand, axis)].escapes = true;
  }

  struct Domain {
    const IndexExpr* extents = nullptr;
    int rank = 0, inner = 0;
  };

  const Placement& placement_;
  const PlacedValue* values_;
  const int* links_;
  bool fusion_;
  List<Domain> domains_;
  int levels_ = 1;
};

}  // namespace constgrad::detail
