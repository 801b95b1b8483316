// A tape records in one thread only.
#pragma once
#ifdef _OPENMP
#include <omp.h>
#endif

namespace constgrad::detail::untraced {

/// While one exists, this thread runs its OpenMP regions by itself, even those that ask for a number of threads.
#ifdef _OPENMP
class OneThread {
 public:
  OneThread() { omp_set_max_active_levels(0); }
  OneThread(const OneThread&) = delete;
  OneThread& operator=(const OneThread&) = delete;
  ~OneThread() { omp_set_max_active_levels(levels_); }

 private:
  int levels_ = omp_get_max_active_levels();
};
#else
class OneThread {};
#endif

}  // namespace constgrad::detail::untraced
