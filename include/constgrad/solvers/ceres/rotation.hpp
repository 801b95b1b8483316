// Ceres's rotations on duals, inlined.
//
// Clang's `flatten` reaches only the calls that a functor makes itself, and these are too long for it to inline by
// choice. A function that is not inlined keeps its guards and its packs of zeros. Each overload is Ceres's own
// template.
#pragma once
#ifdef __clang__
#include <constgrad/core/hide_macros.hpp>

#include <constgrad/solvers/ceres/names.hpp>

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and bodies
#define CONSTGRAD_OF_ONE(name, body) \
  template <class T, int N>          \
  CONSTGRAD_FLAT_CALL void name(const constgrad::Dual<T, N>* a, constgrad::Dual<T, N>* out) body(name, a, out)
#define CONSTGRAD_OF_TWO(name, body)                                                            \
  template <class T, int N>                                                                     \
  CONSTGRAD_FLAT_CALL void name(const constgrad::Dual<T, N>* a, const constgrad::Dual<T, N>* b, \
                                constgrad::Dual<T, N>* out) body(name, a, b, out)
#define CONSTGRAD_ROTATIONS(body)                                                                                      \
  CONSTGRAD_OF_ONE(AngleAxisToQuaternion, body)                                                                        \
  CONSTGRAD_OF_ONE(QuaternionToAngleAxis, body)                                                                        \
  CONSTGRAD_OF_TWO(AngleAxisRotatePoint, body)                                                                         \
  CONSTGRAD_OF_TWO(CrossProduct, body)                                                                                 \
  CONSTGRAD_OF_TWO(QuaternionProduct, body)                                                                            \
  CONSTGRAD_OF_TWO(QuaternionRotatePoint, body)                                                                        \
  CONSTGRAD_OF_TWO(UnitQuaternionRotatePoint, body)                                                                    \
  template <class T, int N>                                                                                            \
  CONSTGRAD_FLAT_CALL constgrad::Dual<T, N> DotProduct(const constgrad::Dual<T, N>* a, const constgrad::Dual<T, N>* b) \
      body(DotProduct, a, b)
#define CONSTGRAD_DECLARED(...) ;
#define CONSTGRAD_DEFINED(name, ...)                        \
  {                                                         \
    return ceres::name<constgrad::Dual<T, N>>(__VA_ARGS__); \
  }
// NOLINTEND(bugprone-macro-parentheses)

// First, so that Ceres's templates find them when they call each other.
namespace ceres {
CONSTGRAD_ROTATIONS(CONSTGRAD_DECLARED)
}  // namespace ceres

#include <ceres/rotation.h>

namespace ceres {
CONSTGRAD_ROTATIONS(CONSTGRAD_DEFINED)
}  // namespace ceres

#undef CONSTGRAD_OF_ONE
#undef CONSTGRAD_OF_TWO
#undef CONSTGRAD_ROTATIONS
#undef CONSTGRAD_DECLARED
#undef CONSTGRAD_DEFINED

#include <constgrad/core/restore_macros.hpp>
#endif
