// The tape, for code that cannot be traced.
#pragma once
#include <constgrad/tape/jacobian.hpp>

namespace constgrad {

namespace detail {
namespace apart {
struct Persistent {};
struct UnconnectedZero {};
}  // namespace apart
using apart::Persistent, apart::UnconnectedZero;

/// For a tape that leaves Variables to the tapes around it.
struct OnlyArguments {};
template <class F> class GradientsFunction;
namespace untraced {
template <class K, class Active, class T> struct TapedRun;
}  // namespace untraced
struct Ones {};

template <class... S> inline constexpr bool ends_lenient = false;
template <class First, class... S>
inline constexpr bool ends_lenient<First, S...> = std::is_same_v<Nth<sizeof...(S), First, S...>, UnconnectedZero>;

/// At least one source, and perhaps `unconnected_zero`.
template <class... S>
concept SourceList = (sizeof...(S) > (ends_lenient<S...> ? 1 : 0));

}  // namespace detail

/// For a tape that gives any number of gradients.
inline constexpr detail::Persistent persistent;
/// After the sources: one that the target does not depend on has the gradient zero, and is no error.
inline constexpr detail::UnconnectedZero unconnected_zero;

/// Records the operations on what it watches, in the thread that made it, for as long as it exists.
class GradientTape {
 public:
  /// While one exists, its tape records nothing, and results are constants.
  class [[nodiscard]] Pause {
   public:
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() {
      if (auto* const recording = detail::Recording::find([&](const auto& open) { return open.serial == serial_; }))
        recording->resume();
    }

   private:
    friend GradientTape;
    explicit Pause(detail::Recording& recording) : serial_(recording.serial) { recording.pause(); }
    std::uint64_t serial_;
  };

  GradientTape() : recording_(detail::Recording::open(true)) {}
  explicit GradientTape(detail::Persistent /*tag*/) : recording_(detail::Recording::open(true)), persistent_(true) {}
  GradientTape(const GradientTape&) = delete;
  GradientTape& operator=(const GradientTape&) = delete;
  ~GradientTape() { detail::Recording::close(recording_); }

  /// A Var with this value, or the same structure of Vars. Watching a Var gives a Var of that Var.
  template <class X> auto watch(const X& x) {
    using Parts = detail::Parts<X>;
    using Diagnostic = typename decltype(detail::diagnose_watch(Parts{}))::type;
    if constexpr (!std::is_void_v<Diagnostic>) {
      return detail::refuse<Diagnostic>();
    } else {
      constexpr int depth = detail::watched_depth(Parts{});
      detail::Recording& recording = unspent();
      if (recording.depth != 0 && recording.depth != depth)
        detail::raise_misuse(
            "one tape watches either plain values and Variables, or Vars of one depth. For a higher derivative, watch "
            "this tape's Var on a second tape. Beside such Vars, watch a plain value as cg::Var(value)");
      recording.depth = depth;
      return detail::map_parts(
          x, [&](const auto& part) { return detail::watched<depth>(recording, part); }, detail::Itself{});
    }
  }

  /// The gradient of the sum of the target's entries. One source gives one value, and several a tuple.
  template <class Target, class... Sources>
    requires detail::SourceList<Sources...>
  auto gradient(const Target& target, const Sources&... sources) {
    return vjp(detail::Ones{}, target, sources...);
  }

  /// The cotangents of the sources, for this cotangent of the target.
  template <class Cotangent, class Target, class... Sources>
    requires detail::SourceList<Sources...>
  auto vjp(const Cotangent& cotangent, const Target& target, const Sources&... sources) {
    return differentiate<Target>(
        [&](auto& reversal, const auto& all) {
          if constexpr (std::is_same_v<Cotangent, detail::Ones>) {
            reversal.seed(target);
          } else {
            reversal.seed(target, cotangent);
          }
          reversal.adjoints.sweep();
          detail::for_each_part(all, [&](const auto& source) { reversal.require_connected(source); });
          return detail::map_parts(
              all, [&](const auto& source) { return reversal.cotangent_of(source); }, detail::FrozenZeros{});
        },
        sources...);
  }

