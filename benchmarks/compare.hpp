// Times our value and gradient against a baseline's, once the two agree.
#pragma once
#include <benchmark/benchmark.h>

#include <Eigen/Core>
#include <cmath>
#include <constgrad/constgrad.hpp>
#include <cstdio>
#include <cstdlib>
#include <limits>
#include <string>
#include <tuple>

#include "baselines.hpp"

namespace cg = constgrad;

namespace bench {

inline constexpr int rounds = 9;
inline constexpr double no_target = 0;

// Whether two results are equal to half of their digits.
template <class A, class B> bool agree(const A& ours, const B& theirs) {
  if constexpr (requires { theirs.rows(); }) {
    const auto tolerance = std::sqrt(std::numeric_limits<typename B::Scalar>::epsilon());
    return ours.rows() == theirs.rows() && ours.cols() == theirs.cols() && ours.isApprox(theirs, tolerance);
  } else {
    return std::abs(ours - theirs) <= std::sqrt(std::numeric_limits<B>::epsilon()) * std::abs(theirs);
  }
}

void register_side(const std::string& name, double target, auto& side) {
  benchmark::RegisterBenchmark(name.c_str(), [&side, target](benchmark::State& state) {
    benchmark::DoNotOptimize(&side);  // with the clobber below, each call reads its inputs and writes its outputs
    for ([[maybe_unused]] auto iteration : state) {
      side();
      benchmark::ClobberMemory();
    }
    state.counters["target"] = target;
  });
}

// Both sides write into storage of the caller's, which `same` compares. They take turns, so that a change in the
// machine's load falls on both alike. `target` is the highest ratio of our time to the baseline's that is wanted.
void compare(const std::string& name, double target, auto ours, auto baseline, auto same) {
  ours();
  baseline();
  if (!same()) {
    std::fprintf(stderr, "%s: our result is not the baseline's\n", name.c_str());
    std::exit(EXIT_FAILURE);
  }
  for (int round = 0; round < rounds; ++round) {
    register_side(name + "/ours", target, ours);
    register_side(name + "/baseline", target, baseline);
  }
  benchmark::JSONReporter reporter;  // for report.py. The default reporter of version 1.7 cannot be used twice.
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::ClearRegisteredBenchmarks();
}

}  // namespace bench
