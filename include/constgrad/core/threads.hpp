// Running independent pieces of work on OpenMP's threads.
#pragma once
#include <constgrad/core/extents.hpp>

namespace constgrad {

/// An option of `with`: large loops and batched products are cut into pieces, which OpenMP's threads share.
/// The cuts depend on the sizes alone, and so does the result. Without OpenMP, the pieces run in turn.
struct Threads {
  int count = 0;  ///< 0 leaves the number to OpenMP
};

namespace detail {

/// The thread count of a function that did not ask for threads.
inline constexpr int unthreaded = -1;

/// Calls `run(piece)` for each piece. It must not throw.
template <class Run> void run_pieces([[maybe_unused]] int threads, Index pieces, const Run& run) {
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

}  // namespace detail
}  // namespace constgrad
