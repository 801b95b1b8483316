// What the library needs of a build. Each public header starts here, so this error comes before any other.
#pragma once

#if __cplusplus < 202002L
#error "constgrad: this library needs C++20. Pass -std=c++20, or link to the CMake target constgrad::constgrad."
#elif defined(__clang__) && __clang_major__ < 16
#error "constgrad: this library needs Clang 16 or later."
#elif !defined(__clang__) && defined(__GNUC__) && __GNUC__ < 12
#error "constgrad: this library needs GCC 12 or later. On Ubuntu 22.04, install g++-12 and compile with that."
#endif

// Kernels map Eigen's plain matrices over memory that is stored by columns.
#ifdef EIGEN_DEFAULT_TO_ROW_MAJOR
#error \
    "constgrad: EIGEN_DEFAULT_TO_ROW_MAJOR is not supported. Leave it out, and give Eigen::RowMajor to each type that needs it."
#endif
