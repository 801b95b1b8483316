// An adaptive solver of ordinary differential equations, with derivatives.
#pragma once
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/ode/odeint.hpp>
#include <constgrad/traced.hpp>

#include <constgrad/core/restore_macros.hpp>
