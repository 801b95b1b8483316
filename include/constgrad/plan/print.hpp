// A Plan as text, for tests and debuggers. `r3` is a register, and `s3` a slot of a loop's body.
#pragma once
#include <constgrad/ir/print.hpp>
#include <constgrad/plan/planner.hpp>

namespace constgrad::detail {

class PlanPrinter {
 public:
  explicit PlanPrinter(const Planner& planner) : draft_(planner.draft), formulas_(planner.placement.pool.formulas) {}

  std::string text() {
    for (int buffer = 0; buffer < draft_.buffers.size; ++buffer) print_buffer(buffer);
    for (const Step& step : draft_.steps) print_step(step);
    out_ << "return ";
    print_operands(draft_.facts.first_output, draft_.operands.size - draft_.facts.first_output, 'r');
    out_ << '\n';
    return out_.str();
  }

 private:
  std::string expr_text(IndexExpr expr) const {
    if (expr.is_constant()) return std::to_string(expr.value);
    const IndexFormula& formula = formulas_[expr.formula];
    const std::string a = expr_text(formula.a), b = expr_text(formula.b);
    switch (formula.kind) {
      case IndexFormula::scalar: return "r" + a;
      case IndexFormula::stride: return "stride(x" + a + ", " + b + ")";
      case IndexFormula::sum: return "(" + a + " + " + b + ")";
      case IndexFormula::product: return a + " * " + b;
      default: return "(" + a + " == 1 ? 0 : " + b + ")";
    }
  }

  std::string run_text(int first, int count) const {
    std::string all;
    for (int k = 0; k < count; ++k) all += (k == 0 ? "" : ", ") + expr_text(draft_.exprs[first + k]);
    return all;
  }

  /// As in `x0[offset; strides]`.
  std::string access_text(int index) const {
    const Access& access = draft_.accesses[index];
    const std::string number = std::to_string(access.index);
    const std::string bounds =
        access.is_bounded() ? " from " + std::to_string(access.begin) + " to " + expr_text(access.end) : "";
    if (access.base == Access::scalar) return "r" + number + bounds;
    const std::string base = (access.base == Access::argument ? "x" : "buffer") + number;
    return base + "[" + expr_text(access.offset) + (access.rank > 0 ? "; " : "") +
           run_text(access.strides, access.rank) + "]" + bounds;
  }

  void print_buffer(int index) {
    const Buffer& buffer = draft_.buffers[index];
    const Access& whole = draft_.accesses[buffer.access];
    out_ << "buffer" << index << ": " << dtype_name(buffer.dtype) << '[' << run_text(whole.extents, whole.rank) << ']';
    if (buffer.is_on_stack()) out_ << ", on the stack";
    if (buffer.output != absent) out_ << ", in output " << buffer.output;
    out_ << '\n';
  }

  void print_operands(int first, int count, char bank) {
    for (int k = 0; k < count; ++k) {
      const Operand& operand = draft_.operands[first + k];
      out_ << (k == 0 ? "" : ", ");
      out_ << (operand.access == absent ? bank + std::to_string(operand.slot) : access_text(operand.access));
    }
  }

  void print_computation(const Step& step, char bank) {
    const bool is_pair = step.op->has_sincos_pair && arity_in(step.signature) == 2;
    out_ << bank << step.slot;
    if (is_pair) out_ << ", " << bank << slot_in(step.slots, 2);
    out_ << " = ";
    print_op(out_, *step.op);
    out_ << (is_pair ? " and its partner " : " ");
    print_operands(step.first, step.count, bank);
    out_ << (step.relaxed ? ", relaxed" : "") << (step.probed ? ", probed" : "");
  }

  void print_step(const Step& step) {
    switch (step.kind) {
      case Step::nothing: return;
      case Step::loop: return print_loop(draft_.loops[step.loop_index()]);
      case Step::compute: print_computation(step, 'r'); break;
      case Step::literal: out_ << 'r' << step.slot << " = " << step.value; break;
      case Step::argument: out_ << 'r' << step.slot << " = x" << step.position(); break;
      case Step::load: out_ << 'r' << step.slot << " = " << access_text(step.access()); break;
      case Step::extent:
        out_ << 'r' << step.slot << " = extent(x" << step.extent_argument() << ", " << step.extent_axis() << ')';
        break;
      case Step::measure:
        out_ << "measure [" << run_text(step.first, step.count) << "] at " << step.entry_bytes() << " bytes";
        break;
      case Step::allocate: out_ << "allocate buffer" << step.buffer(); break;
      case Step::bind: out_ << "bind the outputs"; break;
      case Step::fill: out_ << access_text(step.access()) << " = identity of " << step.op->name; break;
      default:
        print_op(out_, *step.op);
        out_ << ' ';
        print_operands(step.first, step.count, 'r');
    }
    out_ << '\n';
  }

  void print_loop(const Loop& loop) {
    out_ << "loop over " << run_text(loop.extents, loop.rank) << (loop.zeroing == absent ? "" : ", zeroing") << ":\n";
    for (const Step& step : draft_.bodies.slice(loop.first_step, loop.first_step + loop.steps)) {
      if (step.kind == Step::nothing) continue;
      const std::string memory = step.touches_memory() ? access_text(loop.first_access + step.access()) : "";
      const int source = slot_in(step.slots, 1);
      out_ << "  ";
      switch (step.kind) {
        case Step::literal: out_ << 's' << step.slot << " = " << step.value; break;
        case Step::uniform: out_ << 's' << step.slot << " = r" << step.outer_slot(); break;
        case Step::load: out_ << 's' << step.slot << " = " << memory; break;
        case Step::store: out_ << memory << " = s" << source; break;
        case Step::accumulate: out_ << memory << " += s" << source; break;
        case Step::reduce: out_ << memory << " = " << step.op->name << ' ' << memory << ", s" << source; break;
        default: print_computation(step, 's');
      }
      out_ << '\n';
    }
  }

  const Draft& draft_;
  const List<IndexFormula>& formulas_;
  std::ostringstream out_;
};

inline std::string to_text(const Planner& planner) { return PlanPrinter(planner).text(); }

}  // namespace constgrad::detail
