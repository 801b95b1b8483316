// What a tape stores, and how an operation finds its tape.
#pragma once
#include <algorithm>
#include <atomic>
#include <constgrad/core/cost_model.hpp>
#include <constgrad/core/errors.hpp>
#include <constgrad/tape/memory.hpp>
#include <cstdint>
#include <cstring>
#include <memory>
#include <unordered_map>
#include <utility>
#include <vector>

namespace constgrad::detail {

/// A recorded value's position on its tape.
using Slot = std::uint32_t;

/// Where a Var was recorded. No id is used twice, so a stale Var is known without following a pointer.
///
/// A thread with no tape reads a Variable as a constant. If another thread's tape is recording meanwhile, that tape has
/// missed the reading, and would lose a derivative by using it. So such a constant, and all that is computed from it,
/// carries the mark `missed` and the latest id at the time. The tapes that were open then refuse it.
struct Link {
  static constexpr std::uint64_t missed = std::uint64_t{1} << 63U;
  static constexpr std::uint64_t outdated = missed - 1;  ///< the id in a reference to an entry that has since changed

  bool is_constant() const { return slot == 0; }

  std::uint64_t recording = 0;  ///< the id. For a constant, 0 or a mark
  Slot slot = 0;
  std::uint32_t part_note = 0;  ///< see tape/parts.hpp
};

[[noreturn]] CONSTGRAD_COLD inline void raise_misuse(const char* what) { raise<TapeError>("tape", what); }

/// How a slot's cotangent reaches an operand.
enum class Edge : std::uint32_t {
  scaled,  ///< times a partial
  unit,
  none,  ///< it does not, as the partial is zero by structure or by a mask
  node,  ///< through a TapeNode
};

class Adjoints;

/// The paths from a target back to a slot: all of them, or those with no `Edge::none`.
enum class Paths { all, unmasked };

/// An operation whose derivative is more than a few partials.
class TapeNode {
 public:
  TapeNode() = default;
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  virtual ~TapeNode() = default;

  /// Adds to the cotangents of the inputs, from those of the outputs.
  virtual void pull(Adjoints& adjoints) const = 0;

  /// Which paths from a target make it run, if its cotangents are all zero. A watch must see even a masked one.
  virtual Paths runs_for() const { return Paths::all; }

  std::vector<Slot> inputs;  ///< 0 for a constant
  Slot first = 0, outputs = 0;
};

/// A Variable that a tape has read.
struct VariableUse {
  std::shared_ptr<void> state;
  const void* type;
  Slot slot;
  std::vector<Index> extents;
};

/// A stream of 32-bit words, which is read backward. Each slot has one or more edges: a partial if it is scaled, and
/// then a word with the operand's slot, the Edge, and a bit for the slot's first edge. So a product takes 24 bytes and
/// a sum 8. Slot 0 stands for every constant.
class Recording {
 public:
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() {
    if (lender_ != nullptr) *lender_ = std::move(memory);
  }

  /// A new recording, which is this thread's innermost. It must be given to `close`, and borrows the memory of a lender
  /// until then.
  static Recording* open(bool watches_variables, TapeMemory* lender = nullptr) {
    static thread_local const ThreadEnd end;
    for (Recording** at = &innermost_; *at != nullptr;) {
      if ((*at)->owners_ == 1) {
        release(std::exchange(*at, (*at)->outer_));
      } else {
        at = &(*at)->outer_;
      }
    }
    return innermost_ = new Recording(watches_variables, lender);
  }

  /// Another thread may not touch this thread's list, so it leaves the recording there for `open` to free.
  static void close(Recording* recording) {
    recording->set_listening(false);
    for (Recording** at = &innermost_; *at != nullptr; at = &(*at)->outer_)
      if (*at == recording) {
        *at = recording->outer_;
        delete recording;
        return;
      }
    release(recording);
  }