  /// The target's axes, then the source's. A structured target gives the same structure of Jacobians.
  template <class Target, class... Sources>
    requires detail::SourceList<Sources...>
  auto jacobian(const Target& target, const Sources&... sources) {
    return differentiate<Target>(
        [&]<class All>(auto& reversal, const All& all) {
          if constexpr (any_complex(detail::Parts<Target, All>{}))
            detail::refuse<detail::ComplexJacobian<Target, All>>();
          reversal.seed(target);
          detail::for_each_part(all, [&](const auto& source) { reversal.require_connected(source); });
          return detail::map_parts(
              target, [&](const auto& part) { return detail::jacobian_blocks(reversal, part, all); },
              detail::FrozenZeros{});
        },
        sources...);
  }

  Pause pause() { return Pause(mine()); }

  /// Forgets the recording, and keeps its memory. The Vars that it made can no longer be computed with.
  void reset() { idle().reset(); }

  /// How many operations it has recorded.
  std::size_t size() const { return mine().operations(); }

  /// How much memory it holds, apart from the entries of tensors and of nested tapes.
  std::size_t bytes() const { return mine().memory.bytes(); }

  /// In the order of their first use.
  std::vector<AnyVariable> watched_variables() const {
    std::vector<AnyVariable> all;
    for (const detail::VariableUse& use : mine().variables) all.push_back(AnyVariable(use));
    return all;
  }

  /// Those of one type, which can be given to `gradient`.
  template <class T> std::vector<Variable<T>> watched_variables() const {
    std::vector<Variable<T>> all;
    for (const AnyVariable& variable : watched_variables())
      if (variable.holds<T>()) all.push_back(variable.as<T>());
    return all;
  }

 private:
  template <class F> friend class detail::GradientsFunction;
  template <class K, class Active, class T> friend struct detail::untraced::TapedRun;

  explicit GradientTape(detail::OnlyArguments /*tag*/, detail::TapeMemory* lender = nullptr)
      : recording_(detail::Recording::open(false, lender)) {}

  template <class... L> static constexpr bool any_complex(detail::Types<L...> /*parts*/) {
    return (detail::is_complex_v<detail::BaseElement<L>> || ...);
  }

  /// Calls `sweep(reversal, sources)`. A tape is spent only by a call that succeeds.
  template <class Target, class... Sources> auto differentiate(const auto& sweep, const Sources&... sources) {
    constexpr bool lenient = detail::ends_lenient<Sources...>;
    return [&]<int... K>(detail::Ints<K...>) {
      using All = detail::OneOrTuple<const detail::Nth<K, Sources...>&...>;
      using Parts = detail::Parts<detail::Nth<K, Sources...>...>;
      using Diagnostic =
          typename detail::FirstOf<typename decltype(detail::diagnose_sources(Parts{}))::type,
                                   typename decltype(detail::diagnose_targets(detail::Parts<Target>{}))::type>::type;
      if constexpr (!std::is_void_v<Diagnostic>) {
        return detail::OneOrTuple<detail::Repeat<decltype(detail::refuse<Diagnostic>()), detail::Ints<K>>...>{};
      } else {
        detail::Recording& recording = unspent();
        const All all(std::get<K>(std::tie(sources...))...);
        detail::Reversal<std::max(1, detail::deepest(Parts{}))> reversal(recording, lenient);
        detail::for_each_part(all, [&](const auto& source) { reversal.keep(source); });
        auto result = sweep(reversal, all);
        if (!persistent_) recording.spend();
        return result;
      }
    }(detail::Count<int{sizeof...(Sources)} - lenient>{});
  }

  detail::Recording& mine() const {
    if (detail::Recording::find([&](const auto& open) { return &open == recording_; }) == nullptr)
      detail::raise_misuse("a tape can be used only by the thread that made it. Give each thread its own");
    return *recording_;
  }

  detail::Recording& idle() const {
    if (mine().sweeping) detail::raise_misuse("the tape is in the middle of a gradient");
    return *recording_;
  }

  detail::Recording& unspent() const {
    if (idle().is_spent())
      detail::raise_misuse(
          "this tape has given its one gradient. Build it with cg::persistent for more, or reset() it and record "
          "again");
    return *recording_;
  }

  detail::Recording* recording_;
  bool persistent_ = false;
};

}  // namespace constgrad
