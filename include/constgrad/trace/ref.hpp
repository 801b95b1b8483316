// What a handle holds, and where an operation on handles is recorded.
#pragma once
#include <constgrad/ir/builder.hpp>

namespace constgrad::detail {

/// A node of a trace, or a number that belongs to none yet.
/// Operations on such numbers go into a small trace that their handles own, until they meet a traced value.
struct Ref {
  constexpr explicit Ref(long double number = 0) : literal(number) {}
  constexpr Ref(Trace* in, int node) : trace(in), id(node), name(++in->aliases.last_name), owns(in->owners > 0) {
    if (owns) ++trace->owners;
  }
  // With a trivial copy, GCC 12's constant evaluator would also corrupt handles that are passed by value.
  constexpr Ref(const Ref& other)
      : trace(other.trace), id(other.id), name(other.name_of_copy()), literal(other.literal), owns(other.owns) {
    if (owns) ++trace->owners;
  }
  constexpr Ref& operator=(const Ref& other) {  // NOLINT(bugprone-unhandled-self-assignment): the count rises first
    const int new_name = other.id < 0 ? 0 : other.name_of_value();
    if (name < 0) trace->aliases.write(name);
    if (other.owns) ++other.trace->owners;
    if (owns && --trace->owners == 0) delete trace;
    trace = other.trace, id = other.id, name = new_name, literal = other.literal, owns = other.owns;
    return *this;
  }
  constexpr ~Ref() {
    if (owns && --trace->owners == 0) delete trace;
  }

  /// The same value, as no view of anything.
  constexpr Ref detached() const {
    Ref copy = *this;
    if (name < 0) copy.name = ++trace->aliases.last_name;
    return copy;
  }

  // These run for each operation. Clang counts statements against its limit, so they are one statement each.
  constexpr bool note_read() const { return id >= 0 && trace->aliases.stale.size > 0 && trace->aliases.read(name); }
  constexpr int name_of_value() const { return note_read(), ++trace->aliases.last_name; }
  constexpr int name_of_copy() const { return name > 0 ? name_of_value() : (note_read(), name); }

  Trace* trace = nullptr;
  int id = -1;
  int name = 0;  ///< of the handle, among its trace's Aliases
  long double literal = 0;
  bool owns = false;
};

/// The trace that one operation goes into: that of its traced operands, or else a new one.
class InsertionPoint {
 public:
  constexpr InsertionPoint() = default;
  InsertionPoint(const InsertionPoint&) = delete;
  InsertionPoint& operator=(const InsertionPoint&) = delete;
  constexpr ~InsertionPoint() {
    if (owns_ && --trace_->owners == 0) delete trace_;
  }

  /// Call this for every operand before `trace`.
  constexpr void consider(const Ref& ref) {
    if (ref.id >= 0 && (!found_ || !ref.owns) && !settled_) trace_ = ref.trace, found_ = true, settled_ = !ref.owns;
  }

  constexpr Trace& trace() {
    if (!found_) trace_ = new Trace(4), trace_->owners = 1, found_ = owns_ = true;
    return *trace_;
  }

  constexpr int id(const Ref& ref, DType dtype) {
    if (reads_entries) ref.note_read();
    return ref.id < 0 ? trace().literal(ref.literal, dtype) : ref.trace == trace_ ? ref.id : import(ref);
  }

  constexpr Ref ref(int id) const { return {trace_, id}; }

  bool reads_entries = true;  ///< and not only the operands' shapes

 private:
  constexpr int import(const Ref& ref) {
    const Program from = ref.trace->view();
    List<bool> live(from.size);
    live[ref.id] = true;
    from.close(live.data);
    return trace_->splice(from, nullptr, live)[ref.id];
  }

  Trace* trace_ = nullptr;
  bool found_ = false, settled_ = false, owns_ = false;
};

}  // namespace constgrad::detail