  /// This thread's innermost recording that meets the condition, or null.
  static Recording* find(const auto& condition) {
    Recording* recording = innermost_;
    while (recording != nullptr && (recording->owners_ == 1 || !condition(*recording))) recording = recording->outer_;
    return recording;
  }

  [[gnu::noinline]] static Recording& with_id(std::uint64_t id) {
    Recording* const found = find([&](const Recording& recording) { return recording.id_ == id; });
    if (id == Link::outdated)
      raise_misuse(
          "this reference to an entry of a Var was taken before a write to that Var. Take it again, or copy it");
    if (found == nullptr)
      raise_misuse(
          "this Var belongs to a tape that was reset or destroyed, or to another thread's tape. Keep its value(), and "
          "watch that again");
    return *found;
  }

  /// The recording that an operation on these operands goes into, or null if there is nothing to record.
  [[gnu::noinline]] static Recording* of(const Link* links, std::size_t count) {
    Recording* found = nullptr;
    for (std::size_t k = 0; k < count; ++k) {
      if (links[k].is_constant() || (found != nullptr && found->id_ == links[k].recording)) continue;
      const bool usual = innermost_ != nullptr && innermost_->id_ == links[k].recording;
      Recording* const mine = usual ? innermost_ : &with_id(links[k].recording);
      if (found != nullptr)
        raise_misuse(
            "a Var meets a Var of another tape. Tapes nest by type: have the inner tape watch a Var, and not a plain "
            "value, as in `inner.watch(decltype(x)(1.0))`. Or pass value() for a constant. The function of a "
            "checkpoint must get each Var as an argument");
      found = mine;
    }
    if (found == nullptr || !found->is_recording()) return nullptr;
    for (std::size_t k = 0; k < count; ++k) found->require_not_missed(links[k]);
    return found;
  }

  /// The Link of a result that is not recorded: the latest mark of its operands, unless a pause made it a constant.
  static Link unrecorded(const Link* links, std::size_t count) {
    Link result;
    for (std::size_t k = 0; k < count; ++k) {
      if (!links[k].is_constant()) return {};
      result.recording = std::max(result.recording, links[k].recording);
    }
    return result;
  }

  /// The Link of a Variable's reading that none of this thread's tapes takes.
  static Link unrecorded_reading() {
    if (listeners_.load(std::memory_order_relaxed) == 0) return {};
    const bool paused = find([](const Recording& open) { return open.watches_variables && open.pauses_ > 0; });
    return paused ? Link{} : Link{Link::missed | last_id_.load(std::memory_order_relaxed), 0};
  }

  void require_not_missed(const Link& link) const {
    if (watches_variables && link.recording >= (Link::missed | id_))
      raise_misuse(
          "this value comes from a Variable that was read in another thread, which the tape does not record. Give "
          "that thread a tape of its own and add up the gradients, or use value() for a constant");
  }

  /// Records a scalar result with these partials, if it has a tape. A constant gets an edge too, which saves a branch.
  template <Edge... E, class... L>
  CONSTGRAD_HOST_INLINE static Link record(const std::array<double, sizeof...(E)>& partials, const L&... links) {
    if ((links.recording | ...) == 0) return {};
    Recording* const r = innermost_;
    if (r != nullptr && ((links.recording == r->recording_id_ || links.recording == 0) && ...) &&
        r->limit_ - r->cursor_ >= most_words<E...>) [[likely]] {
      Word* cursor = r->cursor_;
      const Link result{r->recording_id_, r->next_};
      std::size_t k = 0;
      ((cursor = write(cursor, links.slot, E, partials[k], k == 0), ++k), ...);
      r->cursor_ = cursor;
      r->next_ = result.slot + 1;
      return result;
    }
    // Copies, so that the usual path keeps the originals in registers.
    const Link all[] = {{links.recording, links.slot}...};
    const std::array<double, sizeof...(E)> copies = partials;
    static constexpr Edge edges[] = {E...};
    return record(all, edges, copies.data(), sizeof...(E));
  }

