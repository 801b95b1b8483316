// The pipeline: every pass, in order.
#pragma once
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/fold_left.hpp>
#include <constgrad/passes/accumulation.hpp>
#include <constgrad/passes/batch_merging.hpp>
#include <constgrad/passes/batching.hpp>
#include <constgrad/passes/branch_merging.hpp>
#include <constgrad/passes/custom_gradient_removal.hpp>
#include <constgrad/passes/dead_arguments.hpp>
#include <constgrad/passes/dead_code.hpp>
#include <constgrad/passes/extension_merging.hpp>
#include <constgrad/passes/gather_fusion.hpp>
#include <constgrad/passes/identity_removal.hpp>
#include <constgrad/passes/invariant_hoisting.hpp>
#include <constgrad/passes/loop_merging.hpp>
#include <constgrad/passes/options.hpp>
#include <constgrad/passes/product_deferral.hpp>
#include <constgrad/passes/read_hoisting.hpp>
#include <constgrad/passes/scalarisation.hpp>
#include <constgrad/passes/simplification.hpp>
#include <constgrad/passes/stretch_fusion.hpp>
#include <constgrad/passes/while_merging.hpp>
#include <constgrad/passes/widening.hpp>

namespace constgrad::detail {

template <class Pass, bool On> struct Stage {};

template <Passes P, class Scalariser>
using Stages = boost::hana::basic_tuple<
    Stage<MarkMerging, P.fusion>, Stage<CustomGradientRemoval, true>, Stage<ExtensionMerging, P.fusion>,
    Stage<Widening, true>, Stage<BatchMerging, P.fusion>, Stage<Batching, P.batching>,
    Stage<IdentityRemoval, P.identity_removal>, Stage<Simplification, P.arithmetic>,
    Stage<Scalariser, P.splitting && P.arithmetic>, Stage<StretchFusion, P.fusion && P.pruning>,
    Stage<ProductDeferral, P.fusion && P.pruning>, Stage<Accumulation, P.arithmetic>, Stage<LoopMerging, P.fusion>,
    Stage<BranchMerging, P.fusion>, Stage<DeadArgumentElimination, P.pruning>, Stage<InvariantHoisting, P.fusion>,
    Stage<ReadHoisting, P.fusion>, Stage<GatherFusion, P.fusion>, Stage<DeadCodeElimination, P.pruning>>;

template <class Pass, StaticProgram P> inline constexpr bool pass_applies = Pass::applies(P::program);
template <StaticProgram P> inline constexpr bool pass_applies<InvariantHoisting, P> = InvariantHoisting::applies<P>();
template <StaticProgram P> inline constexpr bool pass_applies<BatchMerging, P> = BatchMerging::applies<P>();
template <StaticProgram P> inline constexpr bool pass_applies<ProductDeferral, P> = ProductDeferral::applies<P>();
template <StaticProgram P>
inline constexpr bool pass_applies<DeadArgumentElimination, P> = DeadArgumentElimination::applies<P>();

struct RunStage {
  template <class P, class Pass>
  constexpr auto operator()(std::type_identity<P> source, Stage<Pass, false> /*stage*/) const {
    return source;
  }
  template <class P, class Pass>
  constexpr auto operator()([[maybe_unused]] std::type_identity<P> source,
                            [[maybe_unused]] Stage<Pass, true> stage) const {
    if constexpr (!pass_applies<Pass, P>) {
      return source;
    } else if constexpr (requires { Pass::repeats; }) {
      return (*this)(std::type_identity<Rewritten<Pass, P>>{}, stage);
    } else {
      return std::type_identity<Rewritten<Pass, P>>{};
    }
  }
};

// GCC 12 crashes if this is an alias.
template <StaticProgram P, Passes Switches, class Scalariser = Scalarisation>
struct Pipeline : decltype(boost::hana::fold_left(Stages<Switches, Scalariser>{}, with_switched_bodies<P, Switches>(),
                                                  RunStage{})){};

/// P after every pass that is on.
/// The fusion of elementwise ops is not here: it depends on how the arguments are laid out, and so belongs to the plan.
template <StaticProgram P, Passes Switches> using Optimised = typename Pipeline<P, Switches>::type;

/// A body, under the switches that were handed to it.
template <StaticProgram Body> using OptimisedBody = typename Pipeline<Body, passes_of<Body>>::type;

/// The same, for the body of a loop, and ready to run.
template <StaticProgram Body>
using OptimisedStep = WithMergedWhiles<typename Pipeline<Body, passes_of<Body>, StepScalarisation>::type>;

}  // namespace constgrad::detail
