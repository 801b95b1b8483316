// Where an operation on handles is recorded. JAX finds it the same way, in `find_top_trace`.
#pragma once
#include <constgrad/trace/branch.hpp>
#include <constgrad/trace/ref.hpp>

namespace constgrad::detail {

/// The trace that one operation goes into: that of the innermost function or body being traced, if an operand is in it
/// or around it. Otherwise an operand's trace of constants, or a new one.
class InsertionPoint {
 public:
  /// The operands are handles, numbers, or trees of them.
  template <class... X> constexpr explicit InsertionPoint(const X&... operands) { (consider(operands), ...); }
  constexpr explicit InsertionPoint(Trace& trace) : trace_(&trace), is_found_(true), is_final_(true) {}

  InsertionPoint(const InsertionPoint&) = delete;
  InsertionPoint& operator=(const InsertionPoint&) = delete;
  constexpr ~InsertionPoint() {
    if (owns_ && --trace_->owners == 0) delete trace_;
  }

  constexpr Trace& trace() {
    if (!is_found_) start_trace();
    return *trace_;
  }

  /// The node of an operand in this trace. A number becomes a literal of this dtype.
  constexpr int id(const Ref& ref, DType dtype) {
    if (ref.id == absent) return trace().literal(ref.number, dtype);
    if (reads_entries && ref.trace->aliases.changes > 0) ref.note_read();
    return ref.trace == trace_ ? ref.id : import(ref);
  }

  constexpr Ref ref(int id) const { return {trace_, id}; }

  bool reads_entries = true;  ///< and not only the operands' shapes

 private:
  template <Handle H> constexpr void consider(const H& handle) {
    if (is_final_) return;
    const Ref& operand = handle.ref();
    if (operand.id == absent || (is_found_ && operand.owns)) return;
    trace_ = operand.trace->has_inner ? &operand.trace->innermost() : operand.trace;
    is_found_ = true;
    is_final_ = !operand.owns;
  }
  template <class X> constexpr void consider([[maybe_unused]] const X& operand) {
    if constexpr (IsBranch<X>) for_each_leaf(operand, [this](const auto& leaf) { this->consider(leaf); });
  }

  constexpr void start_trace() {
    trace_ = new Trace(4);
    trace_->owners = 1;
    is_found_ = true;
    owns_ = true;
  }

  /// Captures a traced value, or copies a constant over from the trace that its handle owns.
  constexpr int import(const Ref& ref) {
    if (!ref.owns) return trace_->capture(*ref.trace, ref.id);
    trace_->has_closures = trace_->has_closures || ref.trace->has_closures;
    trace_->keep(*ref.trace);
    trace_->report(ref.trace->fault);
    if (std::exchange(ref.trace->owes_report, false)) trace_->owes_report = trace_->owners > 0;
    const Program from = ref.trace->view();
    List<bool> live(from.size);
    live[ref.id] = true;
    from.mark_live(live.data);
    return trace_->inline_nodes(from, nullptr, live)[ref.id];
  }

  Trace* trace_ = nullptr;
  bool is_found_ = false;  ///< under GCC's -fsanitize=undefined, comparing `trace_` with null is not constant
  bool is_final_ = false;
  bool owns_ = false;
};

}  // namespace constgrad::detail
