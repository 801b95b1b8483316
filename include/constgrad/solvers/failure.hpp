// Failed evaluations. A solver gets only a code, so the cause is kept for the user.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <Eigen/Core>
#include <cmath>
#include <constgrad/core/errors.hpp>
#include <exception>
#include <limits>
#include <mutex>
#include <string>

namespace constgrad::detail {

enum class Outcome { done, not_finite, raised };

/// The base of every adapter. Recording allocates nothing and cannot throw, and any thread may do it.
class FailureLog {
 public:
  /// The cause of the latest failed evaluation. It is empty if none has failed.
  std::string failure() const {
    std::unique_lock lock(mutex_);
    const Cause cause = cause_;
    lock.unlock();
#ifdef __cpp_exceptions
    try {
      if (cause.raised) std::rethrow_exception(cause.raised);
    } catch (const std::exception& error) {
      return error.what();
    } catch (...) {
      return "constgrad: the function threw something that is not a std::exception";
    }
#endif
    if (cause.what == nullptr) return {};
    return std::string("constgrad: ") + cause.what +
           (cause.entry < 0 ? "" : " is not finite, at entry " + text_of(cause.entry));
  }

 protected:
  /// Runs `evaluate`, which returns whether its results are finite.
  template <class F> CONSTGRAD_INLINE Outcome attempt(const F& evaluate) const noexcept {
#ifdef __cpp_exceptions
    try {
      return evaluate() ? Outcome::done : Outcome::not_finite;
    } catch (...) {
      record({std::current_exception(), nullptr, -1});
      return Outcome::raised;
    }
#else
    return evaluate() ? Outcome::done : Outcome::not_finite;
#endif
  }

  /// Whether every entry is finite. A null pointer is an output that was not asked for.
  template <Index Size = dyn>
  CONSTGRAD_INLINE bool finite(const char* what, const double* entries, Index size = Size) const noexcept {
    if (entries == nullptr) return true;
    // Only NaN and infinity survive a product with zero, and the sum runs in SIMD lanes.
    if ((Eigen::Map<const Eigen::Array<double, eigen_extent(Size), 1>>(entries, size) * 0.0).sum() == 0) return true;
    record_not_finite(what, entries, size);
    return false;
  }

  CONSTGRAD_COLD void report_not_finite(const char* what, Index entry) const noexcept {
    record({nullptr, what, entry});
  }

  /// For a call that the adapter cannot serve.
  void reject(const char* why) const noexcept { record({nullptr, why, -1}); }

 private:
  struct Cause {
    std::exception_ptr raised;
    const char* what = nullptr;
    Index entry = -1;
  };

  CONSTGRAD_COLD void record(Cause cause) const noexcept {
    const std::lock_guard lock(mutex_);
    std::swap(cause_, cause);
  }

  CONSTGRAD_COLD void record_not_finite(const char* what, const double* entries, Index size) const noexcept {
    Index entry = 0;
    while (entry + 1 < size && std::isfinite(entries[entry])) ++entry;
    record({nullptr, what, entry});
  }

  // One for all adapters: failures are rare, and a problem may hold millions of cost functions.
  static inline std::mutex mutex_;
  mutable Cause cause_;
};

}  // namespace constgrad::detail

#include <constgrad/core/restore_macros.hpp>
