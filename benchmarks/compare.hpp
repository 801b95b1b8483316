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

// The entries of a contiguous container, as one column.
auto flat(const auto& values) { return Eigen::Map<const Eigen::VectorXd>(values.data(), values.size()); }

// A row of the table. `target` is the highest ratio of our time to the baseline's that is wanted.
struct Row {
  std::string name;
  std::string against;
  double target;
};

// Tells report.py that a peer is not installed.
inline void skip(const char* peer) { std::printf("{\"skipped\": \"%s\"}\n", peer); }

// Gives report.py a row that compares memory.
inline void compare_bytes(const Row& row, std::size_t ours, std::size_t baseline) {
  std::printf(R"({"name": "%s", "against": "%s", "target": %g, "unit": "bytes", "ours": [%zu], "baseline": [%zu]})",
              row.name.c_str(), row.against.c_str(), row.target, ours, baseline);
}

void register_side(const Row& row, const char* suffix, auto& side) {
  benchmark::RegisterBenchmark((row.name + suffix).c_str(), [&side, &row](benchmark::State& state) {
    benchmark::DoNotOptimize(&side);  // with the clobber below, each call reads its inputs and writes its outputs
    for ([[maybe_unused]] auto iteration : state) {
      side();
      benchmark::ClobberMemory();
    }
    state.counters["target"] = row.target;
    state.SetLabel(row.against);
  });
}

// Both sides write into storage of the caller's, which `same` compares. They take turns, so that a change in the
// machine's load falls on both alike.
void compare(const Row& row, auto ours, auto baseline, auto same) {
  ours();
  baseline();
  if (!same()) {
    std::fprintf(stderr, "%s: our result is not that of %s\n", row.name.c_str(), row.against.c_str());
    std::exit(EXIT_FAILURE);
  }
  for (int round = 0; round < rounds; ++round) {
    register_side(row, "/ours", ours);
    register_side(row, "/baseline", baseline);
  }
  benchmark::JSONReporter reporter;  // for report.py. The default reporter of version 1.7 cannot be used twice.
  benchmark::RunSpecifiedBenchmarks(&reporter);
  benchmark::ClearRegisteredBenchmarks();
}

void compare(const std::string& name, double target, auto ours, auto by_hand, auto same) {
  compare({name, "hand-written Eigen", target}, ours, by_hand, same);
}

}  // namespace bench
