// What a handle holds.
#pragma once
#include <constgrad/trace/trace.hpp>

namespace constgrad::detail {

struct Ref;

/// Where a part lies in the handle that an assignment to it changes. See ops/assignment.hpp.
struct Origin {
  Ref* whole;
  Trace* trace;  ///< that of the two nodes
  int root;      ///< the whole, as it was when the part was taken
  int part;      ///< some views of that
};

/// A node of a trace, or a number that belongs to none yet.
/// Operations on such numbers go into a small trace that their handles own, until they meet a traced value.
struct Ref {
  constexpr explicit Ref(long double given = 0) : number(given) {}
  constexpr Ref(Trace* in, int node)
      : trace(in), id(node), name{&in->aliases, ++in->aliases.last_name}, owns(in->owners > 0) {
    if (owns) ++trace->owners;
  }

  // With a trivial copy, GCC 12's constant evaluator would also corrupt handles that are passed by value.
  // Each operation makes several copies, so this calls nothing in the usual case.
  /// The copy of a view is a view. Any other is a new whole value.
  constexpr Ref(const Ref& other)
      : trace(other.trace), id(other.id), name(other.name), number(other.number), owns(other.owns) {
    if (id == absent) return;
    if (owns) ++trace->owners;
    if (name.id < 0 && !other.is_reference) return;
    if (trace->aliases.changes > 0) other.note_read();
    if (name.id != 0) name = {&trace->aliases, ++trace->aliases.last_name};
  }

  Ref& operator=(const Ref&) = delete;

  constexpr ~Ref() {
    if (owns && !is_reference && --trace->owners == 0) delete trace;
  }

  /// Takes the other's value. It keeps its name if the book of that name is sure to last.
  constexpr void take(const Ref& other) {
    const bool is_traced = other.id != absent && !other.owns;
    if (name.id > 0 && name.id <= name.book->last_captured) trace->report(TraceFault::write_to_capture);
    if (owns && is_traced) other.trace->keep(*trace);
    const bool keeps_name = id != absent && (is_traced || (other.id != absent && same(trace, other.trace)));
    if (other.owns && !is_reference) ++other.trace->owners;
    if (owns && !is_reference && --trace->owners == 0) delete trace;
    trace = other.trace;
    id = other.id;
    number = other.number;
    owns = other.owns;
    expression = 0;
    if (keeps_name) return;
    name = {};
    if (id != absent) name = {&trace->aliases, ++trace->aliases.last_name};
  }

  /// The same value, of which no read counts. What is made from it must be checked in its turn.
  constexpr Ref unchecked() const { return {*this, AliasName{}}; }

  /// The same value as a new whole, which is a read of it.
  constexpr Ref detached() const {
    if (id == absent) return Ref(number);
    note_read();
    return {trace, id};
  }

  constexpr void note_read() const {
    if ((name.id != 0 && name.book->is_stale(name.id)) || (expression != 0 && trace->aliases.is_stale(expression)))
      trace->report(TraceFault::aliasing);
  }

  Trace* trace = nullptr;
  int id = absent;
  AliasName name{};
  int expression = 0;      ///< among its trace's Aliases, if Eigen would compute it only when it is read
  long double number = 0;  ///< if there is no node
  bool owns = false;
  bool is_computed = false;   ///< it began as an expression, so in Eigen nothing can have been assigned to it
  bool is_reference = false;  ///< its trace owns it, and any assignment to it reaches its origin
  bool has_origin = false;    ///< under GCC's -fsanitize=undefined, comparing a pointer with null is not constant
  Origin origin{};

 private:
  constexpr Ref(const Ref& other, AliasName given)
      : trace(other.trace), id(other.id), name(given), number(other.number), owns(other.owns) {
    if (owns) ++trace->owners;
  }
};

/// What a traced function computes with. trace/expr.hpp defines them.
template <class X>
concept Handle = requires { typename X::HandleType; };

}  // namespace constgrad::detail
