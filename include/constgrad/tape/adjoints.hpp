// The reverse sweep over a Recording. Its cotangents are marked: a zero that no unmasked path has reached is -0, and
// any other is +0. See MarkMask.
#pragma once
#include <bit>
#include <constgrad/core/dtype.hpp>
#include <constgrad/tape/recording.hpp>
#include <constgrad/tape/traits.hpp>

namespace constgrad::detail {

/// A cotangent of such a type is held in a double. Any other is boxed.
template <class T>
concept Narrow = std::same_as<T, double> || std::same_as<T, float> || is_half(dtype_of<T>);

template <Narrow T> CONSTGRAD_HOST_INLINE double to_double(T x) {
  if constexpr (std::is_same_v<T, double>) {
    return x;
  } else {
    return static_cast<double>(static_cast<float>(x));
  }
}

inline constexpr float masked_zero = -0.0F;

inline bool is_masked(double cotangent) { return std::bit_cast<std::uint64_t>(cotangent) == std::uint64_t{1} << 63U; }

/// Adds a term that is no mask. Adding 0 takes the mark off, whatever sign the term has.
CONSTGRAD_HOST_INLINE void add_unmasked(double& cotangent, double term) { cotangent = term + (cotangent + 0.0); }

/// `x`, with the sign of `zero` on each of its zeros. A Var keeps its place on its tape.
template <class T> T with_zeros(T x, float zero) {
  if constexpr (is_var<T>) {
    return VarAccess::make(with_zeros(x.value(), zero), VarAccess::link(x));
  } else {
    using Entry = BaseElement<T>;
    const auto mark = [signed_zero = entry_cast<Entry>(zero)](Entry entry) {
      return entry == Entry(0) ? signed_zero : entry;
    };
    if constexpr (Scalar<T>) {
      return mark(x);
    } else {
      const auto entries = Storage<T>::view(x);
      std::transform(entries.data, entries.data + entries.size(), entries.data, mark);
      return x;
    }
  }
}

struct AnyBox {
  AnyBox() = default;
  AnyBox(const AnyBox&) = delete;
  AnyBox& operator=(const AnyBox&) = delete;
  virtual ~AnyBox() = default;
};

template <class T> struct Box final : AnyBox {
  explicit Box(T given) : value(std::move(given)) {}
  T value;
};

/// The type in which the boxed cotangents of a T add up. A sum of ones stalls at 2,048 in half, and at 256 in bfloat16.
template <class T>
using Accumulator = std::conditional_t<is_half(dtype_of<BaseElement<T>>),
                                       Wrapped<typename PlainFor<double, BaseShape<T>>::type, depth_of<T>>, T>;

// tape/compiled_call.hpp defines these two, which are recorded if they are given Vars.

/// `total += more`, for equal shapes.
template <class T> void add_into(T& total, const T& more);
/// To or from an Accumulator.
template <class To, class From> To cast_cotangent(From x);

/// The cotangent of each slot. A slot's type is known to whoever made it or used it, and is not stored.
/// The functions of the sweep are templates so that only the programs that use a tape compile them.
class Adjoints {
 public:
  explicit Adjoints(Recording& recording) : recording_(recording) {
    clear();
    recording.sweeping = true;
    recording.pause();
  }
  Adjoints(const Adjoints&) = delete;
  Adjoints& operator=(const Adjoints&) = delete;
  ~Adjoints() {
    recording_.sweeping = false;
    recording_.resume();
  }

  void clear() {
    recording_.memory.adjoints.assign(recording_.slots(), masked_zero);
    cells_ = recording_.memory.adjoints.data();
    boxes_.clear();
    roots_.clear();
    reached_.clear();
  }

  /// Declares a slot whose cotangent is wanted after the sweep.
  template <class T> void keep([[maybe_unused]] Slot slot) {
    if constexpr (!Narrow<T>) kept_.push_back(slot);
  }

  /// Declares a slot as a target.
  void root(Slot slot) { roots_.push_back(slot); }

