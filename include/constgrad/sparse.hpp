// Derivatives in the stored values of a sparse matrix, through products, solves and the log determinant.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/constgrad.hpp>
#include <constgrad/sparse/factorisations.hpp>

#include <constgrad/core/restore_macros.hpp>
