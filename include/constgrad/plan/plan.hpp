// A Plan: the steps that evaluate a Program, with its loops fused and its memory laid out.
#pragma once
#include <array>
#include <constgrad/core/view.hpp>
#include <constgrad/ir/program.hpp>
#include <cstdint>

namespace constgrad::detail {

/// A scalar lives in the register `slot` of its dtype. An array is reached through `access`.
struct Operand {
  DType dtype = 0;
  int slot = 0;
  int access = -1;
};

struct Access {
  enum Base { argument, buffer, scalar };
  Base base = scalar;
  int index = 0;
  DType dtype = 0;
  IndexExpr offset;
  int rank = 0, extents = 0, strides = 0;  ///< runs of the Plan's terms
  Layout layout;
};

struct Buffer {
  DType dtype = 0;
  int first = 0, access = 0;  ///< the first value that it holds, and its access
  Index stack = -1;           ///< its offset on the stack, or -1 if it comes from the Workspace
  int output = -1;            ///< the output whose storage it is, whenever that can be written in place
};

/// The slot of a step's result, and those of up to three operands, as one number that the compiler folds.
using SlotList = std::uint64_t;
CONSTGRAD_INLINE constexpr int slot_in(SlotList slots, int k) { return static_cast<int>(slots >> 16 * k & 0xffffU); }

/// Their dtypes likewise, and then the number of operands. Where sincos_pair are computed together, the other's result
/// counts as a second operand.
using Signature = unsigned;
constexpr DType dtype_in(Signature signature, int k) { return static_cast<DType>(signature >> 5 * k & 31U); }
constexpr int arity_in(Signature signature) { return static_cast<int>(signature >> 20); }

/// One step of a Plan, or of the body of a loop. In a body, slots are the loop's own.
struct Step {
  enum Kind {
    literal,
    argument,
    extent,
    compute,
    load,
    check,
    measure,
    kernel,
    allocate,
    bind,
    fill,
    loop,
    nothing,  // its twin did its work
    uniform,
    store,
    accumulate,
    reduce,  // only in a body
  };
  Kind kind = literal;
  const OpInfo* op = nullptr;
  DType dtype = 0;
  int slot = 0;
  int first = 0, count = 0;  ///< its operands, or the extents that it measures
  int index = 0;             ///< of its argument, access, buffer or loop
  long double value = 0;
  bool in_gradient = false;
  bool relaxed = false, probed = false;  ///< see speculation.hpp
  SlotList slots = 0;
  Signature signature = 0;

  constexpr bool is_wide() const { return kind == compute && count > 3; }
  constexpr bool touches_memory() const { return kind == load || kind >= store; }
};

/// The value of a literal step. Device code cannot hold the step itself.
template <class T> consteval T literal_of(const Step& step) { return from_literal<T>(step.value); }

/// Its accesses have its extents, with the fastest axis last.
struct Loop {
  int rank = 0, extents = 0;
  int first_step = 0, steps = 0;
  int first_access = 0, accesses = 0;
  unsigned dtypes = 0;  ///< a bit for each that the body holds
  int code = 0;         ///< the first loop that has the same body
  int zeroes = -1;      ///< a loop that only zeroes the memory which this one adds into, and so is done on the way
  bool tiny = false;
  bool only_zeroes = false;          ///< it fills one run of memory with zeros, and does nothing else
  DType probes = dtype_of<NoValue>;  ///< the dtype of the probed steps, if it speculates
};

struct PlanFacts {
  int registers = 0;
  unsigned dtypes = 0;
  Index stack_bytes = 0;
  int outputs = 0;  ///< the first of the operands that are the outputs
  DType probes = dtype_of<NoValue>;
  bool large = false;  ///< so that a call costs nothing beside it
  bool misfit = false;
  const OpInfo* failed_check = nullptr;
};

using PlanSizes = std::array<int, 8>;

template <PlanSizes Sizes> struct Plan {
  constexpr PlanSizes sizes() const {
    return {steps.size, bodies.size, operands.size, accesses.size, terms.size, formulas.size, buffers.size, loops.size};
  }

  FixedList<Step, Sizes[0]> steps;
  FixedList<Step, Sizes[1]> bodies;
  FixedList<Operand, Sizes[2]> operands;
  FixedList<Access, Sizes[3]> accesses;
  FixedList<IndexExpr, Sizes[4]> terms;
  FixedList<IndexFormula, Sizes[5]> formulas;
  FixedList<Buffer, Sizes[6]> buffers;
  FixedList<Loop, Sizes[7]> loops;
  PlanFacts facts;
};

}  // namespace constgrad::detail
