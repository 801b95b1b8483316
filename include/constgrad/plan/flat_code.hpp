// Instruction selection for a Program of scalars alone, between two places in a frame. It needs no planning.
// What depends on a derivative runs on packs, with a direction in each lane, and all else runs once before that.
//
//   t0 = cos(x)                  once:       r0 = load x;  r1 = cos(r0)
//   t1 = t0 * dx        ==>      each pack:  s0 = load dx;  s1 = repeat r1;  s2 = s1 * s0;  store s2
//   return t1
#pragma once
#include <algorithm>
#include <array>
#include <constgrad/plan/step.hpp>

namespace constgrad::detail {

/// The value of a node of some larger Program, or its derivative, as the position of an argument.
struct FramePlace {
  static constexpr FramePlace at(int position) { return {position / 2, position % 2 == 1}; }
  constexpr int position() const { return 2 * node + (is_derivative ? 1 : 0); }

  int node = 0;
  bool is_derivative = false;
};

/// By node of that Program: where its entries begin.
struct FrameOffsets {
  const int *values = nullptr, *derivatives = nullptr;
};

/// The part of a FlatCode that runs once, or for each pack. Steps that differ only in their slots are stored once,
/// and so are instantiated once. A step that moves a value has the frame's offset or the outer register as slot 1.
struct FlatPart {
  /// Returns the position of the step's code.
  constexpr int code_for(Step::Kind kind, const OpInfo* op, Signature signature) {
    const unsigned key = (op == nullptr ? 0U : op->hash) + 31U * signature + static_cast<unsigned>(kind);
    int code = codes.size;
    while (code-- > 0)
      if (keys.data[code] == key && codes.data[code].signature == signature && codes.data[code].kind == kind &&
          (kind != Step::compute || same(codes.data[code].op, op)))
        return code;
    return new_code({.kind = kind, .op = op, .dtype = dtype_in(signature, 0), .signature = signature}, key);
  }

  /// One that no later step shares, unless it has a key.
  constexpr int new_code(const Step& step, unsigned key = 0) {
    dtypes |= 1U << step.dtype;
    keys.push(key);
    return codes.insert(step);
  }

  constexpr void add(int code, SlotList at) {
    code_of.data[code_of.size++] = code;
    slots.data[slots.size++] = at;
  }

  constexpr void reserve(int steps) {
    code_of.reserve(steps);
    slots.reserve(steps);
  }

  List<Step> codes;
  List<unsigned> keys;   ///< by code
  List<int> code_of;     ///< by step
  List<SlotList> slots;  ///< by step
  int registers = 0;
  unsigned dtypes = 0;
};

class FlatCode {
 public:
  /// Packs take the place of derivatives in the frame. Unlike those, they have no guards, and so may be compared.
  enum class Writes { values, derivatives, packs };

  /// `targets` has the offset of each output in the frame.
  constexpr FlatCode(const Program& program, FrameOffsets offsets, const List<int>& targets, Writes writes)
      : program_(program), offsets_(offsets), places_(program.size), has_guards_(writes == Writes::derivatives) {
    const bool writes_derivatives = writes != Writes::values;
    once.reserve(program.size + targets.size + 1);
    each.reserve(writes_derivatives ? 2 * program.size + targets.size + 1 : 1);
    // By node, plus 1: the first output that it is. By output, likewise: the next that is the same node.
    List<int> first_output(program.size), next_output(targets.size);
    List<bool> live(program.size);
    for (int k = 0; k < targets.size; ++k) {
      next_output.data[k] = first_output.data[program.outputs[k]];
      first_output.data[program.outputs[k]] = k + 1;
      live.data[program.outputs[k]] = true;
    }
    for (int id = program.size; id-- > 0;) {
      const Node& node = program.nodes[id];
      if (node.op->has_effect) is_complete = false;
      if (!live.data[id] || node.op->category != Category::elementwise) continue;
      for (int k = 0; k < node.arity; ++k) live.data[program.links[node.first_input + k]] = true;
    }
    for (int id = 0; id < program.size && is_complete; ++id) {
      if (!live.data[id]) continue;
      emit(id);
      for (int k = first_output.data[id]; k > 0; k = next_output.data[k - 1])
        store(id, targets.data[k - 1], writes_derivatives);
    }
  }

  FlatPart once, each;
  List<Operand> operands;   ///< of the wide steps
  bool is_complete = true;  ///< false if the Program has a node that is not such a scalar

 private:
  /// Where a node is, so far. Each is a slot or an offset plus 1, or else 0.
  struct Place {
    int scalar = 0, pack = 0;
    int in_frame = 0;  ///< of a value, which is loaded only if a scalar step reads it
    int sincos = 0;    ///< the step that takes its sine or its cosine, and not yet both
    bool is_derivative = false;
  };

  /// Returns the new slot, plus 1.
  static constexpr int move_into(FlatPart& part, Step::Kind kind, DType dtype, int from) {
    const auto slot = static_cast<SlotList>(part.registers++);
    part.add(part.code_for(kind, nullptr, static_cast<Signature>(dtype)), slot | static_cast<SlotList>(from)
                                                                                     << slot_bits);
    return part.registers;
  }

  constexpr void emit(int id) {
    const Node& node = program_.nodes[id];
    if (node.rank > 0) {
      is_complete = false;
    } else if (node.op->category == Category::elementwise) {
      compute(id);
    } else if (node.op->role == Role::literal) {
      once.add(once.new_code(Step::input(node, 0)), static_cast<SlotList>(once.registers++));
      places_.data[id].scalar = once.registers;
    } else {
      load(id);
    }
  }

