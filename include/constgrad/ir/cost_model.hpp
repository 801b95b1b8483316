// The thresholds by which the optimiser and the planner choose between equal programs. None changes a result by more
// than rounding. They were tuned on benchmarks/, so measure there after changing one.
#pragma once
#include <constgrad/core/extents.hpp>

namespace constgrad::detail::cost {

// Simplification.

/// Each multiplication may add half an ulp, so larger powers are left to pow.
inline constexpr int largest_unrolled_power = 8;

// Scalarisation. Work counts the scalar nodes that it would make.

/// A 9 x 9 matrix, which is the Hessian of a function of a 3 x 3 one.
inline constexpr int most_scalarised_entries = 81;
/// A tensor of up to 3 x 3 fills too few SIMD packs to be worth a loop, even if nothing indexes it.
inline constexpr int always_scalarised_entries = 9;
/// Unless it is a run-time window of a large value, of a multiple of this many entries. That loads as packs.
inline constexpr int packed_window_entries = 8;
/// A product on columns of this length does in one instruction what scalars need four for.
inline constexpr Index shortest_packed_axis = 4;
/// An entry of a small matrix product is about three multiplications and three additions.
inline constexpr int work_per_product_entry = 6;
/// An entry of a small solution or factor costs about this much, times the order of the matrix.
inline constexpr int work_per_factored_entry = 4;
/// Writing a part of up to 4 x 4 entry by entry beats assembling it, as a wide load of narrow stores stalls.
inline constexpr int most_split_update_entries = 16;
/// What one constant evaluation can afford.
inline constexpr int most_scalarisation_work = 4000;

// Batches and loops.

/// How far a sum over the batch is moved into the expression under it. Each level may double the search.
inline constexpr int deepest_batch_sum = 4;
/// Of the merged bodies together. Several traces of them must fit in one constant evaluation.
inline constexpr int most_merged_nodes = 1500;
/// A larger body is not searched for invariants, as the search and a copy must fit in one constant evaluation.
inline constexpr int most_searched_body_nodes = 2500;
/// Fewer copies of a loop than this would leave most of a pack's lanes idle.
inline constexpr int fewest_loops_in_lanes = 3;

// Cache blocking.

/// Of a block's widest temporary, so that a few such fit in the second-level cache.
inline constexpr Index block_entries = Index{1} << 14;
/// A block is a multiple of this many samples, which is whole packs.
inline constexpr Index block_unit = 16;
/// A matrix product repays its packing at this length, and a piece of a row its start. Neither this nor the next is a
/// power of two, which would put all the rows of a temporary in the same sets of the cache.
inline constexpr Index shortest_long_block = 288;
/// Past this, a block's own overhead is nothing, and narrow samples would only leave the first-level cache.
inline constexpr Index longest_block = 528;
/// What a run-time extent counts as, when temporaries are compared.
inline constexpr Index entries_of_unknown_extent = 64;
/// The search visits each node for each axis, in one constant evaluation.
inline constexpr int most_blocked_nodes = 600, most_blocked_axes = 6;

// Jacobians. Unrolled sweeps share the function's own work and fold their seeds, but each is compiled apart.

/// Of all the unrolled sweeps together. Past it they become a loop.
inline constexpr int most_unrolled_sweep_work = 1500;
/// Fewer sweeps would leave most lanes idle.
inline constexpr int fewest_sweeps_in_lanes = 3;
/// Of the function, in one segment of a Jacobian in lanes. Its sweep is about three times that.
inline constexpr int most_segment_work = 700;
/// An op that stays a loop or a kernel gains nothing from unrolling, and is slow to compile.
inline constexpr int sweep_work_of_whole_op = 200;
/// A view or an update only renames scalars.
inline constexpr int sweep_work_of_view = 2;
/// Where one mode needs more than this many times the other's sweeps, counting nodes could not change the choice.
inline constexpr int decisive_sweep_ratio = 3;
/// A mode that needs no more sweeps than this is taken, whatever the run-time sizes, and the other is not compiled.
inline constexpr Index few_sweeps = 8;
/// What a run-time extent counts as, in sweeps.
inline constexpr Index sweeps_of_unknown_extent = Index{1} << 24;

// Placement. Operands vote on the fastest axis of a loop.

inline constexpr int vote_of_dense_operand = 8;
/// A broadcast operand is small, and stays in the cache in any order.
inline constexpr int vote_of_broadcast_operand = 2;
/// Rows this short leave lanes idle, so gathered ones are stored as a structure of arrays.
inline constexpr Index longest_short_axis = 3;

// Buffers.

/// An output of this many entries is computed in a temporary, which the compiler keeps in registers, and then copied.
inline constexpr Index small_buffer_entries = 64;
/// Of one Plan's fixed-size temporaries together: eight of the largest that Eigen itself would put on the stack.
inline constexpr Index stack_budget = 8 * Index{EIGEN_STACK_ALLOCATION_LIMIT};

// Steps and loops.

/// A Plan of more steps runs so long that a call costs nothing beside it, and inlining it would only slow the compiler.
inline constexpr int most_inlined_steps = 600;
/// A loop this small is inlined, so that the compiler unrolls it into the scalar code around it.
inline constexpr Index tiny_loop_entries = 64;
inline constexpr int tiny_loop_rank = 4;
/// In one step of a `scan`. Loops with equal bodies no longer share their code, once they are inlined.
inline constexpr int most_inlined_loops = 16;
/// A body of up to this many steps waits on the latency of its sums, and so is unrolled.
inline constexpr int most_light_loop_steps = 12;
/// How many runs of extents or strides the planner searches for an equal one. The search is linear.
inline constexpr int most_shared_runs = 32;

/// Up to this many array nodes, planning stays well within the compiler's default budget.
#ifdef __clang__
inline constexpr int most_trusted_arrays = 600;
#else
inline constexpr int most_trusted_arrays = 1000;
#endif

// Speculation makes a second copy of the code.

/// Fewer guards cost less than the test for NaN that would replace them.
inline constexpr int fewest_speculated_guards = 6;
/// A second copy of more steps would take too long to compile.
inline constexpr int most_speculated_steps = 2000;

// Threads.

/// Steps times entries. Less work than this is quicker than waking a thread.
inline constexpr Index least_work_per_thread = Index{1} << 17;
/// A loop's pieces do not depend on the number of threads, so that its sums do not. This many keep a large machine
/// busy.
inline constexpr Index most_loop_pieces = 64;

}  // namespace constgrad::detail::cost
