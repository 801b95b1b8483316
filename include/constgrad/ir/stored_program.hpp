// How a Program outlives the constant evaluation that built it, and how large it may be.
#pragma once
#include <array>
#include <constgrad/ir/program.hpp>
#include <cstdint>

namespace constgrad::detail {

/// The most that a traced function or its derivative may weigh, and so stay within the compilers' default budgets.
/// A node weighs 1 if it is a scalar, and `array_weight` otherwise.
inline constexpr int node_limit = 8000, array_weight = 4;

/// How many nodes, links and outputs.
using ProgramSizes = std::array<int, 3>;

/// The room to give a Program of unknown size at first. Spare room saves a second run, and only nvcc pays for it.
constexpr ProgramSizes first_room(ProgramSizes guess) {
#ifdef __CUDACC__
  return guess;
#else
  return {node_limit, 4 * node_limit, guess[2] < 256 ? 256 : guess[2]};
#endif
}

/// What tracing found that a function must not do.
enum class TraceFault {
  none,
  write_to_constant,  ///< see ops/assignment.hpp
  aliasing,           ///< see trace/aliases.hpp
  linear_index,       ///< see ops/indexing.hpp
  write_to_capture,   ///< see transforms/closures.hpp, for this and the next
  nothing_traced,
  already_refused,
};

/// See compile/draft.hpp.
struct DraftFacts {
  bool is_one = false, has_transpose = false;
  std::uint64_t fingerprint = 0;
};

template <ProgramSizes Sizes> struct StoredProgram {
  constexpr ProgramSizes sizes() const { return {nodes.size, links.size, outputs.size}; }
  constexpr Program view() const {
    return {nodes.data, links.data, outputs.data, nodes.size, links.size, outputs.size, has_linear_index, jacobians};
  }

  FixedList<Node, Sizes[0]> nodes;
  FixedList<int, Sizes[1]> links;
  FixedList<int, Sizes[2]> outputs;
  int weight;
  bool has_linear_index;
  unsigned jacobians;
  TraceFault fault;
  DraftFacts draft{};
};

/// A type with a constant `program`. Programs travel this way, as a large template argument would end up in symbol
/// names.
template <class P>
concept StaticProgram = std::is_same_v<decltype(P::program), const Program>;

}  // namespace constgrad::detail
