// The ways to run the sweeps of a Jacobian, and the one function that chooses among them.
#pragma once
#include <constgrad/control/lane_blocks.hpp>
#include <constgrad/control/lane_plan.hpp>
#include <constgrad/control/one_sample.hpp>
#include <constgrad/control/one_sweep.hpp>
#include <constgrad/control/untraced_sweeps.hpp>

namespace constgrad::detail {

enum class JacobianStrategy {
  untraced,   ///< see control/untraced_sweeps.hpp
  by_sample,  ///< see control/one_sample.hpp
  lanes,      ///< see control/lane_jacobian.hpp
  unrolled,
  batch,
  loop,
};

/// By strategy, for `explain`.
inline constexpr std::string_view strategy_descriptions[] = {
    "one run of the untraced code",           "a batch of the samples, each swept by itself",
    "one sweep with a seed in each lane",     "a few sweeps, unrolled",
    "a batch of sweeps over blocks of seeds", "a loop of sweeps"};

/// Its bit in `Program::jacobians`.
constexpr unsigned strategy_bit(JacobianStrategy strategy, Mode mode) {
  return 1U << (2 * static_cast<unsigned>(strategy) + (mode == Mode::reverse ? 1 : 0));
}

/// Who asks for a Jacobian: a transform, which may want the value too, or the body of an op, which takes plain sweeps.
enum class Asker { transform, transform_with_value, body };

/// What one unrolled sweep counts as.
constexpr int sweep_work(const Program& program) {
  int work = 0;
  for (int id = 0; id < program.size; ++id) {
    const OpInfo& op = *program.nodes[id].op;
    if (!op.computes_values) continue;
    const int size = small_size(program, id);
    if (size == 0 || op.can_fail) {
      work += cost::sweep_work_of_whole_op;
    } else {
      work += op.category == Category::view || op.category == Category::update ? cost::sweep_work_of_view : size;
    }
  }
  return work;
}

template <StaticProgram P> inline constexpr int sweep_work_of = sweep_work(P::program);

constexpr bool has_fixed_shape(const Program& program, int id) {
  for (int axis = 0; axis < program.nodes[id].rank; ++axis)
    if (program.fixed_extent(id, axis) == dyn) return false;
  return true;
}

/// How many sweeps start from this source, if they are worth unrolling, and otherwise 0.
template <class S, Mode M> constexpr int unrolled_sweeps(int source) {
  const int sweeps = Sweeps<S, M>::count_from(source);
  return sweeps == 1 || sweeps * sweep_work_of<typename S::P> <= cost::most_unrolled_sweep_work ? sweeps : 0;
}

/// Whether there are enough sweeps to fill lanes, and they would be a loop, or unrolled past what can be scalarised.
template <class S, Mode M> constexpr bool has_many_sweeps() {
  Index sweeps = 0;
  bool has_loop = false;
  for (int source = 0; source < Sweeps<S, M>::source_count; ++source) {
    sweeps += Sweeps<S, M>::count_from(source);
    has_loop = has_loop || unrolled_sweeps<S, M>(source) == 0;
  }
  return sweeps >= cost::fewest_sweeps_in_lanes &&
         (has_loop || sweeps * sweep_work_of<typename S::P> > cost::most_scalarisation_work);
}

template <class S, Mode M, Asker By> constexpr bool pays_in_lanes() {
#ifndef __CUDACC__  // a kernel has no lanes
  constexpr bool with_value = By == Asker::transform_with_value;
  constexpr bool is_wanted = [] {
    if (By == Asker::body || !has_many_sweeps<S, M>()) return false;
    const ActiveProgram& source = S::template Analysis<M>::result;
    const Program& program = source.program;
    const DType dtype = program.nodes[program.outputs[0]].dtype;
    if (dtype != dtype_of<double> && dtype != dtype_of<float>) return false;
    for (int k = 0; k < S::main_leaves; ++k)
      if (program.nodes[program.outputs[k]].dtype != dtype) return false;
    for (const int leaf : S::chosen)
      if (program.nodes[program.argument(leaf)].dtype != dtype) return false;
    // Strict slopes are for the rules, and not for the values.
    return (!with_value || same(program.nodes, source.original.nodes)) && can_sweep_in_lanes(source, dtype);
  }();
  if constexpr (is_wanted) return LanePlan<S, M, with_value>::is_complete();
#endif
  return false;
}

/// In a batch, the products of the sweeps with a matrix are one product, and their loops run in lanes. Any other work
/// on long arrays fills the lanes by itself. A fixed count stays off the heap, so it is a batch only if one block holds
/// it.
template <class S, Mode M, int Source> constexpr bool pays_as_batch() {
  using All = Sweeps<S, M>;
  constexpr Program program = S::P::program;
  constexpr bool has_loop = has_inner_bodies<typename S::P> && simd::lanes<float> > 1;
  constexpr bool is_one_block =
      All::count_from(Source) >= cost::fewest_loops_in_lanes && All::count_from(Source) <= cost::small_buffer_entries;
  constexpr bool gains = has_fixed_shape(program, All::source_in_program(Source))
                             ? has_loop && is_one_block
                             : has_loop || program.has(Role::matmul);
  if constexpr (gains && !program.has(Role::untraced))
    return BatchInLanes<BuiltProgram<typename All::template Maker<Source, false>>, 1, 0>::is_possible();
  return false;
}

/// For the sweeps from this Source of the Differentiation S. The first three strategies serve all the sources at once.
template <class S, Mode M, Asker By, int Source = 0> constexpr JacobianStrategy jacobian_strategy() {
  if constexpr (S::main_leaves == 0 || S::chosen.empty()) {
    return JacobianStrategy::unrolled;
  } else if constexpr (OwnJacobian<S, M>::exists) {
    return JacobianStrategy::untraced;
  } else if constexpr (std::conditional_t < By != Asker::body && M == Mode::reverse, HasSamples<S>,
                       std::false_type > {}) {
    return JacobianStrategy::by_sample;
  } else if constexpr (pays_in_lanes<S, M, By>()) {
    return JacobianStrategy::lanes;
  } else if constexpr (unrolled_sweeps<S, M>(Source) > 0) {
    return JacobianStrategy::unrolled;
  } else {
    return pays_as_batch<S, M, Source>() ? JacobianStrategy::batch : JacobianStrategy::loop;
  }
}

}  // namespace constgrad::detail
