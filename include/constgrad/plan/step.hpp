// One instruction of a Plan, or of the body of one of its loops.
#pragma once
#include <constgrad/ir/program.hpp>
#include <cstdint>

namespace constgrad::detail {

/// A scalar lives in the register `slot` of its dtype. An array is reached through `access`.
struct Operand {
  DType dtype = 0;
  int slot = 0;
  int access = absent;
};

/// How many operands a SlotList and a Signature hold, after the result.
inline constexpr int most_packed_operands = 3;

/// The slot of a step's result, and those of its operands, as one number that the compiler folds. Steps that differ
/// only in this share their code.
using SlotList = std::uint64_t;
inline constexpr int slot_bits = 16, slot_limit = 1 << slot_bits;
CONSTGRAD_INLINE constexpr int slot_in(SlotList slots, int k) {
  return static_cast<int>(slots >> slot_bits * k & (slot_limit - 1U));
}

/// Their dtypes likewise, and then the number of operands. A step that computes a sine and a cosine has its second
/// result as a second operand.
using Signature = unsigned;
inline constexpr int dtype_bits = 5, arity_shift = dtype_bits * (most_packed_operands + 1);
static_assert(dtype_count <= 1 << dtype_bits);
constexpr DType dtype_in(Signature signature, int k) {
  return static_cast<DType>(signature >> dtype_bits * k & ((1U << dtype_bits) - 1));
}
constexpr int arity_in(Signature signature) { return static_cast<int>(signature >> arity_shift); }

/// In the body of a loop, slots are the loop's own, and a step's slot is its position.
struct Step {
  enum Kind {
    // In a Plan or in a body.
    literal,  ///< sets a register to `value`
    compute,  ///< an elementwise op, from registers to a register
    load,     ///< reads `access()` into a register
    nothing,  ///< another step does its work
    // In a Plan.
    argument,  ///< reads the scalar argument at `position()`
    extent,    ///< reads the extent of the argument `extent_argument()` on `extent_axis()`
    check,     ///< operands: three integers, and the extents of two shapes, `left_rank()` of them the first's
    measure,   ///< checks that a run of extents, at `entry_bytes()` each, is within the limit on sizes
    kernel,    ///< an opaque op. Operands: its `result_count()` results, and then its inputs
    allocate,  ///< takes memory for `buffer()`
    bind,      ///< checks and resizes the outputs. Nothing after it can fail
    fill,      ///< sets `access()` to the identity of a reduction
    loop,      ///< runs the loop `loop_index()`
    // In a body.
    uniform,     ///< repeats the Plan's register `outer_slot()` in each lane
    store,       ///< writes a register to `access()`
    accumulate,  ///< adds it there
    reduce,      ///< combines it there, by `op`
  };

  static constexpr Step allocation(int buffer) { return {.kind = allocate, .payload = buffer}; }
  static constexpr Step loop_call(int index) { return {.kind = loop, .payload = index}; }
  static constexpr Step size_check(const OpInfo* named, int extents, int rank, int bytes) {
    return {.kind = measure, .op = named, .first = extents, .count = rank, .payload = bytes};
  }
  static constexpr Step shape_check(const OpInfo* check_op, int operands, int operand_count, int rank) {
    return {.kind = check, .op = check_op, .first = operands, .count = operand_count, .payload = rank};
  }
  static constexpr Step kernel_call(const OpInfo* opaque, int operands, int operand_count) {
    return {.kind = kernel, .op = opaque, .first = operands, .count = operand_count};
  }
  /// From a Literal, an Argument or an ArgumentExtent.
  static constexpr Step input(const Node& node, int result) {
    if (node.op->role == Role::literal)
      return {.kind = literal, .dtype = node.dtype, .slot = result, .value = node.payload};
    const Kind source = node.op->role == Role::extent ? extent : argument;
    return {.kind = source, .dtype = node.dtype, .slot = result, .payload = static_cast<int>(node.payload)};
  }
  /// A load, a fill, a store, an accumulation or a reduction.
  static constexpr Step on_memory(Kind what, const Node& node, int where, int result = 0) {
    return {.kind = what, .op = node.op, .dtype = node.dtype, .slot = result, .payload = where};
  }
  static constexpr Step repeated(DType type, int outer) { return {.kind = uniform, .dtype = type, .payload = outer}; }

  constexpr int position() const { return payload; }
  constexpr int extent_argument() const { return payload / max_rank; }
  constexpr int extent_axis() const { return payload % max_rank; }
  constexpr int access() const { return payload; }  ///< in a body, counted from the loop's first
  constexpr int left_rank() const { return payload; }
  constexpr int entry_bytes() const { return payload; }
  constexpr int result_count() const { return op->results; }
  constexpr int buffer() const { return payload; }
  constexpr int loop_index() const { return payload; }
  constexpr int outer_slot() const { return payload; }

  constexpr bool is_wide() const { return kind == compute && count > most_packed_operands; }
  constexpr bool touches_memory() const {
    return kind == load || kind == store || kind == accumulate || kind == reduce;
  }

  /// Fills in `slots` and `signature`, from the Plan's operands. Those of a wide step are left out.
  constexpr void pack(const Operand* operands) {
    const int packed = count > most_packed_operands ? 0 : count;
    slots = static_cast<SlotList>(slot);
    signature = static_cast<Signature>(dtype | packed << arity_shift);
    for (int k = 0; k < packed; ++k) slots |= static_cast<SlotList>(operands[first + k].slot) << slot_bits * (k + 1);
    for (int k = 0; k < packed; ++k)
      signature |= static_cast<Signature>(operands[first + k].dtype) << dtype_bits * (k + 1);
  }

  Kind kind = literal;
  const OpInfo* op = nullptr;
  DType dtype = 0;
  int slot = 0;              ///< of its result
  int first = 0, count = 0;  ///< a run of the Plan's operands, or of the extents that it measures
  int payload = 0;           ///< what the constructors and the accessors above name
  long double value = 0;
  bool in_gradient = false;
  bool relaxed = false, probed = false;  ///< see speculation.hpp
  SlotList slots = 0;
  Signature signature = 0;
};

/// The value of a literal step. Device code cannot hold the step itself.
template <class T> consteval T literal_of(const Step& step) { return from_literal<T>(step.value); }

}  // namespace constgrad::detail
