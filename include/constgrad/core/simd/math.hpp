#pragma once
// The elementary functions, for packs and for real and complex scalars.
// docs/kernels.md has their errors.
#include <constgrad/core/simd/complex_math.hpp>
#include <constgrad/core/simd/exp.hpp>
#include <constgrad/core/simd/gamma.hpp>
#include <constgrad/core/simd/log.hpp>
#include <constgrad/core/simd/pack.hpp>
#include <constgrad/core/simd/pow.hpp>
#include <constgrad/core/simd/scalar_math.hpp>
#include <constgrad/core/simd/special.hpp>
#include <constgrad/core/simd/trig.hpp>
