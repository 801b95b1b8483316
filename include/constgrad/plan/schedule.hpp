// Planning, second part: when each value is computed, and which share a loop.
#pragma once
#include <constgrad/plan/placement.hpp>

namespace constgrad::detail {

/// All that can fail comes before the first write to an output.
enum Phase : int {
  shapes_phase,  ///< checks and extents that depend on no array
  risky_phase,   ///< whatever else can fail, and what that needs
  safe_phase,
};

struct Timing {
  int phase = safe_phase;
  int level = 0;    ///< within a level come the scalars, and then the loops and kernels, which are independent
  int domain = -1;  ///< of a value that a loop computes: equal for loops over equal extents in the same order
  int time = 0;     ///< phase, level and part in one number
  int last_read = 0;
  bool kept = false;  ///< read outside its own loop
};

class Schedule {
 public:
  constexpr Schedule(const Placement& placement, bool fusion)
      : timing(placement.values.size), p_(placement), fusion_(fusion) {
    assign_phases();
    assign_levels();
    postpone();
    sort();
  }

  /// Whether operand k of `id` may stay in a register of the loop that computes `id`.
  constexpr bool can_fuse(int id, int k) const {
    const int from = p_.links.data[p_.values.data[id].inputs + k];
    const Timing &at = timing.data[id], &before = timing.data[from];
    return fusion_ && at.domain >= 0 && at.domain == before.domain && at.phase == before.phase &&
           p_.values.data[from].op->category == Category::elementwise &&
           (p_.values.data[id].op->category != Category::update || k == 1);
  }

  constexpr bool same_loop(int a, int b) const {
    return a == b || (fusion_ && timing.data[a].domain >= 0 && timing.data[a].domain == timing.data[b].domain &&
                      timing.data[a].time == timing.data[b].time);
  }

  /// The value whose extents a loop that computes `id` runs over.
  constexpr int looped(int id) const {
    const Category category = p_.values.data[id].op->category;
    return category == Category::elementwise ? id : p_.input(id, category == Category::update ? 1 : 0);
  }

  /// Whether the value is one scalar, copied into every entry.
  constexpr bool is_fill(int id) const {
    return p_.values[id].op->role == Role::identity && p_.values[p_.values[p_.input(id, 0)].home].rank == 0;
  }

  List<Timing> timing;
  List<int> order;

 private:
  constexpr bool is_gate(const Placed& value) const {
    return value.op->category == Category::check || value.op->can_fail || value.is_extent;
  }

  /// Updates that overwrite touch different entries, and those that add commute, so one loop may do several of a sort.
  constexpr bool fills_beside(int id, int base) const {
    const OpInfo& op = *p_.values[base].op;
    const OpInfo& update = *p_.values[id].op;
    if (!fusion_ || update.category != Category::update || base != p_.input(id, 0) || base == p_.input(id, 1))
      return false;
    return op.role == Role::uninitialised || (op.category == Category::update && op.overwrites == update.overwrites &&
                                              timing[id].domain == timing[base].domain);
  }

  constexpr void assign_phases() {
    for (int id = p_.values.size; id-- > 0;) {
      const Placed& value = p_.values.data[id];
      int& phase = timing.data[id].phase;
      if (is_gate(value)) phase = value.early ? shapes_phase : risky_phase;
      if (phase == safe_phase) continue;
      for (int k = 0; k < value.arity; ++k)
        timing[p_.input(id, k)].phase = std::min(phase, timing[p_.input(id, k)].phase);
    }
  }

  constexpr int domain_of(int id) {
    const List<IndexExpr>& extents = p_.place(looped(id)).extents;
    if (extents.size == 0) return domains_.push(id);
    for (int domain = 0; domain < domains_.size; ++domain) {
      const int first = domains_.data[domain];
      if (p_.values.data[first].inner != p_.values.data[id].inner) continue;
      const List<IndexExpr>& other = p_.place(looped(first)).extents;
      bool equal = other.size == extents.size;
      for (int axis = 0; equal && axis < extents.size; ++axis) equal = other.data[axis] == extents.data[axis];
      if (equal) return domain;
    }
    return domains_.push(id);
  }

