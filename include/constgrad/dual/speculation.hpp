// Running duals without their guards.
//
// A guard keeps a masked tangent zero through an infinite partial. Without it that product is NaN, and every other
// product is the same. So an entry point may run a function unguarded, and again with guards if a result is NaN.
//
// Both runs use one type, and so one instantiation of the user's code. What differs is what the optimiser knows:
// `speculate` promises it that an opaque constant is true, and guards are dropped wherever it can prove that. This is
// the code that it inlined into the entry point. Any other code keeps its guards, which is never wrong.
#pragma once
#include <cmath>
#include <constgrad/dual/traits.hpp>

namespace constgrad::detail::duals {

/// True, but the optimiser cannot see that. It only knows that every call gives the same.
[[gnu::const, gnu::noinline]] inline bool opaque_truth() noexcept {
  bool truth = true;
  __asm__("" : "+r"(truth));
  return truth;
}

/// Under -ffast-math the NaN could not be seen.
#ifdef __OPTIMIZE__
inline constexpr bool can_speculate = !finite_math;
#else
inline constexpr bool can_speculate = false;
#endif

/// Drops the guards from here to the end of the calling function, which must not be inlined into its own caller.
CONSTGRAD_HOST_INLINE void speculate() {
  if constexpr (can_speculate)
    if (!opaque_truth()) __builtin_unreachable();
}

CONSTGRAD_HOST_INLINE bool is_speculating() {
  if constexpr (can_speculate) {
    const bool truth = opaque_truth();
    return __builtin_constant_p(truth) && truth;
  }
  return false;
}

enum class Verdict { failed, done, made_nan };

/// Sums the tangents of an unguarded run, to find a NaN. Opposite infinities are a false alarm, which only costs time.
template <IsDual D> class NanProbe {
 public:
  CONSTGRAD_HOST_INLINE void see(const D& result) { sum_ += result.v; }
  CONSTGRAD_HOST_INLINE Verdict verdict() const { return std::isnan(sum_.sum()) ? Verdict::made_nan : Verdict::done; }

 private:
  decltype(D::v) sum_;
};

template <class Kernel, class... A> CONSTGRAD_COLD bool run_guarded(A... arguments) {
  return Kernel::run(arguments...) != Verdict::failed;
}

/// Calls `Kernel::run`, and again with guards if that made a NaN. Returns false if it failed. The arguments are
/// pointers and counts, so that they travel in registers.
template <class Kernel, class... A> CONSTGRAD_FLAT_ENTRY bool run_speculatively(A... arguments) {
  speculate();
  const Verdict verdict = Kernel::run(arguments...);
  if (can_speculate && verdict == Verdict::made_nan) [[unlikely]]
    return run_guarded<Kernel>(arguments...);
  return verdict != Verdict::failed;
}

}  // namespace constgrad::detail::duals
