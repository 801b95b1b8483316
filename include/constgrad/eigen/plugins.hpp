// Eigen's plugins, for the members of MatrixBase and QuaternionBase that call nothing that can be replaced. Each adds a
// more constrained overload, which only active scalars satisfy. They take effect only before Eigen's own headers.
#pragma once

namespace constgrad::detail::active {

/// Whether E is an active scalar, or a std::complex of them. eigen/active.hpp sets it.
template <class E> inline constexpr bool is_entry = false;

template <class Derived> struct Replacements;
template <class S> struct Slerp;

}  // namespace constgrad::detail::active

#ifndef EIGEN_MATRIXBASE_PLUGIN
#define EIGEN_MATRIXBASE_PLUGIN <constgrad/eigen/matrix_plugin.inc>
#endif
#ifndef EIGEN_QUATERNIONBASE_PLUGIN
#define EIGEN_QUATERNIONBASE_PLUGIN <constgrad/eigen/quaternion_plugin.inc>
#endif
