// The passes, in order, and their switches.
#pragma once
#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/fold_left.hpp>
#include <constgrad/passes/batching.hpp>
#include <constgrad/passes/custom_gradient_removal.hpp>
#include <constgrad/passes/dead_code.hpp>
#include <constgrad/passes/gather_fusion.hpp>
#include <constgrad/passes/identity_removal.hpp>
#include <constgrad/passes/loop_merging.hpp>
#include <constgrad/passes/scalarisation.hpp>
#include <constgrad/passes/simplification.hpp>
#include <constgrad/passes/widening.hpp>

namespace constgrad {

/// An option of `with`. A pass changes the result by rounding at most. Fields are only ever appended.
struct Passes {
  bool identity_removal = true;
  bool arithmetic = true;
  bool pruning = true;
  bool fusion = true;
  bool splitting = true;  ///< of small fixed tensors into scalars. It needs `arithmetic`
  bool batching = true;   ///< of `vmap` into array ops. Without it, `vmap` is a plain loop
};

namespace detail {

template <class Pass, bool On> struct Stage {};

struct NextStage {
  template <class H, class Pass, bool On>
  constexpr auto operator()(std::type_identity<H> holder, [[maybe_unused]] Stage<Pass, On> stage) const {
    if constexpr (!On || !Pass::applies(H::program)) {
      return holder;
    } else if constexpr (requires { Pass::repeats; }) {
      return (*this)(std::type_identity<Rewritten<Pass, H>>{}, stage);
    } else {
      return std::type_identity<Rewritten<Pass, H>>{};
    }
  }
};

template <Passes P>
using Stages =
    boost::hana::basic_tuple<Stage<CustomGradientRemoval, true>, Stage<Widening, true>, Stage<Batching, P.batching>,
                             Stage<IdentityRemoval, P.identity_removal>, Stage<Simplification, P.arithmetic>,
                             Stage<Scalarisation, P.splitting && P.arithmetic>, Stage<LoopMerging, P.fusion>,
                             Stage<GatherFusion, P.fusion>, Stage<DeadCodeElimination, P.pruning>>;

/// The fusion of elementwise ops is not here: it depends on how the arguments are laid out, and so belongs to the plan.
template <StaticProgram H, Passes P>
using Optimised = typename decltype(boost::hana::fold_left(Stages<P>{}, std::type_identity<H>{}, NextStage{}))::type;

}  // namespace detail
}  // namespace constgrad
