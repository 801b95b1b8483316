// Every op but those of linear algebra.
#pragma once
#include <constgrad/ops/diag.hpp>
#include <constgrad/ops/members.hpp>
