// From an optimised Program to its run. The last pass is here, as only the planner can read what it makes.
#pragma once
#include <constgrad/exec/run.hpp>
#include <constgrad/passes/shift_fusion.hpp>

namespace constgrad::detail {

template <StaticProgram H, bool Fusion, class Sinks, class Sources> struct PlanLookup;
template <StaticProgram H, bool Fusion, class... Out, class... In>
struct PlanLookup<H, Fusion, boost::hana::basic_tuple<Out...>, boost::hana::basic_tuple<In...>> {
  using type = Planned<typename AfterShiftFusion<H, Fusion>::type, Layouts<In::layout...>, Ints<Out::inner...>, Fusion>;
};
template <StaticProgram H, bool Fusion, class Sinks, class Sources>
using PlanOf = typename PlanLookup<H, Fusion, Sinks, Sources>::type;

/// Plans the optimised Program of H for these sources and sinks, and runs it.
template <StaticProgram H, bool Fusion, int ThreadCount = unthreaded, class Sinks, class Sources>
CONSTGRAD_INLINE constexpr void run(Workspace& workspace, const Sinks& sinks, const Sources& sources) {
  run_plan<PlanOf<H, Fusion, Sinks, Sources>, ThreadCount>(workspace, sinks, sources);
}

}  // namespace constgrad::detail
