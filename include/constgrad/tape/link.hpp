// What ties a Var to its tape.
#pragma once
#include <bit>
#include <constgrad/core/errors.hpp>
#include <cstdint>

namespace constgrad::detail {

/// A recorded value's position on its tape. Slot 0 stands for every constant.
using Slot = std::uint32_t;

/// The fields of `Link::marks`. They share a word, since GCC would keep a field that is never read in memory.
///
/// A value is *fresh* from when an operation returns it until it is first copied or used. Nothing else knows its slot
/// then, so an operation that gets the only Var with that value may absorb its statement: see Statements.
namespace marks {
inline constexpr std::uint32_t part_note = (1U << 21U) - 1;  ///< see tape/parts.hpp
/// The size of a fresh value's statement, in edges and in operations. Both are 0 in any other value.
inline constexpr std::uint32_t edge = 1U << 21U, operation = 1U << 27U, size = (1U << 31U) - edge;
/// In an operation's own parameter, which nothing reads afterward.
inline constexpr std::uint32_t expiring = 1U << 31U;
}  // namespace marks

/// Where a Var was recorded. No id is used twice, so a stale Var is known without following a pointer.
///
/// A thread with no tape reads a Variable as a constant. If another thread's tape is recording meanwhile, that tape has
/// missed the reading, and would lose a derivative by using it. So such a constant, and all that is computed from it,
/// carries the mark `missed` and the latest id at the time. The tapes that were open then refuse it.
struct Link {
  static constexpr std::uint64_t missed = std::uint64_t{1} << 63U;
  static constexpr std::uint64_t outdated = missed - 1;  ///< the id in a reference to an entry that has since changed

  /// Ids rise with the count. They are words of a Berger code, so the bits of one never include all those of another.
  /// The bitwise or of some links' ids is therefore an id only if each of them is that id, or 0.
  static constexpr std::uint64_t id_at(std::uint64_t count) {
    return count << 6U | static_cast<std::uint64_t>(std::popcount(~count));
  }

  bool is_constant() const { return slot == 0; }
  CONSTGRAD_HOST_INLINE std::uint32_t part_note() const { return marks & marks::part_note; }

  std::uint64_t recording = 0;  ///< the id. For a constant, 0 or a mark
  Slot slot = 0;
  std::uint32_t marks = 0;
};

[[noreturn]] CONSTGRAD_COLD inline void raise_misuse(const char* what) { raise<TapeError>("tape", what); }

/// Set whenever code of this thread learns the value of a recorded Var, as by a comparison. Code that never does takes
/// the same steps at every point.
inline constinit thread_local bool has_read_value = false;

CONSTGRAD_HOST_INLINE void note_reading(const Link& link) {
  if (link.recording != 0) has_read_value = true;
}

}  // namespace constgrad::detail
