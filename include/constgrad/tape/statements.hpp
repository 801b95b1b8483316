// The stream of a tape's statements. A statement gives one slot, and has an Edge of 12 bytes for each operand.
//
// An operation absorbs the statement of a temporary operand, if that is the last one, by scaling its partials in place:
//
//   t1 = a * b     {b, a} {a, b}
//   t2 = t1 + c    {1, t1} {1, c}      ==>      t = (a * b + c) * d     {b d, a} {a d, b} {d, c} {t2, d}
//   t3 = t2 * d    {d, t2} {t2, d}
//
// This is statement-level preaccumulation. It needs no expression templates, so `a * b` is a Var.
#pragma once
#include <algorithm>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/unroll.hpp>
#include <constgrad/tape/link.hpp>
#include <constgrad/tape/memory.hpp>
#include <span>
#include <utility>

namespace constgrad::detail {

/// How a result's cotangent reaches an operand.
enum class Slope {
  scaled,  ///< times a partial
  unit,    ///< times 1 or -1
  none,    ///< it does not, as the partial is zero by structure or by a mask
};

template <Slope S> struct Dependency {
  Link link;  ///< its marks are the size of a statement that may be absorbed, or 0
  double partial;
  bool is_absorbed = false;
};

class Statements {
 public:
  /// One Edge stands for a run of sources, or for all the outputs of a node.
  static constexpr std::size_t most_slots = std::size_t{1} << (32 - Edge::shift);

  Slot slots() const { return next_; }
  std::size_t operations() const { return operations_; }

  CONSTGRAD_HOST_INLINE bool has_room(std::size_t edges) const {
    return edges <= spare_edges ? cursor_ < limit_ : limit_ - cursor_ >= static_cast<std::ptrdiff_t>(edges);
  }

  CONSTGRAD_HOST_INLINE void reserve(std::size_t edges) {
    if (!has_room(edges)) [[unlikely]]
      next_chunk(edges);
  }

  /// Adds an operation, for which there is room. It absorbs what it can of the operands that are expiring.
  template <Slope... S> CONSTGRAD_HOST_INLINE Link append(std::uint64_t id, Dependency<S>... operands) {
    Draft draft{cursor_, cursor_, next_};
    bool merges = false;
    if constexpr (sizeof...(S) <= 3 && ((S != Slope::none) && ...)) {
      merges = ((S == Slope::unit || is_moderate(operands.partial)) && ...);
      if (merges) [[likely]] {
        (draft.absorb(operands), ...);
        // Compilers differ in which operand they compute last.
        if constexpr (sizeof...(S) == 2)
          if (nth<1>(operands...).is_absorbed) draft.absorb(nth<0>(operands...));
      }
    }
    (draft.add(operands), ...);
    cursor_ = draft.end;
    next_ = draft.slot + 1;
    ++operations_;
    const bool is_fresh = merges && draft.size < most_merged * std::uint64_t{marks::operation};
    return {id, draft.slot, is_fresh ? static_cast<std::uint32_t>(draft.size) : 0};
  }

  /// The same for any operands, of which one is no constant. It merges nothing.
  Slot append(const Link* operands, const Slope* slopes, const double* partials, std::size_t count) {
    reserve(count);
    const Edge* const first = cursor_;
    for (std::size_t k = 0; k < count; ++k) {
      if (operands[k].is_constant()) continue;
      write(*cursor_, operands[k].slot, slopes[k], partials[k], cursor_ == first);
      ++cursor_;
    }
    ++operations_;
    return next_++;
  }

  /// Cuts an edge of the last statement. The last of them is 1.
  void cut_edge_from_end(std::size_t count) {
    Edge& edge = *(cursor_ - count);
    write(edge, edge.operand_even_if_cut(), Slope::none, 0, edge.is_first());
  }

  // The second partials of the statements, in their order.

