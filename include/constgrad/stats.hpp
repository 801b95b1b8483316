// Special functions, log densities and transforms onto constrained values. Some of the kernels are Boost.Math's.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/constgrad.hpp>
#include <constgrad/stats/constraints.hpp>
#include <constgrad/stats/continuous.hpp>
#include <constgrad/stats/discrete.hpp>
#include <constgrad/stats/incomplete.hpp>
#include <constgrad/stats/log1mexp.hpp>
#include <constgrad/stats/multivariate.hpp>
#include <constgrad/stats/scaled_bessel.hpp>

#include <constgrad/core/restore_macros.hpp>