  [[gnu::noinline]] static Link record(const Link* links, const Edge* edges, const double* partials,
                                       std::size_t count) {
    Recording* const r = of(links, count);
    if (r == nullptr) return unrecorded(links, count);
    r->reserve(3 * count);
    const Word* const first = r->cursor_;
    for (std::size_t k = 0; k < count; ++k)
      if (!links[k].is_constant())
        r->cursor_ = write(r->cursor_, links[k].slot, edges[k], partials[k], r->cursor_ == first);
    return {r->id_, r->next_++};
  }

  /// Records a node with at least one output. Returns the first, which the others follow.
  Link record(std::unique_ptr<TapeNode> node, const Link* links, std::size_t count, std::size_t outputs) {
    node->inputs.resize(count);
    for (std::size_t k = 0; k < count; ++k) node->inputs[k] = links[k].slot;
    const Slot first = node->first = next_;
    // The node's word comes last, so a failure leaves only slots that nothing refers to.
    for (std::size_t k = 1; k < outputs; ++k) add_source();
    node->outputs = static_cast<Slot>(outputs);
    reserve(1);
    nodes_.push_back(std::move(node));
    cursor_ = write(cursor_, 0, Edge::node, 0, true);
    ++next_;
    return {id_, first};
  }

  /// A slot with no operands.
  CONSTGRAD_HOST_INLINE Link add_source() {
    reserve(1);
    cursor_ = write(cursor_, 0, Edge::none, 0, true);
    ++sources_;
    return {id_, next_++};
  }

  /// From the last slot to the first: `begin(slot)`, and then `edge(what begin gave, operand, Edge, partial)` for each
  /// of its edges, or `node(TapeNode)`.
  CONSTGRAD_HOST_INLINE void walk_back(const auto& begin, const auto& edge, const auto& node) const {
    Slot slot = next_;
    std::size_t nodes = nodes_.size();
    for (std::size_t k = used_chunks_; k-- > 0;) {
      const Word* const first = memory.chunks[k].words.get();
      for (const Word* at = k + 1 == used_chunks_ ? cursor_ : memory.chunks[k].end; at != first;) {
        const auto state = begin(--slot);
        Word word = *--at;
        if (word == word_of(0, Edge::node, true)) [[unlikely]] {
          node(*nodes_[--nodes]);
          continue;
        }
        for (;; word = *--at) {
          const Word kind = word & word_of(0, Edge::node, false);
          if (kind == word_of(0, Edge::scaled, false)) {
            double partial = 0;
            std::memcpy(&partial, at -= 2, sizeof partial);
            edge(state, word >> 3U, Edge::scaled, partial);
          } else if (kind == word_of(0, Edge::unit, false)) {
            edge(state, word >> 3U, Edge::unit, 1.0);
          } else {
            edge(state, word >> 3U, Edge::none, 0.0);
          }
          if ((word & 1U) != 0) break;
        }
      }
    }
  }

  /// Starts again under a new id, and keeps the memory.
  void reset() {
    nodes_.clear();
    variables.clear();
    variable_positions.clear();
    cursor_ = limit_ = nullptr;
    used_chunks_ = 0;
    next_ = 1;
    sources_ = 0;
    id_ = new_id();
    spent_ = false;
    depth = 0;
    update();
  }

  /// Records no more, and lets go of the operands that it kept.
  void spend() {
    spent_ = true;
    update();
    nodes_.clear();
  }
  void pause() {
    ++pauses_;
    update();
  }
  void resume() {
    --pauses_;
    update();
  }

  std::uint64_t id() const { return id_; }
  bool is_recording() const { return recording_id_ == id_; }
  bool is_spent() const { return spent_; }
  Slot slots() const { return next_; }
  std::size_t operations() const { return next_ - 1 - sources_; }

  const std::uint64_t serial = new_id();  ///< unlike the id, it outlasts a reset
  const bool watches_variables;
  int depth = 0;  ///< of the Vars that it makes, once it has made one
  bool sweeping = false;
  std::vector<VariableUse> variables;
  std::unordered_map<const void*, std::size_t> variable_positions;  ///< in `variables`, by the address of the state
  TapeMemory memory;

