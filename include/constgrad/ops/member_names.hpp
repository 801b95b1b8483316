// The names of Eigen's members that handles and Vars have. Each list calls X on its names.
#pragma once

// clang-format off

/// They give a part, to which an assignment takes effect. Each takes indices, or nothing.
#define CONSTGRAD_PART_MEMBERS(X) \
  X(x) X(y) X(z) X(w) X(row) X(col) X(diagonal) X(transpose) X(reverse) X(reshaped) X(real) X(imag) X(matrix) \
  X(array) X(tensor) X(coeff) X(coeffRef)

/// The same, with sizes that may be template arguments. Each has a function of its name.
#define CONSTGRAD_BLOCK_MEMBERS(X) \
  X(head) X(tail) X(segment) X(block) X(topRows) X(bottomRows) X(middleRows) X(leftCols) X(rightCols) X(middleCols) \
  X(topLeftCorner) X(topRightCorner) X(bottomLeftCorner) X(bottomRightCorner)

/// Each is the elementwise function of its name, which Eigen gives to arrays and not to matrices.
#define CONSTGRAD_ARRAY_MEMBERS(X) \
  X(abs) X(abs2) X(acos) X(acosh) X(arg) X(asin) X(asinh) X(atan) X(atanh) X(cbrt) X(ceil) X(cos) X(cosh) X(digamma) \
  X(erf) X(erfc) X(exp) X(exp2) X(expm1) X(floor) X(lgamma) X(log) X(log10) X(log1p) X(log2) X(max) X(min) X(pow) \
  X(round) X(rsqrt) X(sign) X(sin) X(sinh) X(sqrt) X(square) X(tan) X(tanh) X(trunc)

/// The others that give a value. A handle defines each by itself.
#define CONSTGRAD_VALUE_MEMBERS(X) \
  X(adjoint) X(all) X(allFinite) X(any) X(conjugate) X(count) X(cross) X(cube) X(cwiseAbs) X(cwiseAbs2) X(cwiseEqual) \
  X(cwiseInverse) X(cwiseMax) X(cwiseMin) X(cwiseNotEqual) X(cwiseProduct) X(cwiseQuotient) X(cwiseSign) X(cwiseSqrt) \
  X(determinant) X(dot) X(hasNaN) X(hnormalized) X(homogeneous) X(inverse) X(isFinite) X(isInf) X(isNaN) X(logistic) \
  X(matrixLLT) X(maxCoeff) X(mean) X(minCoeff) X(norm) X(normalized) X(prod) X(select) X(solve) X(squaredNorm) \
  X(stableNorm) X(sum) X(toDenseMatrix) X(trace)

/// Those of them that take template arguments.
#define CONSTGRAD_SIZED_VALUE_MEMBERS(X) X(lpNorm) X(replicate)

/// They give a handle a new value. ops/predefined.hpp has a function of each name.
#define CONSTGRAD_REPLACING_MEMBERS(X) \
  X(adjointInPlace) X(conservativeResize) X(fill) X(normalize) X(resize) X(resizeLike) X(reverseInPlace) \
  X(setConstant) X(setIdentity) X(setLinSpaced) X(setOnes) X(setRandom) X(setUnit) X(setZero) X(stableNormalize) \
  X(transposeInPlace)

/// They tell where the entries are in memory, and a handle refuses them.
#define CONSTGRAD_MEMORY_MEMBERS(X) X(data) X(innerSize) X(innerStride) X(outerSize) X(outerStride)

/// They give an object that is no value, and has members of its own.
#define CONSTGRAD_STAGED_MEMBERS(X) X(asDiagonal) X(colwise) X(llt) X(matrixL) X(matrixU) X(rowwise)

// clang-format on
