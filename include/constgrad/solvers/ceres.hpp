// Cost functions for Ceres Solver. Include this before Ceres's own headers.
#pragma once
#include <constgrad/core/hide_macros.hpp>

// Before any header of Eigen.
#include <constgrad/eigen/plugins.hpp>
// The rest.
#include <constgrad/ops/linalg/all.hpp>
#include <constgrad/solvers/ceres/autodiff.hpp>
#include <constgrad/solvers/ceres/names.hpp>
#include <constgrad/solvers/ceres/rotation.hpp>
#include <constgrad/solvers/ceres/traced.hpp>

#include <constgrad/core/restore_macros.hpp>
