// The transforms and the ops, for a file that is to compile quickly. constgrad.hpp adds the tape, duals, cg::untraced,
// the debugging tools, and the linear algebra that needs more of Eigen than Eigen/Core.
#pragma once
#include <constgrad/core/hide_macros.hpp>

// nvcc takes what is read only while compiling for a read by the device, and op_lookup.hpp's friend for a mistake.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301, 20094, 20208
#endif

// First, so that a refusal is not buried under a long chain of includes.
#include <constgrad/core/refusals.hpp>
// The rest.
#include <constgrad/ops/all.hpp>
#include <constgrad/ops/linalg/sparse.hpp>
#include <constgrad/ops/linalg/tridiagonal.hpp>
#include <constgrad/transforms/cond.hpp>
#include <constgrad/transforms/custom_gradient.hpp>
#include <constgrad/transforms/grad.hpp>
#include <constgrad/transforms/implicit.hpp>
#include <constgrad/transforms/jacobian.hpp>
#include <constgrad/transforms/jvp.hpp>
#include <constgrad/transforms/loops.hpp>
#include <constgrad/transforms/pullback.hpp>
#include <constgrad/transforms/scan.hpp>
#include <constgrad/transforms/tangent.hpp>
#include <constgrad/transforms/vmap.hpp>

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

#include <constgrad/core/restore_macros.hpp>
