// The memory of a tape. It may outlast one, since a fresh page costs more than the recording that fills it.
#pragma once
#include <cstdint>
#include <memory>
#include <vector>

namespace constgrad::detail {

struct TapeMemory {
  using Word = std::uint32_t;

  struct Chunk {
    std::unique_ptr<Word[]> words;
    std::size_t size;
    const Word* end;  ///< of what was written, once the next chunk is in use
  };

  /// For a tape that opens and closes while this one is open.
  TapeMemory& inner() {
    if (lent == nullptr) lent = std::make_unique<TapeMemory>();
    return *lent;
  }

  std::size_t bytes() const {
    std::size_t total = adjoints.capacity() * sizeof(double);
    for (const Chunk& chunk : chunks) total += chunk.size * sizeof(Word);
    return lent == nullptr ? total : total + lent->bytes();
  }

  std::vector<Chunk> chunks;
  std::vector<double> adjoints;
  std::unique_ptr<TapeMemory> lent;
};

}  // namespace constgrad::detail
