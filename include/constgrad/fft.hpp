// Discrete Fourier transforms, with derivatives.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/fft/ops.hpp>
#include <constgrad/traced.hpp>

#include <constgrad/core/restore_macros.hpp>
