// Compiler attributes and modes that the evaluator depends on.
#pragma once

/// Marks a function that a CUDA kernel may call, such as the `eval` of a user's op.
#ifdef __CUDACC__
#define CONSTGRAD_DEVICE __host__ __device__
#else
#define CONSTGRAD_DEVICE
#endif

// Straight-line code is fast only once every step is inlined. Unoptimised builds would get huge stack frames from it.
#ifdef __OPTIMIZE__
#define CONSTGRAD_HOST_INLINE [[gnu::always_inline]] inline
#define CONSTGRAD_INLINE_LAMBDA __attribute__((always_inline))
#else
#define CONSTGRAD_HOST_INLINE inline
#define CONSTGRAD_INLINE_LAMBDA
#endif
#define CONSTGRAD_INLINE CONSTGRAD_HOST_INLINE CONSTGRAD_DEVICE

// Inside an always_inline function, GCC keeps std::is_constant_evaluated as a call, and compiles both branches for
// long.
#define CONSTGRAD_WHILE_COMPILING __builtin_is_constant_evaluated()

// For inlining the user's code, with all that it calls, into one function.
//   ENTRY   that function. GCC would not flatten a clone of it
//   STEP    one on the way to the user's code. Clang's `flatten` goes only one level deep
//   CALL    such a step, called from an always_inline function. GCC flattens only what it has already compiled, and
//   does
//           not wait for the callees of those
#ifdef __clang__
#define CONSTGRAD_FLAT_ENTRY [[gnu::flatten, gnu::noinline]]
#define CONSTGRAD_FLAT_STEP [[gnu::flatten]]
#define CONSTGRAD_FLAT_CALL [[gnu::flatten]] CONSTGRAD_HOST_INLINE
#else
#define CONSTGRAD_FLAT_ENTRY [[gnu::flatten, gnu::noinline, gnu::noclone]]
#define CONSTGRAD_FLAT_STEP
#define CONSTGRAD_FLAT_CALL [[gnu::flatten, gnu::noclone]]
#endif

#define CONSTGRAD_COLD [[gnu::cold, gnu::noinline]]

namespace constgrad::detail {

/// Under -ffast-math a NaN cannot be seen, and Clang discards a comparison with infinity, whatever the other side is.
#if defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__
inline constexpr bool finite_math = true;
#else
inline constexpr bool finite_math = false;
#endif

}  // namespace constgrad::detail
