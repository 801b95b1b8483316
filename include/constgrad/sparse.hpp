// Derivatives in the stored values of a sparse matrix, through products, solves and the log determinant.
#pragma once
#include <constgrad/constgrad.hpp>
// The macros are hidden from the rest too.
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/sparse/factorisations.hpp>

#include <constgrad/core/restore_macros.hpp>
