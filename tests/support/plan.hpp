// What a call compiles to, for the tests that are about one way of running it.
#pragma once
#include <constgrad/traced.hpp>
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

  /// How many results those nodes have in all.
  static constexpr int results_of(std::string_view name) {
    int count = 0;
    for (int id = 0; id < Final::program.size; ++id)
      if (Final::program.nodes[id].op->name == name) count += Final::program.nodes[id].op->results;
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

  /// How many skip the rows that a mask has zeroed.
  static constexpr int skipping_loops() {
    return count_loops([]<class Body>(Body) { return Body::gate != constgrad::detail::absent; });
  }

  /// How many write their zeros on the way, in place of a loop before them.
  static constexpr int zeroing_loops() {
    return count_loops([]<class Body>(Body) { return Body::loop.zeroing != constgrad::detail::absent; });
  }

  /// How many are stencils in gather form.
  static constexpr int segmented_loops() {
    return count_loops([]<class Body>(Body) { return Body::loop.is_segmented; });
  }

  /// How many have a second form, for rows that turn out to be short.
  static constexpr int turning_loops() {
    return []<int... N>(std::integer_sequence<int, N...>) {
      return (0 + ... + int{constgrad::detail::LoopRunner<Planned, N>::may_turn});
    }(std::make_integer_sequence<int, fused_loops()>{});
  }

  /// Whether a call is inlined into its caller.
  static constexpr bool is_inlined() { return !Planned::plan.facts.is_large; }

  /// How many run on one entry at a time.
  static constexpr int scalar_loops() {
    return count_loops([]<class Body>(Body) { return Body::L::width == 1; });
  }

  /// How many loads and stores move as whole packs of neighbouring fields.
  static constexpr int interleaved_accesses() {
    return count_loops([]<class Body>(Body) { return Body::blocks.size; });
  }

 private:
  static constexpr int count_loops(auto count) {
    return [count]<int... N>(std::integer_sequence<int, N...>) {
      return (0 + ... + int{count(constgrad::detail::LoopBody<Planned, N>{})});
    }(std::make_integer_sequence<int, fused_loops()>{});
  }
};

}  // namespace test
