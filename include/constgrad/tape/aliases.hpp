// A part of a whole Var is a copy, where Eigen's is a view. This finds the programs that can tell the two apart: those
// that read one of them after a write to the same entries of the other. An entry is a true reference, as in Eigen.
#pragma once
#include <constgrad/tape/traits.hpp>
#include <functional>
#include <limits>
#include <map>
#include <mutex>
#include <optional>

namespace constgrad::detail {

/// Of entries, in the row-major order of a whole.
using EntryPositions = std::vector<std::size_t>;

/// Where a part lies. Few programs need to know, so it is found on first use.
class LazyPositions {
 public:
  explicit LazyPositions(std::function<EntryPositions()> find) : find_(std::move(find)) {}

  const EntryPositions& get() {
    if (!found_) found_ = find_();
    return *found_;
  }

  /// `written` is sorted.
  bool overlaps(const EntryPositions& written) {
    return std::ranges::any_of(get(), [&](std::size_t at) { return std::ranges::binary_search(written, at); });
  }

 private:
  std::function<EntryPositions()> find_;
  std::optional<EntryPositions> found_;
};

/// The scalar Vars that a whole holds as references to its entries. Copies of those are plain, so only an address
/// tells.
class EntryReferences {
 public:
  /// What a Link's `part_note()` is in one of them, and in its copies.
  static constexpr std::uint32_t note = marks::part_note;
  using Write = std::function<void(const void* value)>;

  static void add(const void* entry, Write write) {
    const std::lock_guard lock(table().mutex);
    table().writes.emplace(entry, std::move(write));
  }
  static void remove(const void* entry) {
    const std::lock_guard lock(table().mutex);
    table().writes.erase(entry);
  }

  /// Writes a Var of the entry's type to its whole, if it has one.
  CONSTGRAD_COLD static void write_through(const void* entry, const void* value) {
    std::unique_lock lock(table().mutex);
    const auto found = table().writes.find(entry);
    if (found == table().writes.end()) return;
    const Write& write = found->second;
    lock.unlock();
    write(value);
  }

 private:
  struct Table {
    std::mutex mutex;
    std::unordered_map<const void*, Write> writes;
  };
  /// Never destroyed, as a static Var may outlive any other static.
  static Table& table() {
    static auto* const instance = new Table;
    return *instance;
  }
};

/// What a whole Var, whose entries are of the type S, knows of its parts, or of what it is a part of.
template <class S> class VarAliases {
 public:
  VarAliases() = default;
  /// A copy of a view is that view. A copy of anything else is a new value.
  VarAliases(const VarAliases& other) : place_(other.place_) {
    if (place_ == nullptr) return;
    writes_ = other.writes_;
    seen_ = other.seen_;
  }
  VarAliases& operator=(const VarAliases&) = delete;
  ~VarAliases() = default;

  void require_current() const {
    for (; writes_ != nullptr && seen_ < writes_->size(); ++seen_) {
      const std::optional<EntryPositions>& written = (*writes_)[seen_];
      if (!written || place_ == nullptr || place_->overlaps(*written))
        raise_misuse(
            "a part of a Var is a copy, and in Eigen a view, and this read would tell the two apart: the one was "
            "written, and the other is now read. Write `.eval()` for a copy, or write through the whole Var");
    }
  }

  /// Makes `part` the aliases of a part of this Var, at these positions in it.
  void add_part(VarAliases& part, std::function<EntryPositions()> find) {
    if (writes_ == nullptr) writes_ = std::make_shared<Writes>();
    part.writes_ = writes_;
    part.seen_ = writes_->size();
    part.place_ =
        std::make_shared<LazyPositions>([find = std::move(find), outer = place_] { return in_whole(find(), outer); });
  }

  /// Notes a write to these positions of this Var, or to all of it.
  void note_write(const EntryPositions* positions) {
    if (entries_ != nullptr) outdate_entries(positions);
    if (writes_ == nullptr) return;
    if (writes_.use_count() == 1) {
      writes_->clear();
    } else if (positions == nullptr && place_ == nullptr) {
      writes_->emplace_back();
    } else {
      writes_->emplace_back(sorted(positions == nullptr ? place_->get() : in_whole(*positions, place_)));
    }
    seen_ = writes_->size();
  }

  /// The reference to the entry at `position`, which has this value. `write` is an EntryReferences::Write.
  S& entry(std::size_t position, const S& value, const auto& write) {
    if (entries_ == nullptr) entries_ = std::make_unique<std::map<std::size_t, Entry>>();
    S& held = entries_->try_emplace(position, write).first->second.value;
    const Link& link = VarAccess::link(value);
    VarAccess::overwrite(held, VarAccess::relinked(value, {link.recording, link.slot, EntryReferences::note}));
    return held;
  }

 private:
  /// Each is the sorted positions in the outermost whole, or nothing for all of it.
  using Writes = std::vector<std::optional<EntryPositions>>;

  struct Entry {
    explicit Entry(EntryReferences::Write write) { EntryReferences::add(&value, std::move(write)); }
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    ~Entry() { EntryReferences::remove(&value); }

    S value;
  };

  static EntryPositions sorted(EntryPositions positions) {
    std::ranges::sort(positions);
    return positions;
  }

  static EntryPositions in_whole(EntryPositions positions, const std::shared_ptr<LazyPositions>& place) {
    if (place != nullptr)
      for (std::size_t& at : positions) at = place->get()[at];
    return positions;
  }

  /// A reference that was taken before the write reads as NaN, and raises an error in any operation.
  void outdate_entries(const EntryPositions* positions) {
    const EntryPositions written = positions == nullptr ? EntryPositions{} : sorted(*positions);
    const S outdated = VarAccess::relinked(filled<S>({}, std::numeric_limits<float>::quiet_NaN()),
                                           {Link::outdated, 1, EntryReferences::note});
    for (auto& [position, held] : *entries_)
      if (positions == nullptr || std::ranges::binary_search(written, position))
        VarAccess::overwrite(held.value, outdated);
  }

  std::shared_ptr<Writes> writes_;        ///< to the outermost whole or to any of its parts, while it has some
  mutable std::size_t seen_ = 0;          ///< how many of them this Var is known to be in step with
  std::shared_ptr<LazyPositions> place_;  ///< null unless it is a part
  std::unique_ptr<std::map<std::size_t, Entry>> entries_;
};

}  // namespace constgrad::detail