  std::span<const Curvature> curvatures() const {
    if (curvature_cursor_ == nullptr) return {};
    return {memory.curvatures.data(), curvature_cursor_};
  }
  CONSTGRAD_HOST_INLINE bool has_room_for_curvatures() const { return curvature_cursor_ < curvature_limit_; }
  CONSTGRAD_HOST_INLINE void add_curvature(Curvature curvature) { *curvature_cursor_++ = curvature; }

  /// Room for one statement with its second partials.
  void reserve_curved(std::size_t edges) {
    reserve(edges);
    if (has_room_for_curvatures()) return;
    constexpr std::size_t spare = cost::most_curved_operands * cost::most_curved_operands;
    std::vector<Curvature>& all = memory.curvatures;
    const std::size_t used = curvatures().size();
    if (all.size() <= used + spare) all.resize(2 * used + cost::first_tape_chunk);
    curvature_cursor_ = all.data() + used;
    curvature_limit_ = all.data() + all.size() - spare;
  }

  /// Slots with no operands, which may be none. Returns the first.
  CONSTGRAD_HOST_INLINE Slot add_sources(std::size_t count) { return add_run(Edge::sources, count, 0); }

  /// The outputs of the node with this number. Returns the first.
  Slot add_node(std::size_t number, std::size_t outputs) {
    const Slot first = add_run(Edge::node, outputs, number);
    ++operations_;
    return first;
  }

  /// From the last statement to the first. For each one that `is_live(slot)`: `begin(slot)`, and then
  /// `edge(what begin gave, Edge)` for each of its edges. For a node: `node(its number)`.
  CONSTGRAD_HOST_INLINE void walk_back(const auto& is_live, const auto& begin, const auto& edge,
                                       const auto& node) const {
    std::size_t slot = next_;
    for (std::size_t k = used_chunks_; k-- > 0;) {
      const Edge* const first = memory.chunks[k].edges.get();
      for (const Edge* at = end_of(k); at != first;) {
        if (!at[-1].has_partial()) [[unlikely]] {
          slot -= (--at)->operand();
          if (at->kind() == Edge::node) node(static_cast<std::size_t>(at->partial));
        } else if (is_live(--slot)) [[likely]] {
          const auto state = begin(slot);
          do edge(state, *--at);
          while (!at->is_first());
        } else {
          do --at;
          while (!at->is_first());
        }
      }
    }
  }

  /// From the first statement to the last: `edge(state, Edge)` for each of its edges, on a copy of `start`, and then
  /// `finish(slot, state)`.
  template <class State>
  CONSTGRAD_HOST_INLINE void walk_forward(const State& start, const auto& edge, const auto& finish,
                                          const auto& node) const {
    std::size_t slot = 1;
    for (std::size_t k = 0; k < used_chunks_; ++k) {
      const Edge* const end = end_of(k);
      for (const Edge* at = memory.chunks[k].edges.get(); at != end;) {
        if (!at->has_partial()) [[unlikely]] {
          if (at->kind() == Edge::node) node(static_cast<std::size_t>(at->partial));
          slot += at++->operand();
          continue;
        }
        State state = start;
        do edge(state, *at++);
        while (at != end && !at->is_first());
        finish(slot++, state);
      }
    }
  }

  /// Keeps the memory.
  void clear() {
    cursor_ = limit_ = nullptr;
    curvature_cursor_ = curvature_limit_ = nullptr;
    used_chunks_ = operations_ = 0;
    next_ = 1;
  }

  TapeMemory memory;

 private:
  /// A merged partial is a product of at most this many factors, each of them moderate. So it neither overflows nor
  /// underflows, where the same factors applied to a cotangent in turn might not have.
  static constexpr unsigned most_merged = 15;

  /// A chunk has this many past its limit, so that one comparison finds room for a usual operation.
  static constexpr std::size_t spare_edges = 3;

  /// Zero, or between 2^-64 and 2^64 in size.
  CONSTGRAD_HOST_INLINE static bool is_moderate(double partial) {
    const auto bits = __builtin_bit_cast(std::uint64_t, partial);
    return __builtin_expect((((bits >> 52U) - (1023 - 64)) & 0x780U) == 0, 1) || bits << 1U == 0;
  }

