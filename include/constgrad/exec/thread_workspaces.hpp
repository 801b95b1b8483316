// A Workspace for each of the threads that share a loop. The caller's own keeps them from one call to the next.
#pragma once
#include <constgrad/core/threads.hpp>
#include <constgrad/exec/workspace.hpp>
#include <vector>

namespace constgrad::detail {

class ThreadWorkspaces final : public Retained {
 public:
  /// `threads` is the count of a Threads.
  static ThreadWorkspaces& of(const Scratch& scratch, int threads) {
    auto& found = scratch.retained_once<ThreadWorkspaces>();
    found.all_.resize(std::max(found.all_.size(), static_cast<std::size_t>(largest_team(threads))));
    return found;
  }

  /// That of the calling thread, within `run_pieces`.
  Workspace& mine() { return all_[static_cast<std::size_t>(place_in_team())]; }

  std::size_t bytes() const override {
    std::size_t total = 0;
    for (const Workspace& each : all_) total += each.bytes();
    return total;
  }

 private:
  std::vector<Workspace> all_;
};

}  // namespace constgrad::detail
