// The memory of a tape. It may outlast one, since a fresh page costs more than the recording that fills it.
#pragma once
#include <cstdint>
#include <memory>
#include <vector>

namespace constgrad::detail {

/// A partial and the slot of its operand: see Statements.
struct [[gnu::packed, gnu::aligned(4)]] Edge {
  enum Kind : std::uint32_t { scaled = 0, cut = 2, sources = 4, node = 6 };
  static constexpr std::uint32_t first = 1, kinds = 6, shift = 3;

  bool is_first() const { return (word & first) != 0; }
  bool has_partial() const { return (word & sources) == 0; }
  Kind kind() const { return static_cast<Kind>(word & kinds); }
  std::uint32_t operand() const { return word >> shift; }
  /// A cut edge keeps its operand in place of a partial. It points to slot 0, so a sweep need not tell it apart.
  std::uint32_t operand_even_if_cut() const { return kind() == cut ? static_cast<std::uint32_t>(partial) : operand(); }

  double partial;
  std::uint32_t word;
};

/// The second partial of a result in two of its operands. If they are one operand, it is half of that.
struct [[gnu::packed, gnu::aligned(4)]] Curvature {
  double partial;
  std::uint32_t result, a, b;
};

struct TapeMemory {
  struct Chunk {
    std::unique_ptr<Edge[]> edges;
    std::size_t size;
    const Edge* end;  ///< of what was written, once the next chunk is in use
  };

  /// For a tape that opens and closes while this one is open.
  TapeMemory& inner() {
    if (lent == nullptr) lent = std::make_unique<TapeMemory>();
    return *lent;
  }

  std::size_t bytes() const {
    std::size_t total = (adjoints.capacity() + tangent_lanes.capacity() + cotangent_lanes.capacity()) * sizeof(double) +
                        curvatures.capacity() * sizeof(Curvature);
    for (const Chunk& chunk : chunks) total += chunk.size * sizeof(Edge);
    return lent == nullptr ? total : total + lent->bytes();
  }

  std::vector<Chunk> chunks;
  std::vector<Curvature> curvatures;
  std::vector<double> adjoints, tangent_lanes, cotangent_lanes;
  std::unique_ptr<TapeMemory> lent;
};

}  // namespace constgrad::detail