 private:
  using Word = TapeMemory::Word;
  static constexpr std::size_t most_slots = 1U << 29U;
  template <Edge... E> static constexpr std::ptrdiff_t most_words = ((E == Edge::scaled ? 3 : 1) + ...);

  struct ThreadEnd {
    ~ThreadEnd() {
      while (innermost_ != nullptr) release(std::exchange(innermost_, innermost_->outer_));
    }
  };

  Recording(bool watches, TapeMemory* lender) : watches_variables(watches), lender_(lender) {
    if (lender != nullptr) std::swap(memory, *lender);
    update();
  }

  static std::uint64_t new_id() { return last_id_.fetch_add(1, std::memory_order_relaxed) + 1; }

  static void release(Recording* recording) {
    if (--recording->owners_ == 0) delete recording;
  }

  static constexpr Word word_of(Slot operand, Edge edge, bool first) {
    return operand << 3U | static_cast<Word>(edge) << 1U | (first ? 1U : 0U);
  }

  CONSTGRAD_HOST_INLINE static Word* write(Word* at, Slot operand, Edge edge, double partial, bool first) {
    if (edge == Edge::scaled) {
      std::memcpy(at, &partial, sizeof partial);
      at += 2;
    }
    *at = word_of(operand, edge, first);
    return at + 1;
  }

  void update() {
    recording_id_ = spent_ || pauses_ > 0 ? ~std::uint64_t{0} : id_;
    set_listening(watches_variables && is_recording());
  }

  void set_listening(bool listening) {
    if (listening != listening_) listeners_.fetch_add(listening ? 1 : -1, std::memory_order_relaxed);
    listening_ = listening;
  }

  CONSTGRAD_HOST_INLINE void reserve(std::size_t words) {
    if (static_cast<std::size_t>(limit_ - cursor_) < words) [[unlikely]]
      next_chunk(words);
  }

  [[gnu::noinline]] void next_chunk(std::size_t words) {
    std::vector<TapeMemory::Chunk>& chunks = memory.chunks;
    const bool kept = used_chunks_ < chunks.size() && chunks[used_chunks_].size >= words;
    const std::size_t doubled = used_chunks_ == 0 ? cost::first_tape_chunk : 2 * chunks[used_chunks_ - 1].size;
    const std::size_t size =
        kept ? chunks[used_chunks_].size : std::max(words, std::min(doubled, cost::largest_tape_chunk));
    if (next_ + size > most_slots) raise_misuse("the tape is full, at 2^29 values. Compile parts of the function");
    if (!kept)
      chunks.insert(chunks.begin() + static_cast<std::ptrdiff_t>(used_chunks_),
                    {std::unique_ptr<Word[]>(new Word[size]), size, nullptr});
    if (used_chunks_ > 0) chunks[used_chunks_ - 1].end = cursor_;
    cursor_ = chunks[used_chunks_++].words.get();
    limit_ = cursor_ + size;
  }

  static inline constinit thread_local Recording* innermost_ = nullptr;
  static inline constinit std::atomic<std::uint64_t> last_id_{0};
  static inline constinit std::atomic<int> listeners_{
      0};  ///< the recordings, of all threads, that would take a Variable

  std::uint64_t id_ = serial;
  std::uint64_t recording_id_ = id_;  ///< the id, or one that no Var has while nothing is recorded
  Word* cursor_ = nullptr;
  Word* limit_ = nullptr;
  std::size_t used_chunks_ = 0;
  Slot next_ = 1, sources_ = 0;
  int pauses_ = 0;
  bool spent_ = false, listening_ = false;
  TapeMemory* lender_;
  std::vector<std::unique_ptr<TapeNode>> nodes_;
  Recording* outer_ = innermost_;
  std::atomic<int> owners_{2};  ///< the tape, and its thread's list
};

}  // namespace constgrad::detail
