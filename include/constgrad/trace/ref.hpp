// What a handle holds.
#pragma once
#include <constgrad/ir/builder.hpp>
#include <constgrad/trace/aliases.hpp>

namespace constgrad::detail {

/// The Builder that a function's handles record into, with what only they need of it.
struct Trace : Builder {
  using Builder::Builder;

  Aliases aliases;
  int owners = 0;  ///< the handles that keep a trace of constants alive. 0 for the trace of a function
};

/// A node of a trace, or a number that belongs to none yet.
/// Operations on such numbers go into a small trace that their handles own, until they meet a traced value.
struct Ref {
  constexpr explicit Ref(long double given = 0) : number(given) {}
  constexpr Ref(Trace* in, int node) : trace(in), id(node), name(++in->aliases.last_name), owns(in->owners > 0) {
    if (owns) ++trace->owners;
  }

  // With a trivial copy, GCC 12's constant evaluator would also corrupt handles that are passed by value.
  // Each operation makes several copies, so this calls nothing in the usual case.
  constexpr Ref(const Ref& other)
      : trace(other.trace),
        id(other.id),
        name(other.name > 0 ? ++trace->aliases.last_name : other.name),
        number(other.number),
        owns(other.owns) {
    if (owns) ++trace->owners;
    if (id != absent && trace->aliases.stale.size > 0) other.note_read();
  }

  constexpr Ref& operator=(const Ref& other) {  // NOLINT(bugprone-unhandled-self-assignment): the count rises first
    if (other.id != absent && other.trace->aliases.stale.size > 0) other.note_read();
    if (name < 0) trace->aliases.write(name);
    if (other.owns) ++other.trace->owners;
    if (owns && --trace->owners == 0) delete trace;
    trace = other.trace;
    id = other.id;
    name = id == absent ? 0 : ++trace->aliases.last_name;
    number = other.number;
    owns = other.owns;
    has_whole = false;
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

  constexpr void note_read() const {
    if (trace->aliases.is_stale(name)) trace->has_lost_write = true;
  }

  Trace* trace = nullptr;
  int id = absent;
  int name = 0;            ///< of the handle, among its trace's Aliases
  long double number = 0;  ///< if there is no node
  bool owns = false;
  bool has_whole = false;  ///< under GCC's -fsanitize=undefined, comparing a pointer with null is not constant
  Ref* whole = nullptr;    ///< what an assignment to this temporary changes. See ops/assignment.hpp
};

/// Not constexpr. A trace of constants is seen by no diagnostic.
inline void cannot_assign_to_a_part_of_a_const_or_temporary_value() {}

constexpr void report_refused_write(Trace& trace) {
  if (trace.owners > 0) cannot_assign_to_a_part_of_a_const_or_temporary_value();
  trace.has_refused_write = true;
}

/// What a traced function computes with. trace/expr.hpp defines them.
template <class X>
concept Handle = requires { typename X::HandleType; };

}  // namespace constgrad::detail
