// An exception, carried out of a call that cannot throw.
//
// GCC keeps in memory every number that is live across a call that may throw, however rare the call. So the rare paths
// of a scalar operation return a failure, and a call that never returns then throws it.
#pragma once
#include <constgrad/core/config.hpp>
#include <exception>
#include <utility>

namespace constgrad::detail {

class Deferred {
 public:
  /// Whether `work()` returned. If not, the caller must `rethrow` or `discard`.
  static bool attempt(const auto& work) noexcept {
#ifdef __cpp_exceptions
    try {
      work();
    } catch (...) {
      pending_ = std::current_exception();
      return false;
    }
#else
    work();
#endif
    return true;
  }

  [[noreturn]] CONSTGRAD_COLD static void rethrow() { std::rethrow_exception(std::exchange(pending_, nullptr)); }
  static void discard() { pending_ = nullptr; }

 private:
  static inline thread_local std::exception_ptr pending_;
};

}  // namespace constgrad::detail
