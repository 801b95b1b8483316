// Linear algebra and rotations.
#pragma once
#include <constgrad/ops/linalg/cholesky.hpp>
#include <constgrad/ops/linalg/det.hpp>
#include <constgrad/ops/linalg/eigh.hpp>
#include <constgrad/ops/linalg/members.hpp>
#include <constgrad/ops/linalg/products.hpp>
#include <constgrad/ops/linalg/qr.hpp>
#include <constgrad/ops/linalg/quaternion.hpp>
#include <constgrad/ops/linalg/rotation.hpp>
#include <constgrad/ops/linalg/solve.hpp>
#include <constgrad/ops/linalg/sparse.hpp>
#include <constgrad/ops/linalg/svd.hpp>
#include <constgrad/ops/linalg/trace.hpp>
#include <constgrad/ops/linalg/triangular.hpp>