  /// As soon as possible, but never before a check that came earlier in the program.
  constexpr void assign_levels() {
    List<int> ready(p_.values.size);
    for (int id = 0, floor = 0; id < p_.values.size; ++id) {
      const Placed& value = p_.values.data[id];
      Timing& at = timing.data[id];
      const Category category = value.op->category;
      if (value.op->role == Role::result) {
        at = timing[p_.input(id, 0)], ready[id] = ready[p_.input(id, 0)];
        continue;
      }
      if (category == Category::reduction || category == Category::update ||
          (category == Category::elementwise && value.rank > 0))
        at.domain = domain_of(id);
      at.level = at.phase == risky_phase ? floor : 0;
      // Fills come first, so that adding into one does not put a loop behind those that it shares work with.
      if (at.domain >= 0 && at.level == 0 && !is_fill(id)) at.level = 1;
      for (int k = 0, from = 0; k < value.arity; ++k)
        if (from = p_.links.data[value.inputs + k]; timing.data[from].phase == at.phase && ready.data[from] > at.level)
          at.level = std::max(at.level, can_fuse(id, k) || fills_beside(id, from) ? timing[from].level : ready[from]);
      ready.data[id] = at.level + (at.domain >= 0 || category == Category::opaque ? 1 : 0);
      if (at.phase == risky_phase && is_gate(value)) floor = ready[id];
      if (at.level >= levels_) levels_ = at.level + 1;
    }
  }

  /// A value that only later loops read moves into the first of them, so that it need not be stored.
  constexpr void postpone() {
    if (domains_.size == 0) return;
    List<int> latest(p_.values.size, levels_);
    for (const int id : p_.outputs) latest[id] = 0;
    for (int id = p_.values.size; id-- > 0;) {
      const Placed& value = p_.values.data[id];
      int& level = timing.data[id].level;
      if (latest.data[id] < levels_ && latest.data[id] > level && !value.op->can_fail) level = latest.data[id];
      for (int k = 0; k < value.arity; ++k) {
        int& operand = latest.data[p_.links.data[value.inputs + k]];
        operand = !can_fuse(id, k) ? 0 : operand < level ? operand : level;
      }
    }
  }

  constexpr void sort() {
    List<int> start(3 * 2 * levels_ + 1);
    for (int id = 0; id < p_.values.size; ++id) {
      Timing& at = timing.data[id];
      const OpInfo& op = *p_.values.data[id].op;
      const bool whole = at.domain >= 0 || op.category == Category::opaque || op.role == Role::result;
      at.time = 2 * (at.phase * levels_ + at.level) + (whole ? 1 : 0), ++start.data[at.time + 1];
    }
    for (int time = 1; time < start.size; ++time) start[time] += start[time - 1];
    order = List<int>(p_.values.size);
    for (int id = 0; id < p_.values.size; ++id) order.data[start.data[timing.data[id].time]++] = id, note_reads(id);
    for (const int id : p_.outputs) timing[id].kept = true, timing[p_.values[id].home].last_read = start.size;
  }

  constexpr void note_reads(int id) {
    const Placed& value = p_.values.data[id];
    if (value.op->role == Role::shape_of) return;
    for (int k = 0; k < value.arity; ++k) {
      const int from = p_.links.data[value.inputs + k];
      if (p_.values.data[from].rank == 0) {
        timing.data[from].kept = true;
      } else if (!can_fuse(id, k) || !same_loop(id, from)) {
        Timing& home = timing[p_.values[from].home];
        timing[from].kept = true, home.last_read = std::max(home.last_read, timing[id].time);
        // Later loops read it through the address.
        if (value.op->role == Role::address && k == 0) home.last_read = 3 * 2 * levels_ + 1;
      }
      // A check's message shows its shapes.
      if (value.op->category == Category::check && p_.values[from].op->role == Role::shape_of)
        for (int axis = 0; axis < p_.values[from].arity; ++axis) timing[p_.input(from, axis)].kept = true;
    }
  }

  const Placement& p_;
  bool fusion_;
  List<int> domains_;  ///< the first value of each
  int levels_ = 1;
};

}  // namespace constgrad::detail
