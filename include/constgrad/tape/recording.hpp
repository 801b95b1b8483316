// A tape's statements and nodes, and how an operation finds its tape.
#pragma once
#include <array>
#include <atomic>
#include <constgrad/tape/deferred.hpp>
#include <constgrad/tape/statements.hpp>
#include <unordered_map>
#include <utility>

namespace constgrad::detail {

class Adjoints;

/// An operation whose derivative is more than a few partials.
class TapeNode {
 public:
  TapeNode() = default;
  TapeNode(const TapeNode&) = delete;
  TapeNode& operator=(const TapeNode&) = delete;
  virtual ~TapeNode() = default;

  /// Adds to the cotangents of the inputs, from those of the outputs.
  virtual void pull(Adjoints& adjoints) const = 0;

  /// Whether it runs if a target depends on it only through masks. A watch must see even such a cotangent.
  virtual bool sees_masked() const { return true; }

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

class Recording : public Statements {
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
    return paused ? Link{} : Link{Link::missed | Link::id_at(opened_.load(std::memory_order_relaxed)), 0};
  }

  void require_not_missed(const Link& link) const {
    if (watches_variables && link.recording >= (Link::missed | id_))
      raise_misuse(
          "this value comes from a Variable that was read in another thread, which the tape does not record. Give "
          "that thread a tape of its own and add up the gradients, or use value() for a constant");
  }

  /// The innermost recording, if it keeps partials of this order, takes operands whose ids have this bitwise or, and
  /// has room for them. Or null.
  template <int Order> CONSTGRAD_HOST_INLINE static Recording* usual(std::uint64_t ids, std::size_t operands) {
    Recording* const r = innermost_;
    const bool takes = r != nullptr && r->usual_id_[Order - 1] == ids && r->has_room(operands);
    return takes && (Order == 1 || r->has_room_for_curvatures()) ? r : nullptr;
  }

  /// Records a scalar result, if it has a tape. One operand has an id. A constant gets an edge too, which saves a
  /// branch.
  template <Slope... S> CONSTGRAD_HOST_INLINE static Link record(Dependency<S>... operands) {
    const std::uint64_t ids = (operands.link.recording | ...);
    if (Recording* const r = usual<1>(ids, sizeof...(S))) [[likely]]
      return r->append(ids, operands...);
    static constexpr Slope slopes[] = {S...};
    return record_at_run_time<Dependency<S>...>(slopes, Link{operands.link.recording, operands.link.slot}...,
                                                operands.partial...);
  }

  /// The same for slopes that only the values tell. There is an operand for each of Each.
  template <class... Each>
  CONSTGRAD_HOST_INLINE static Link record_at_run_time(const Slope* slopes, Repeat<Link, Each>... links,
                                                       Repeat<double, Each>... partials) {
    Link result = attempt_to_record<Repeat<void, Each>...>(slopes, links..., partials...);
    if (result.marks != 0) Deferred::rethrow();
    return {result.recording, result.slot};
  }

  /// Records a node that has its inputs, and at least one output. Returns the first, which the others follow.
  Link record(std::unique_ptr<TapeNode> node, std::size_t outputs) {
    node->outputs = static_cast<Slot>(outputs);
    // A failure between these two leaves only a node that nothing refers to.
    TapeNode& kept = *nodes_.emplace_back(std::move(node));
    kept.first = add_node(nodes_.size() - 1, outputs);
    return {id_, kept.first};
  }

  Link record(std::unique_ptr<TapeNode> node, const Link* links, std::size_t count, std::size_t outputs) {
    node->inputs.resize(count);
    for (std::size_t k = 0; k < count; ++k) node->inputs[k] = links[k].slot;
    return record(std::move(node), outputs);
  }

  /// A slot with no operands.
  CONSTGRAD_HOST_INLINE Link add_source() { return {id_, add_sources(1)}; }

  const TapeNode& node(std::size_t number) const { return *nodes_[number]; }
  bool has_nodes() const { return !nodes_.empty(); }

