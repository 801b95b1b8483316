// What the handles of one function, or of one capturing body, record into.
#pragma once
#include <algorithm>
#include <constgrad/ir/builder.hpp>
#include <constgrad/trace/aliases.hpp>
#include <constgrad/trace/magnitudes.hpp>

namespace constgrad::detail {

/// A value of which only the dtype and the shape are known, in a trial run of the bodies of Owner. No result may depend
/// on one. See transforms/closures.hpp.
template <class Owner> struct Unspecified : OpOf<Category::terminal> {
  static constexpr std::string_view name = "Unspecified";
  static constexpr Role role = Role::unspecified;

  /// `fixed` is negative for an extent that is unknown too.
  static constexpr int add(Builder& builder, DType dtype, const Index* fixed, int rank) {
    List<int> shape(rank);
    for (int axis = 0; axis < rank; ++axis)
      shape[axis] = fixed[axis] >= 0 ? builder.index(fixed[axis]) : add(builder, dtype_of<Index>, nullptr, 0);
    return builder.add(op_info<Unspecified>, dtype, {builder.shape_node(shape)}, shape);
  }
};

/// Not constexpr. Such a loop belongs to no function's trace, so this is the only way to refuse it.
inline void a_body_captures_but_the_result_of_its_loop_is_constant_and_unused() {}

/// A handle that a trace owns, so that a member can return it by reference. GCC 12 cannot run a virtual destructor.
struct OwnedByTrace {
  void (*destroy)(OwnedByTrace*);
};

/// The Builder that a function's handles record into, with what only they need of it.
struct Trace : Builder {
  using Builder::Builder;

  constexpr ~Trace() {
    if (fault == TraceFault::nothing_traced && owes_report)
      a_body_captures_but_the_result_of_its_loop_is_constant_and_unused();
    for (OwnedByTrace* const handle : owned_) handle->destroy(handle);
    for (Trace* const constants : kept_)
      if (--constants->owners == 0) delete constants;
    for (Trace* const body : bodies) delete body;
  }

  /// A copy of `value` that lasts as long as the trace.
  template <class T> constexpr T& own(const T& value) {
    auto* const held = new Held<T>{{&Held<T>::release}, value};
    owned_.push(held);
    return held->value;
  }

  /// A function's trace keeps a trace of constants alive, once its handles may refer to that one's.
  constexpr void keep(Trace& constants) {
    if (owners > 0 || constants.owners == 0 || constants.is_kept) return;
    constants.is_kept = true;
    constants.keeper = this;
    constants.aliases.keeper = &aliases;
    aliases.changes += constants.aliases.changes;
    ++constants.owners;
    kept_.push(&constants);
  }

  /// The first fault stays.
  constexpr void report(TraceFault found) {
    if (fault == TraceFault::none) fault = found;
  }

  /// The trace of the innermost body that is being recorded inside this one, or else this.
  constexpr Trace& innermost() { return has_inner ? inner->innermost() : *this; }
  /// The trace of the function.
  constexpr Trace& outermost() { return has_outer ? outer->outermost() : *this; }

  /// The node here for the node `id` of a trace around this one. It is one more argument of each body between them.
  /// If that trace is no such one, an assignment has let a handle out of its body.
  constexpr int capture(Trace& from, int id) {
    if (same(this, &from)) return id;
    const int source = has_outer ? outer->capture(from, id) : id;
    const Program around = has_outer ? outer->view() : from.view();
    const Node node = around.nodes[source];
    Index fixed[max_rank + 1]{};
    for (int axis = 0; axis < node.rank; ++axis) fixed[axis] = around.fixed_extent(source, axis);
    if (!has_outer) {
      report(TraceFault::write_to_capture);
      return Unspecified<Trace>::add(*this, node.dtype, fixed, node.rank);
    }
    if (node.op->role == Role::literal) return literal(node.payload, node.dtype);
    const auto k = static_cast<int>(std::find(captured.begin(), captured.end(), source) - captured.begin());
    if (k == captured.size) captured.push(source);
    return argument(parameters + k, node.dtype, fixed, node.rank);
  }

  /// Its own, or else one of the bodies or the constants that it keeps.
  constexpr TraceFault first_fault() {
    for (Trace* const body : bodies) report(body->first_fault());
    for (const Trace* const constants : kept_) report(constants->fault);
    if (indexes_transpose && has_transpose) report(TraceFault::linear_index);
    return fault;
  }

  Aliases aliases;
  Magnitudes magnitudes{*this};
  TraceFault fault = TraceFault::none;
  int owners = 0;  ///< the handles that keep a trace of constants alive. 0 for the trace of a function
  bool is_kept = false;
  Trace* keeper = nullptr;     ///< if it `is_kept`
  bool owes_report = false;    ///< it has a fault that no function's trace has taken over
  bool has_transpose = false;  ///< so a matrix may be one that Eigen would store by rows

  // For bodies that capture. Under GCC's -fsanitize=undefined, comparing a pointer with null is not constant.
  Trace *outer = nullptr, *inner = nullptr;
  bool has_outer = false, has_inner = false;
  bool has_closures = false;  ///< it may hold nodes that only compile/replay.hpp understands
  bool skips_bodies = false;  ///< it records their calls, but does not run them
  int parameters = 0;         ///< of a body: its arguments before those that it captures
  List<int> captured;         ///< of a body: nodes of the outer trace
  List<Trace*> bodies;        ///< of a function: all that were opened inside it, at any depth
  List<Trace*> parts;         ///< those of them that a placeholder names

 private:
  template <class T> struct Held : OwnedByTrace {
    static constexpr void release(OwnedByTrace* base) { delete static_cast<Held*>(base); }
    T value;
  };

  List<OwnedByTrace*> owned_;
  List<Trace*> kept_;
};

}  // namespace constgrad::detail
