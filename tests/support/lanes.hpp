// Holds a batch that runs in SIMD lanes to a plain loop over its elements, on sizes around the edges of packs and
// blocks.
#pragma once
#include "support/check.hpp"
#include "support/plan.hpp"

namespace test {

template <class G, class... A> constexpr bool runs_in_lanes() {
  return Compilation<G, A...>::nodes("Batch") == 0 && Compilation<G, A...>::nodes("Scan") == 0;
}

/// `make(n)` gives the arguments for a batch of n.
template <class G> void check_lanes(G g, const auto& make) {
  for (const int n : {0, 1, 3, 4, 17, 48, 49, 497, 1000}) {
    CAPTURE(n);
    std::apply(
        [&]<class... A>(const A&... arguments) {
          STATIC_REQUIRE(runs_in_lanes<G, A...>());
          CHECK(near(g(arguments...), cg::with<cg::Passes{.batching = false}>(g)(arguments...)));
        },
        make(n));
  }
}

}  // namespace test
