// A Plan: the steps that evaluate a Program, with its loops fused and its memory laid out.
// It is plain tables that refer to each other by position. plan/ writes them, and exec/ turns them into code.
#pragma once
#include <array>
#include <constgrad/core/view.hpp>
#include <constgrad/plan/step.hpp>

namespace constgrad::detail {

inline constexpr std::size_t buffer_alignment = EIGEN_MAX_ALIGN_BYTES > 64 ? EIGEN_MAX_ALIGN_BYTES : 64;

/// A strided window onto an argument, a buffer or a register.
struct Access {
  enum Base { argument, buffer, scalar };
  constexpr bool is_bounded() const { return !end.is(absent); }

  Base base = scalar;
  int index = 0;  ///< the argument's position, the buffer, or the register's slot
  DType dtype = 0;
  IndexExpr offset;
  int rank = 0, extents = 0, strides = 0;  ///< runs of the Plan's index expressions
  Layout layout;
  Index begin = 0;  ///< if it is bounded, a loop reads zeros before this entry, and from `end` on
  IndexExpr end{absent};
};

/// Memory that values of one size hold in turn.
struct Buffer {
  constexpr bool is_on_stack() const { return stack_offset != absent; }

  DType dtype = 0;
  int first_value = 0;
  int access = 0;                     ///< to the whole of that value
  Index stack_offset = absent;        ///< `absent` if it comes from the Workspace
  int output = absent;                ///< the output whose storage it is, whenever that can be written in place
  bool may_replace_argument = false;  ///< also if that storage is the argument which was donated to the output
};

/// A fused loop. Its accesses have its extents, with the fastest axis last.
struct Loop {
  int rank = 0, extents = 0;
  int first_step = 0, steps = 0;  ///< a run of the Plan's `bodies`
  int first_access = 0, accesses = 0;
  unsigned dtypes = 0;   ///< a bit for each that the body holds
  int code = 0;          ///< the first loop that has the same body
  int zeroing = absent;  ///< a loop that only zeroes the memory which this one adds into, and so is done on the way
  bool is_tiny = false;
  bool is_segmented = false;         ///< some access is bounded
  bool only_zeroes = false;          ///< it fills one run of memory with zeros, and does nothing else
  DType probes = dtype_of<NoValue>;  ///< the dtype of the probed steps, if it speculates
};

struct PlanFacts {
  int registers = 0;
  int most_slots = 0;   ///< of the Plan's own steps, or of one loop's. Past `slot_limit` it cannot run
  unsigned dtypes = 0;  ///< a bit for each that has registers
  Index stack_bytes = 0;
  int first_output = 0;              ///< among the operands
  DType probes = dtype_of<NoValue>;  ///< as in a Loop
  bool is_large = false;             ///< so that a call costs nothing beside it
  bool always_fails = false;
  const OpInfo* failed_check = nullptr;  ///< if it does
};

using PlanSizes = std::array<int, 8>;

template <PlanSizes Sizes> struct Plan {
  constexpr PlanSizes sizes() const {
    return {steps.size, bodies.size, operands.size, accesses.size, exprs.size, formulas.size, buffers.size, loops.size};
  }

  FixedList<Step, Sizes[0]> steps;
  FixedList<Step, Sizes[1]> bodies;
  FixedList<Operand, Sizes[2]> operands;
  FixedList<Access, Sizes[3]> accesses;
  FixedList<IndexExpr, Sizes[4]> exprs;
  FixedList<IndexFormula, Sizes[5]> formulas;
  FixedList<Buffer, Sizes[6]> buffers;
  FixedList<Loop, Sizes[7]> loops;
  PlanFacts facts;
};

}  // namespace constgrad::detail