  /// The statement that is being written.
  struct Draft {
    template <Slope S> CONSTGRAD_HOST_INLINE void absorb(Dependency<S>& operand) {
      const std::uint32_t fresh = operand.link.marks;
      if (fresh == 0 || operand.link.slot + 1 != slot) [[unlikely]]
        return;
      if (has_edges) first->word &= ~Edge::first;
      Edge* at = first;
      first -= fresh % marks::operation / marks::edge;
      if (S != Slope::unit || operand.partial != 1) {
        do (--at)->partial *= operand.partial;
        while (at != first);
      }
      has_edges = operand.is_absorbed = true;
      size += fresh;
      --slot;
    }

    template <Slope S> CONSTGRAD_HOST_INLINE void add(const Dependency<S>& operand) {
      if (operand.is_absorbed) return;
      write(*end++, operand.link.slot, S, operand.partial, !has_edges);
      has_edges = true;
      size += marks::edge;
    }

    Edge *first, *end;
    Slot slot;
    std::uint64_t size = marks::operation;
    bool has_edges = false;
  };

  CONSTGRAD_HOST_INLINE static void write(Edge& edge, Slot operand, Slope slope, double partial, bool is_first) {
    edge.partial = slope == Slope::none ? operand : partial;
    edge.word = (slope == Slope::none ? Edge::cut : operand << Edge::shift) | (is_first ? Edge::first : 0U);
  }

  CONSTGRAD_HOST_INLINE Slot add_run(Edge::Kind kind, std::size_t count, std::size_t number) {
    reserve(1);
    require_slots(count + static_cast<std::size_t>(limit_ - cursor_) + spare_edges);
    *cursor_++ = {static_cast<double>(number), static_cast<Slot>(count) << Edge::shift | kind | Edge::first};
    return std::exchange(next_, next_ + static_cast<Slot>(count));
  }

  CONSTGRAD_HOST_INLINE void require_slots(std::size_t more) const {
    if (next_ + more >= most_slots) raise_misuse("the tape is full, at 2^29 values. Compile parts of the function");
  }

  const Edge* end_of(std::size_t chunk) const { return chunk + 1 == used_chunks_ ? cursor_ : memory.chunks[chunk].end; }

  /// A chunk starts with a slot that nothing uses, so that no statement is merged with one of the chunk before.
  [[gnu::noinline]] void next_chunk(std::size_t edges) {
    std::vector<TapeMemory::Chunk>& chunks = memory.chunks;
    const bool kept = used_chunks_ < chunks.size() && chunks[used_chunks_].size > edges + spare_edges;
    const std::size_t doubled = used_chunks_ == 0 ? cost::first_tape_chunk : 2 * chunks[used_chunks_ - 1].size;
    const std::size_t size = kept ? chunks[used_chunks_].size
                                  : std::max(edges + spare_edges + 1, std::min(doubled, cost::largest_tape_chunk));
    require_slots(size);
    if (!kept)
      chunks.insert(chunks.begin() + static_cast<std::ptrdiff_t>(used_chunks_),
                    {std::unique_ptr<Edge[]>(new Edge[size]), size, nullptr});
    if (used_chunks_ > 0) chunks[used_chunks_ - 1].end = cursor_;
    cursor_ = chunks[used_chunks_++].edges.get();
    limit_ = cursor_ + size - spare_edges;
    *cursor_++ = {0, 1U << Edge::shift | Edge::sources | Edge::first};
    ++next_;
  }

  Edge* cursor_ = nullptr;
  Edge* limit_ = nullptr;
  Curvature* curvature_cursor_ = nullptr;
  Curvature* curvature_limit_ = nullptr;
  Slot next_ = 1;
  std::size_t used_chunks_ = 0, operations_ = 0;
};

}  // namespace constgrad::detail
