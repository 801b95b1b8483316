// The thresholds by which the library chooses between ways to the same result. None changes a result by more than
// rounding. They were tuned on benchmarks/, so measure there after changing one.
#pragma once
#include <constgrad/core/extents.hpp>
#include <cstddef>

namespace constgrad::detail::cost {

// Simplification.

/// A power by products is off by about as many ulp as its exponent, so larger ones are left to pow.
inline constexpr int largest_power_by_products = 64;
/// How far a broadcast that may have nothing to do moves into the expression under it. Each in a chain copies as much.
inline constexpr int deepest_moved_broadcast = 8;
/// Stretch fusion and shift fusion copy parts of a Program, and leave a longer one as it is.
inline constexpr int most_fused_nodes = 600;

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
/// Such a part of a value of a higher rank stays whole.
inline constexpr int highest_split_update_rank = 6;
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
/// Of the first chunk of what a while_loop stacks, so that a short loop needs no second one.
inline constexpr Index first_log_bytes = 512;

// A batch in blocks of lanes.

/// Of all that a block stores, so that the way back finds it in the second-level cache.
inline constexpr Index lane_block_entries = Index{1} << 16;
/// A block is a multiple of this many lanes, which is whole packs.
inline constexpr Index lane_block_unit = 16;
/// Past this, a step's own overhead is nothing, and its states would leave the first-level cache.
inline constexpr Index longest_lane_block = 496;
/// All the lanes of a block wait for the one that takes the most steps.
inline constexpr Index longest_diverging_block = 48;
/// With fewer lanes, a product with a shared matrix would not repay its packing.
inline constexpr Index shortest_product_block = 48;
/// The rows of a matrix that lanes read together: a cache line of doubles.
inline constexpr Index lanes_abreast = 8;
/// A loop's value of up to 4 x 4 becomes a vector of lanes for each entry. Each is one more operand to compile.
inline constexpr int most_split_state_entries = 16;
/// A side of a branch with more ops than this is skipped if no lane takes it. Asking costs about as much as these.
inline constexpr int most_nodes_in_untaken_branch = 40;

// Stencils in gather form.

/// The most entries that a shifted part may leave out at the two ends together.
inline constexpr Index widest_fused_stencil = 16;
/// Of the parts at all their shifts together. Past this, computing them again costs more than a pass over memory.
inline constexpr int most_stencil_work = 64;
/// A quotient, a root or a power counts as this many sums.
inline constexpr int stencil_work_of_function = 12;
/// The ends of a stencil are quicker as scalars than as partial packs, whose stores stall the loads after them.
inline constexpr Index longest_scalar_segment = 2;
/// One more start of the kernel costs about what this many entries lose to stores that straddle cache lines.
inline constexpr Index longest_unaligned_segment = 256;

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
/// The step of a loop has only one caller, and keeps its state in registers there, so it may be longer.
inline constexpr int most_inlined_steps_in_loop = 900;
/// A Plan on run-time sizes is inlined if it is no more than this, as a call would double its time on a short vector.
inline constexpr int most_loops_started_inline = 3, most_steps_around_loops = 48;
/// A loop this small is inlined, so that the compiler unrolls it into the scalar code around it.
inline constexpr Index tiny_loop_entries = 64;
inline constexpr int tiny_loop_rank = 4;
/// In one step of a `scan`. Loops with equal bodies no longer share their code, once they are inlined.
inline constexpr int most_inlined_loops = 16;
/// A body of up to this many steps waits on the latency of its sums, and so is unrolled.
inline constexpr int most_light_loop_steps = 12;
/// Rows up to the first length take longer to start than to move lane by lane, so the packs run along another axis, if
/// one has the second length. A tile of it has the third, and stays in the nearest cache.
inline constexpr Index longest_turned_row = 6, shortest_turned_axis = 32, turned_tile_length = 256;
/// A stencil's terms wait in a tile of this many entries, which stays in the nearest cache.
inline constexpr Index tile_entries = 256;
/// Rows up to this length are joined where their strides allow. A tile holds one for each lane of the widest pack.
inline constexpr Index longest_joined_row = tile_entries / 16;
/// A copy of up to this many entries is written out as packs.
inline constexpr Index most_unrolled_copy_entries = 64;
/// How many runs of extents or strides the planner searches for an equal one. The search is linear.
inline constexpr int most_shared_runs = 32;

/// Up to this many array nodes, planning stays well within the compiler's default budget.
#ifdef __clang__
inline constexpr int most_trusted_arrays = 600;
#else
inline constexpr int most_trusted_arrays = 1000;
#endif
/// In lanes, the scalars of a body are arrays. A longer body is a plain loop, which always compiles.
inline constexpr int most_nodes_in_lanes = most_trusted_arrays;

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
/// Each piece of a loop over blocks has totals of its own. Together they have about this many entries at most, unless
/// that would leave fewer pieces than the second number.
inline constexpr Index most_piece_total_entries = Index{1} << 19, fewest_block_pieces = 8;
/// A row is cut at multiples of this, which fall between packs.
inline constexpr Index piece_unit = 64;
/// A batch of matrix products with fewer multiplications stays on one thread.
inline constexpr Index least_threaded_product = Index{1} << 18;

// Matrix products.

/// The most multiplications that plain loops win at.
inline constexpr Index largest_small_product = 128;
/// A fixed row-major factor whose columns are one pack each is transposed in registers, if it has at most this many.
inline constexpr int deepest_turned_factor = 8;
/// With one axis so short, or all three within the second length, Eigen's packing would take much of the time.
inline constexpr Index longest_thin_axis = 24, longest_unpacked_axis = 64;
/// A thin product goes through its long operand in blocks of this many entries, which stay in the second-level cache,
/// and writes a band of this many tiles at a time.
inline constexpr Index thin_block_entries = 18432, thin_band_tiles = 32;
/// In multiplications of packs. These were fitted to the times of each form, at lengths from 1 to 2,000.
inline constexpr Index work_per_copied_entry = 2, work_per_scattered_entry = 3, work_per_partial_store = 8,
                       work_per_sum_of_lanes = 10, work_to_start_packing = 400;

// Factorisations.

/// Past this order, the selects of pivoting cost more than a loop.
inline constexpr int largest_unrolled_order = 4;
/// In the lanes of a batch they cost no more than the loop's branches. This order still compiles in a few seconds.
inline constexpr int largest_order_in_lanes = 8;
/// Up to this order plain loops beat blocked code. A fixed order this small gets a kernel of its own, on the stack.
inline constexpr Index largest_unblocked_order = 16;
/// Fewer right sides than this are solved one by one.
inline constexpr Index fewest_blocked_columns = 4;
/// Up to this order our own spectral kernels run, as they need no heap. Eigen's are faster past it.
inline constexpr Index largest_own_order = 64;
/// Of a kernel's scratch matrix on the stack.
inline constexpr Index most_local_scratch_bytes = 16384;
/// How many sparse factors one call keeps. A longer loop of solves factors its matrices again on the way back.
inline constexpr int most_kept_factors = 8;
/// A sparse Cholesky factor is tested for singularity, which costs two solves, if a pivot is this many times smaller
/// than its diagonal entry. The pivot of a singular matrix is far smaller, and those of a mesh with a boundary are not.
inline constexpr int most_trusted_pivot_loss = 64;

// Duals.

/// So few tangents are scalars.
inline constexpr int most_unpacked_tangents = 3;
/// Narrow packs are dropped more often, so up to this many tangents go in packs of these bytes, even if wider ones
/// exist.
inline constexpr int most_narrow_tangents = 16, narrow_tangent_bytes = 32;
/// More packs than this would not stay in registers. They are a loop, and none is dropped.
inline constexpr int most_expanded_packs = 16;
/// Loops over so few arguments or results are written out, so that the seeds are constants.
inline constexpr Index most_expanded_entries = 16, most_expanded_residuals = 32;
/// The directions in one run of untraced code, under one, two, and more levels of duals. The work of a run grows with
/// the product of the widths, and once that has left the registers more runs cost no more than wider ones.
inline constexpr Index widest_chunk[] = {32, 12, 4};
/// The same, if only the run knows how many there are. Eight directions cost little more than four.
inline constexpr Index widest_chunk_of_unknown_count[] = {8, 4, 4};
/// A Ceres functor of up to this many parameters runs once.
inline constexpr int most_whole_parameters = 64;
/// Of its residuals as duals, on the stack.
inline constexpr std::size_t most_local_residual_bytes = 65536;

// The tape.

/// Its chunks of memory double from the first size up to the second, in edges.
inline constexpr std::size_t first_tape_chunk = 128, largest_tape_chunk = std::size_t{1} << 14U;
/// A sweep of a Jacobian or of colours carries this many directions, which fill a cache line. A dense Hessian has more
/// to do for each statement, and shares that among more.
inline constexpr int tape_lanes = 8, hessian_lanes = 16;
/// A tape keeps the second partials of an operation on up to this many Vars.
inline constexpr int most_curved_operands = 4;
/// A matrix algorithm on Vars is one node if it takes at least this many multiplications.
inline constexpr double least_matrix_node_work = 256;
/// The pullback of an LU factorisation halves the matrix down to this order.
inline constexpr Index largest_unblocked_pullback = 16;
/// A Var of up to this many entries holds them itself. The copies of a larger one share them.
inline constexpr Index most_entries_in_var = 16;
/// Up to this many nodes, a compiled block computes its partials sooner than it could ask whether a tape wants them.
inline constexpr int most_eager_block_nodes = 16;

// Sparsity and assembly.

/// A longer set of columns becomes a block, which later sets name as one member.
inline constexpr int most_set_members = 64;
/// A loop is followed for this many steps, and one more for each entry of its state, before its pattern is tested for a
/// fixed point. So a shorter one gets its exact pattern, even if later steps overwrite what earlier ones mixed.
inline constexpr Index first_tested_step = 4096;
/// The entries of all the nodes of a Program whose pattern is found while compiling.
inline constexpr Index most_compiled_pattern_work = 4000;
/// The Hessians of a chunk of elements have about this many entries, and so stay in the first cache.
inline constexpr Index element_chunk_entries = 3072, longest_element_chunk = 256;

// Fourier transforms.

/// Above this prime factor of its length, a transform is quicker as a convolution.
inline constexpr Index largest_direct_fft_factor = 23;
/// Each thread keeps the tables for this many lengths, in each precision.
inline constexpr unsigned kept_fft_plans = 8;

// Differential equations.

/// A system is integrated with its whole Jacobian if that has at most so many entries, and its product with the
/// system's own takes at most so many multiplications. That is one pass, where reverse mode takes three.
inline constexpr Index most_sensitivities = 512, most_sensitivity_work = 8192;
/// There a step keeps its size while its error is between these shares of the tolerance.
inline constexpr double least_steady_error = 0.4, most_steady_error = 0.85;

}  // namespace constgrad::detail::cost
