// What a call compiles to, for the tests that are about one way of running it.
#pragma once
#include <constgrad/constgrad.hpp>
#include <string_view>
#include <utility>

namespace test {

/// The optimised Program and the Plan of the transformed function G, on plain arguments of the types A.
template <class G, class... A> class Compilation {
  using Final = typename constgrad::detail::Invocation<typename G::Fn, G::options, A...>::template Final<>;
  using Result = decltype(G{}(std::declval<const A&>()...));
  using Sinks = decltype(map_leaves(constgrad::detail::MakeSink<true>{}, std::declval<Result&>()));
  using Sources = decltype(map_leaves(std::declval<constgrad::detail::MakeSource>(), std::declval<const A&>()...));
  using Planned = constgrad::detail::PlanOf<Final, G::options.passes.fusion, Sinks, Sources>;
  static constexpr auto no_probes = constgrad::detail::dtype_of<constgrad::detail::NoValue>;

 public:
  /// How many nodes have an op of this name. A "Batch" is a vmap that runs as a plain loop.
  static constexpr int nodes(std::string_view name) {
    int count = 0;
    for (int id = 0; id < Final::program.size; ++id) count += Final::program.nodes[id].op->name == name ? 1 : 0;
    return count;
  }

  /// Whether it is a sum over samples that runs a block of them at a time.
  static constexpr bool runs_in_blocks() {
    return constgrad::detail::blocked_extent<Final> != constgrad::detail::absent;
  }

  /// How many elementwise loops the Plan has. Those run in SIMD lanes.
  static constexpr int fused_loops() { return Planned::plan.loops.size; }

  /// Whether the straight-line code first runs without its guards.
  static constexpr bool speculates() { return Planned::plan.facts.probes != no_probes; }

  /// How many of the fused loops do.
  static constexpr int speculating_loops() {
    int count = 0;
    for (int k = 0; k < fused_loops(); ++k) count += Planned::plan.loops[k].probes != no_probes ? 1 : 0;
    return count;
  }
};

}  // namespace test