  /// From now on it takes Vars of Vars, and keeps their second partials too: see tape/second_order.hpp.
  void keep_curvatures() {
    order_ = depth = 2;
    update();
  }
  bool keeps_curvatures() const { return order_ == 2; }

  /// Starts again under a new id, and keeps the memory.
  void reset() {
    nodes_.clear();
    variables.clear();
    variable_positions.clear();
    clear();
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
  bool is_recording() const { return !spent_ && pauses_ == 0; }
  bool is_spent() const { return spent_; }

  const std::uint64_t serial = new_id();  ///< unlike the id, it outlasts a reset
  const bool watches_variables;
  int depth = 0;  ///< of the Vars that it makes, once it has made one
  bool sweeping = false;
  bool wants_scalars = false;  ///< where it could take a matrix algorithm as one node, which would hide its sparsity
  bool met_kink = false;       ///< whether an operation whose curvature it keeps was on a kink
  std::vector<VariableUse> variables;
  std::unordered_map<const void*, std::size_t> variable_positions;  ///< in `variables`, by the address of the state

 private:
  /// The result has marks if this failed.
  template <class... Each>
  CONSTGRAD_COLD static Link attempt_to_record(const Slope* slopes, Repeat<Link, Each>... links,
                                               Repeat<double, Each>... partials) noexcept {
    Link result;
    const bool is_done = Deferred::attempt(
        [&] { result = record(std::array{links...}.data(), slopes, std::array{partials...}.data(), sizeof...(Each)); });
    // GCC 12.2 would drop a mark that was stored before the call.
    return is_done ? result : Link{.marks = 1};
  }

  [[gnu::noinline]] static Link record(const Link* links, const Slope* slopes, const double* partials,
                                       std::size_t count) {
    Recording* const r = of(links, count);
    if (r == nullptr) return unrecorded(links, count);
    return {r->id_, r->append(links, slopes, partials, count)};
  }

  struct ThreadEnd {
    ~ThreadEnd() {
      while (innermost_ != nullptr) release(std::exchange(innermost_, innermost_->outer_));
    }
  };

  Recording(bool watches, TapeMemory* lender) : watches_variables(watches), lender_(lender) {
    if (lender != nullptr) std::swap(memory, *lender);
    update();
  }

  static std::uint64_t new_id() { return Link::id_at(opened_.fetch_add(1, std::memory_order_relaxed) + 1); }

  static void release(Recording* recording) {
    if (--recording->owners_ == 0) delete recording;
  }

  void update() {
    usual_id_[0] = is_recording() ? id_ : 0;
    usual_id_[1] = keeps_curvatures() ? usual_id_[0] : 0;
    set_listening(watches_variables && is_recording());
  }

  void set_listening(bool listening) {
    if (listening != listening_) listeners_.fetch_add(listening ? 1 : -1, std::memory_order_relaxed);
    listening_ = listening;
  }

  static inline constinit thread_local Recording* innermost_ = nullptr;
  static inline constinit std::atomic<std::uint64_t> opened_{0};
  static inline constinit std::atomic<int> listeners_{
      0};  ///< the recordings, of all threads, that would take a Variable

  std::uint64_t id_ = serial;
  std::uint64_t usual_id_[2] = {};  ///< by order of derivative: the id, or 0 while it records none of that order
  int order_ = 1, pauses_ = 0;
  bool spent_ = false, listening_ = false;
  TapeMemory* lender_;
  std::vector<std::unique_ptr<TapeNode>> nodes_;
  Recording* outer_ = innermost_;
  std::atomic<int> owners_{2};  ///< the tape, and its thread's list
};

/// A recording that is open for as long as this exists.
class OpenRecording {
 public:
  OpenRecording(bool watches_variables, TapeMemory* lender) : recording_(Recording::open(watches_variables, lender)) {}
  OpenRecording(const OpenRecording&) = delete;
  OpenRecording& operator=(const OpenRecording&) = delete;
  ~OpenRecording() { Recording::close(recording_); }

  Recording& operator*() const { return *recording_; }
  Recording* operator->() const { return recording_; }

 private:
  Recording* recording_;
};

}  // namespace constgrad::detail