  template <class T> void add(Slot slot, T cotangent) {
    if (slot == 0) return;
    if constexpr (Narrow<T>) {
      cells_[slot] += to_double(cotangent);
    } else if (cells_[slot] == 0) {
      boxes_.push_back(std::make_unique<Box<Accumulator<T>>>(cast_cotangent<Accumulator<T>>(std::move(cotangent))));
      cells_[slot] = static_cast<double>(boxes_.size());
    } else {
      add_into(boxed<T>(slot), cast_cotangent<Accumulator<T>>(std::move(cotangent)));
    }
  }

  /// The slot's cotangent, or `zeros()` if none has arrived. One that is not kept can be taken only once.
  template <class T> T take(Slot slot, [[maybe_unused]] const auto& zeros) {
    if constexpr (std::is_same_v<T, double>) {
      return cells_[slot];
    } else if constexpr (Narrow<T>) {
      return T(static_cast<float>(cells_[slot]));
    } else {
      if (cells_[slot] == 0) return zeros();
      if (std::binary_search(kept_.begin(), kept_.end(), slot)) return cast_cotangent<T>(boxed<T>(slot));
      T cotangent = cast_cotangent<T>(std::move(boxed<T>(slot)));
      box(slot).reset();
      return cotangent;
    }
  }

  /// Whether a target depends on the slot. Only a masked cotangent needs the walk that finds out.
  template <class = void> bool reaches(Slot slot) {
    if (!is_masked(cells_[slot])) return true;
    if (reached_.empty()) reached_ = find_reached();
    return reached_[slot];
  }

  /// By slot, the cotangents that are Narrow.
  double* cells() const { return cells_; }

  template <class = void> void sweep() {
    std::sort(kept_.begin(), kept_.end());
    double* const cells = cells_;
    recording_.walk_back(
        [cells](std::size_t slot) { return !is_masked(cells[slot]); },
        [cells](std::size_t slot) { return cells[slot]; },
        [cells](double cotangent, const Edge& edge) { add_unmasked(cells[edge.operand()], cotangent * edge.partial); },
        [this](std::size_t number) { pull(recording_.node(number)); });
    cells[0] = masked_zero;  // it took what went to constants
  }

  /// By slot, whether a target depends on it, even through a mask.
  template <class = void> [[gnu::noinline]] std::vector<bool> find_reached() const {
    std::vector<bool> reached(recording_.slots());
    for (const Slot slot : roots_) reached[slot] = true;
    recording_.walk_back([&](std::size_t slot) -> bool { return reached[slot]; }, [](std::size_t slot) { return slot; },
                         [&](std::size_t /*slot*/, const Edge& edge) { reached[edge.operand_even_if_cut()] = true; },
                         [&](std::size_t number) {
                           const TapeNode& node = recording_.node(number);
                           const auto outputs = reached.begin() + node.first;
                           if (std::find(outputs, outputs + node.outputs, true) == outputs + node.outputs) return;
                           for (const Slot input : node.inputs) reached[input] = true;
                         });
    return reached;
  }

  /// For a node that opens a tape of its own.
  TapeMemory& inner_memory() { return recording_.memory.inner(); }

 private:
  std::unique_ptr<AnyBox>& box(Slot slot) { return boxes_[static_cast<std::size_t>(cells_[slot]) - 1]; }
  template <class T> Accumulator<T>& boxed(Slot slot) { return static_cast<Box<Accumulator<T>>&>(*box(slot)).value; }

  // A watch or a custom gradient must see a cotangent that happens to be zero.
  template <class = void> [[gnu::noinline]] void pull(const TapeNode& node) {
    const double* const first = cells_ + node.first;
    bool reached = !std::all_of(first, first + node.outputs, is_masked);
    if (node.sees_masked())
      for (Slot k = 0; k < node.outputs && !reached; ++k) reached = reaches(node.first + k);
    if (reached) node.pull(*this);
  }

  Recording& recording_;
  double* cells_ = nullptr;  ///< by slot: a Narrow cotangent, or the number of its box, or 0
  std::vector<std::unique_ptr<AnyBox>> boxes_;
  std::vector<Slot> kept_, roots_;
  std::vector<bool> reached_;
};

}  // namespace constgrad::detail
