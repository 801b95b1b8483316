// constgrad: differentiation at compile time.
#pragma once
#include <constgrad/core/hide_macros.hpp>

// nvcc takes what is read only while compiling for a read by the device, and op_lookup.hpp's friend for a mistake.
#ifdef __NVCC__
#pragma nv_diagnostic push
#pragma nv_diag_suppress 1301, 20094, 20208
#endif

// First, so that a refusal is not buried under a long chain of includes.
#include <constgrad/core/refusals.hpp>
// Before any header of Eigen.
#include <constgrad/eigen/plugins.hpp>
// The rest.
#include <constgrad/debug/check_gradient.hpp>
#include <constgrad/debug/check_numerics.hpp>
#include <constgrad/debug/explain.hpp>
#include <constgrad/debug/to_dot.hpp>
#include <constgrad/debug/watch.hpp>
#include <constgrad/dual/eigen.hpp>
#include <constgrad/ops/linalg/all.hpp>
#include <constgrad/tape/checkpoint.hpp>
#include <constgrad/tape/eigen.hpp>
#include <constgrad/tape/gradients_function.hpp>
#include <constgrad/tape/outside_rule.hpp>
#include <constgrad/traced.hpp>
#include <constgrad/untraced/untraced.hpp>

#ifdef __NVCC__
#pragma nv_diagnostic pop
#endif

#include <constgrad/core/restore_macros.hpp>
