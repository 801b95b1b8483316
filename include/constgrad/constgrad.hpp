// constgrad: differentiation at compile time.
#pragma once
#include <constgrad/debug/explain.hpp>
#include <constgrad/ops/members.hpp>
#include <constgrad/transforms/grad.hpp>
#include <constgrad/transforms/jvp.hpp>