  /// An argument, or one entry of it.
  constexpr void load(int id) {
    const Node& node = program_.nodes[id];
    const int argument = node.op->category == Category::view ? program_.input(id, 0) : id;
    constexpr int first_index = 2;
    const int rank = program_.nodes[argument].rank;
    if (program_.role(argument) != Role::argument || (argument != id && node.arity != first_index + rank)) {
      is_complete = false;
      return;
    }
    Index entry = 0;
    for (int axis = 0; axis < rank; ++axis) {
      const Node& index = program_.nodes[program_.input(id, first_index + axis)];
      is_complete = is_complete && index.op->role == Role::literal;
      entry = entry * program_.fixed_extent(argument, axis) + static_cast<Index>(index.payload);
    }
    const FramePlace place = FramePlace::at(program_.position(argument));
    if (place.is_derivative) {
      const int offset = offsets_.derivatives[place.node] + static_cast<int>(entry);
      places_.data[id] = {.pack = move_into(each, Step::load, node.dtype, offset), .is_derivative = true};
    } else {
      places_.data[id].in_frame = 1 + offsets_.values[place.node] + static_cast<int>(entry);
    }
  }

  constexpr int as_scalar(int id) {
    Place& place = places_.data[id];
    if (place.scalar == 0) place.scalar = move_into(once, Step::load, program_.nodes[id].dtype, place.in_frame - 1);
    return place.scalar - 1;
  }

  constexpr int as_pack(int id) {
    Place& place = places_.data[id];
    if (place.pack == 0)
      place.pack = place.in_frame > 0 ? move_into(each, Step::argument, program_.nodes[id].dtype, place.in_frame - 1)
                                      : move_into(each, Step::uniform, program_.nodes[id].dtype, place.scalar - 1);
    return place.pack - 1;
  }

  constexpr void compute(int id) {
    const Node& node = program_.nodes[id];
    const int* const inputs = program_.links + node.first_input;
    bool in_lanes = false;
    for (int k = 0; k < node.arity; ++k) in_lanes = in_lanes || places_.data[inputs[k]].is_derivative;
    // A comparison of derivatives could hide the NaN that shows a guard was needed.
    if (node.op->can_fail || (in_lanes && has_guards_ && !is_floating(node.dtype))) is_complete = false;

    const bool is_wide = node.arity > most_packed_operands;
    SlotList slots = 0;
    auto signature = static_cast<Signature>(node.dtype | (is_wide ? 0 : node.arity) << arity_shift);
    for (int k = 0; k < node.arity; ++k) {
      const int slot = in_lanes ? as_pack(inputs[k]) : as_scalar(inputs[k]);
      const DType dtype = program_.nodes[inputs[k]].dtype;
      if (is_wide) {
        operands.push({dtype, slot});
      } else {
        slots |= static_cast<SlotList>(slot) << slot_bits * (k + 1);
        signature |= static_cast<Signature>(dtype) << dtype_bits * (k + 1);
      }
    }
    FlatPart& part = in_lanes ? each : once;
    const int slot = part.registers++;
    if (in_lanes) {
      places_.data[id] = {.pack = slot + 1, .is_derivative = true};
    } else {
      places_.data[id].scalar = slot + 1;
    }
    if (node.op->has_sincos_pair && !in_lanes && try_to_pair(inputs[0], slot)) return;
    const int code = is_wide ? part.new_code(wide_step(node)) : part.code_for(Step::compute, node.op, signature);
    part.add(code, slots | static_cast<SlotList>(slot));
  }

  /// Its operands are the latest.
  constexpr Step wide_step(const Node& node) const {
    return {.kind = Step::compute,
            .op = node.op,
            .dtype = node.dtype,
            .first = operands.size - node.arity,
            .count = node.arity};
  }

  /// The earlier step of a sine and a cosine computes both. Its second result counts as a second operand.
  constexpr bool try_to_pair(int x, int slot) {
    const int partner = std::exchange(places_[x].sincos, once.slots.size + 1) - 1;
    if (partner == absent) return false;
    const Step alone = once.codes[once.code_of[partner]];
    once.code_of[partner] = once.code_for(Step::compute, alone.op, alone.signature + (1U << arity_shift));
    once.slots[partner] |= static_cast<SlotList>(slot) << 2 * slot_bits;
    return true;
  }

  constexpr void store(int id, int offset, bool is_derivative) {
    FlatPart& part = is_derivative ? each : once;
    const auto slot = static_cast<SlotList>(is_derivative ? as_pack(id) : as_scalar(id));
    const int code = part.code_for(Step::store, nullptr, static_cast<Signature>(program_.nodes[id].dtype));
    part.add(code, slot | static_cast<SlotList>(offset) << slot_bits);
  }

  Program program_;
  FrameOffsets offsets_;
  List<Place> places_;  ///< by node
  bool has_guards_;
};

/// How many codes, steps and operands either part has at most.
using FlatSizes = std::array<int, 3>;

template <FlatSizes Sizes> struct FlatPlan {
  struct Part {
    constexpr explicit Part(const FlatPart& part)
        : codes(part.codes), code_of(part.code_of), slots(part.slots), registers(part.registers), dtypes(part.dtypes) {}

    FixedList<Step, Sizes[0]> codes;
    FixedList<int, Sizes[1]> code_of;
    FixedList<SlotList, Sizes[1]> slots;
    int registers;
    unsigned dtypes;
  };

  constexpr explicit FlatPlan(const FlatCode& code)
      : once(code.once), each(code.each), operands(code.operands), is_complete(code.is_complete) {}

  constexpr FlatSizes sizes() const {
    return {std::max(once.codes.size, each.codes.size), std::max(once.slots.size, each.slots.size), operands.size};
  }

  Part once, each;
  FixedList<Operand, Sizes[2]> operands;
  bool is_complete;
};

}  // namespace constgrad::detail
