// Memory for temporaries that outlives a call.
#pragma once
#include <constgrad/core/checked_size.hpp>
#include <constgrad/plan/plan.hpp>
#include <cstddef>
#include <memory>
#include <new>
#include <utility>

namespace constgrad {

namespace detail {
class Scratch;

/// Something other than an array that a kernel keeps in a Workspace, such as a sparse factorisation.
struct Retained {
  Retained() = default;
  Retained(const Retained&) = delete;
  Retained& operator=(const Retained&) = delete;
  virtual ~Retained() = default;
  virtual std::size_t bytes() const = 0;

  Retained* next = nullptr;
  const void* type = nullptr;  ///< an address that stands for its class
  bool in_use = false;         ///< whether the call that is running has asked for it
};
}  // namespace detail

/// Keeps the temporaries of `into` between calls, so that only the first call of a size allocates.
/// Any functions may share one, but only one thread at a time.
class Workspace {
 public:
  constexpr Workspace() = default;
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  constexpr Workspace(Workspace&& other) noexcept
      : first_(std::exchange(other.first_, nullptr)), retained_(std::exchange(other.retained_, nullptr)) {}
  constexpr Workspace& operator=(Workspace&& other) noexcept {
    std::swap(first_, other.first_);
    std::swap(retained_, other.retained_);
    return *this;
  }
  CONSTGRAD_DEVICE constexpr ~Workspace() {
    if (first_ != nullptr || retained_ != nullptr) CONSTGRAD_ON_HOST(release());
  }

  /// How much memory it holds.
  std::size_t bytes() const {
    std::size_t total = 0;
    for (const Block* block = first_; block != nullptr; block = block->next) total += block->bytes;
    for (const detail::Retained* each = retained_; each != nullptr; each = each->next) total += each->bytes();
    return total;
  }

 private:
  friend class detail::Scratch;

  /// A call's k-th temporary is the k-th block. The entries follow this header, after some padding.
  /// An aligned `new` would need none, but takes several times as long as a plain one.
  struct Block {
    Block* next;
    std::size_t bytes;
    void* entries;
  };

  void* take(std::size_t bytes) {
    Block*& block = last_taken_ == nullptr ? first_ : last_taken_->next;
    if (block == nullptr || block->bytes < bytes) grow(block, bytes);
    last_taken_ = block;
    return block->entries;
  }

  // The old block stays until the new one exists, so a failed allocation changes nothing.
  [[gnu::noinline]] static void grow(Block*& block, std::size_t bytes) {
    std::size_t room = bytes + detail::buffer_alignment;
    auto* const memory = static_cast<Block*>(::operator new(sizeof(Block) + room));
    void* entries = memory + 1;
    std::align(detail::buffer_alignment, bytes, entries, room);
    Block* const next = block == nullptr ? nullptr : block->next;
    ::operator delete(std::exchange(block, new (memory) Block{next, bytes, entries}));
  }

  [[gnu::noinline]] void release() {
    while (first_ != nullptr) ::operator delete(std::exchange(first_, first_->next));
    while (retained_ != nullptr) delete std::exchange(retained_, retained_->next);
  }

  Block* first_ = nullptr;
  Block* last_taken_ = nullptr;
  detail::Retained* retained_ = nullptr;
};

namespace detail {

/// Takes temporaries from a Workspace, and gives them back when it ends.
class Scratch {
 public:
  constexpr explicit Scratch(Workspace& from) : workspace_(from), mark_(from.last_taken_) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  constexpr ~Scratch() { workspace_.last_taken_ = mark_; }

  constexpr Workspace& workspace() const { return workspace_; }

  /// The head of the Workspace's list of retained objects, which it owns.
  constexpr Retained*& retained() const { return workspace_.retained_; }

  /// The Workspace's one object of the class T, which is made on first use.
  template <std::derived_from<Retained> T> T& retained_once() const {
    Retained** link = &retained();
    while (*link != nullptr && (*link)->type != &family_key<T>) link = &(*link)->next;
    if (*link == nullptr) *link = new T;
    (*link)->type = &family_key<T>;
    return static_cast<T&>(**link);
  }

  /// What earlier calls retained may now be overwritten.
  CONSTGRAD_INLINE constexpr void begin_call() const {
    for (Retained* each = workspace_.retained_; each != nullptr; each = each->next) each->in_use = false;
  }

  template <class T, std::size_t Rank>
  [[gnu::noinline]] CONSTGRAD_DEVICE T* take(const std::array<Index, Rank>& extents) const {
    [[maybe_unused]] const auto size = static_cast<std::size_t>(checked_size("temporary", extents, sizeof(T)));
    CONSTGRAD_ON_HOST(return static_cast<T*>(workspace_.take(size * sizeof(T))));
  }

  /// The same, for a size that is known to be within the limit.
  template <class T> CONSTGRAD_INLINE T* take_measured([[maybe_unused]] Index size) const {
    CONSTGRAD_ON_HOST(return static_cast<T*>(workspace_.take(static_cast<std::size_t>(size) * sizeof(T))));
  }

  /// Bytes that stay taken until the Scratch of the op's caller ends.
  CONSTGRAD_INLINE static void* take_for_caller([[maybe_unused]] Workspace& workspace, [[maybe_unused]] Index bytes) {
    CONSTGRAD_ON_HOST(return workspace.take(static_cast<std::size_t>(bytes)));
  }

 private:
  Workspace& workspace_;
  Workspace::Block* mark_;
};

}  // namespace detail
}  // namespace constgrad
