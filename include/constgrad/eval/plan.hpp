// A Plan: the steps that evaluate a Program, with its loops fused and its memory laid out.
#pragma once
#include <array>
#include <constgrad/core/view.hpp>
#include <constgrad/trace/program.hpp>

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
  Term offset;
  int rank = 0, extents = 0, strides = 0;  ///< runs of the Plan's terms
  Layout layout;
};

struct Buffer {
  DType dtype = 0;
  int access = 0;    ///< the first value that it holds
  Index stack = -1;  ///< its offset on the stack, or -1 if it comes from the Workspace
  int output = -1;   ///< the output whose storage it is, whenever that can be written in place
};

/// One step of a Plan, or of the body of a loop. In a body, slots are the loop's own.
struct Step {
  enum Kind {
    literal,
    argument,
    extent,
    compute,
    load,
    check,
    kernel,
    allocate,
    bind,
    fill,
    loop,
    uniform,
    store,
    accumulate,
    reduce,  // only in a body
  };
  Kind kind = literal;
  const OpInfo* op = nullptr;
  DType dtype = 0;
  int slot = 0;
  int first = 0, count = 0;  ///< its operands
  int index = 0;             ///< of its argument, access, buffer or loop
  long double value = 0;
};

/// Its accesses have its extents, with the fastest axis last.
struct Loop {
  int rank = 0, extents = 0;
  int first_step = 0, steps = 0;
  int first_access = 0, accesses = 0;
  unsigned dtypes = 0;  ///< a bit for each that the body holds
};

struct PlanFacts {
  int registers = 0;
  unsigned dtypes = 0;
  Index stack_bytes = 0;
  int outputs = 0;  ///< the first of the operands that are the outputs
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
  FixedList<Term, Sizes[4]> terms;
  FixedList<Formula, Sizes[5]> formulas;
  FixedList<Buffer, Sizes[6]> buffers;
  FixedList<Loop, Sizes[7]> loops;
  PlanFacts facts;
};

}  // namespace constgrad::detail
