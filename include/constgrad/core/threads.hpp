// Running independent pieces of work on OpenMP's threads.
#pragma once
#include <atomic>
#include <constgrad/core/extents.hpp>
#include <exception>
#ifdef _OPENMP
#include <omp.h>
#endif

namespace constgrad {

/// An option of `with`: large loops and batched products are cut into pieces, which OpenMP's threads share.
/// The cuts depend on the sizes alone, and so does the result. Without OpenMP, the pieces run in turn.
struct Threads {
  int count = 0;  ///< 0 leaves the number to OpenMP
};

namespace detail {

/// The thread count of a function that did not ask for threads.
inline constexpr int unthreaded = -1;

/// OpenMP ends the program if it cannot start a thread, so an absurd count is refused.
inline constexpr int most_threads = 4096;

#ifdef _OPENMP
/// How many threads `run_pieces` starts at most, and which of them is calling.
inline int largest_team(int threads) { return threads > 0 ? threads : omp_get_max_threads(); }
inline int place_in_team() { return omp_get_thread_num(); }
#else
inline int largest_team(int /*threads*/) { return 1; }
inline int place_in_team() { return 0; }
#endif

template <class Run> void share_pieces([[maybe_unused]] int threads, Index pieces, const Run& run) {
#ifdef _OPENMP
  if (threads > 0) {
#pragma omp parallel for schedule(static) num_threads(threads) if (pieces > 1)
    for (Index piece = 0; piece < pieces; ++piece) run(piece);
    return;
  }
#pragma omp parallel for schedule(static) if (pieces > 1)
#endif
  for (Index piece = 0; piece < pieces; ++piece) run(piece);
}

/// Calls `run(piece)` for each piece. An exception may not leave a thread, so one of them is rethrown at the end.
template <class Run> void run_pieces(int threads, Index pieces, const Run& run) {
#if defined(_OPENMP) && defined(__cpp_exceptions)
  std::exception_ptr thrown;
  std::atomic_flag failed;
  share_pieces(threads, pieces, [&](Index piece) {
    try {
      run(piece);
    } catch (...) {
      if (!failed.test_and_set()) thrown = std::current_exception();
    }
  });
  if (thrown) std::rethrow_exception(thrown);
#else
  share_pieces(threads, pieces, run);
#endif
}

}  // namespace detail
}  // namespace constgrad
