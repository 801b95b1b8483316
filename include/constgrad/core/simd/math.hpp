#pragma once
// sqrt, exp, expm1, log, log1p, pow, sin, cos, sincos and tanh, for packs and for real and complex scalars.
// docs/kernels.md has their errors.
#include <constgrad/core/simd/exp.hpp>
#include <constgrad/core/simd/log.hpp>
#include <constgrad/core/simd/pack.hpp>
#include <constgrad/core/simd/pow.hpp>
#include <constgrad/core/simd/scalar_math.hpp>
#include <constgrad/core/simd/trig.hpp>
