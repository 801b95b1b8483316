// Every op but those of linear algebra.
#pragma once
#include <constgrad/ops/image.hpp>
#include <constgrad/ops/interp.hpp>
#include <constgrad/ops/members.hpp>
#include <constgrad/ops/softmax.hpp>
#include <constgrad/ops/xlogy.hpp>
