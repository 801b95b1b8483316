// constgrad: differentiation at compile time.
#pragma once
#include <constgrad/debug/explain.hpp>
#include <constgrad/ops/all.hpp>
#include <constgrad/ops/linalg/all.hpp>
#include <constgrad/transforms/grad.hpp>
#include <constgrad/transforms/jvp.hpp>
