// An exception, carried out of a call that cannot throw.
//
// GCC keeps in memory every number that is live across a call that may throw, however rare the call. So the rare paths
// of a scalar operation return a failure, and a call that never returns then throws it.
#pragma once
#include <constgrad/core/config.hpp>
#include <cstddef>
#include <exception>
#include <memory>
#include <new>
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
      new (pending_) std::exception_ptr(std::current_exception());
      return false;
    }
#else
    work();
#endif
    return true;
  }

  [[noreturn]] CONSTGRAD_COLD static void rethrow() { std::rethrow_exception(take()); }
  static void discard() { take(); }

 private:
  static std::exception_ptr take() {
    auto* const held = std::launder(reinterpret_cast<std::exception_ptr*>(pending_));
    std::exception_ptr exception = std::move(*held);
    std::destroy_at(held);
    return exception;
  }

  /// Raw bytes, since a destructor would be registered on first use. That allocates, and memory may just have run out.
  alignas(std::exception_ptr) static inline constinit thread_local std::byte pending_[sizeof(std::exception_ptr)]{};
};

}  // namespace constgrad::detail
