# How our own tests, examples and benchmarks are compiled. None of this reaches a consumer.
include(CheckCXXCompilerFlag)

option(CONSTGRAD_NATIVE "Compile for this machine's instruction set" ON)
option(CONSTGRAD_WERROR "Treat warnings as errors" OFF)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

set(constgrad_native "")
if(CONSTGRAD_NATIVE)
  check_cxx_compiler_flag(-march=native CONSTGRAD_HAS_MARCH_NATIVE)
  if(CONSTGRAD_HAS_MARCH_NATIVE)
    set(constgrad_native -march=native)
  endif()
endif()

# GCC collects its garbage from a heap of 128 MiB on, and templates leave it little to free. Waiting saves a fifth of the
# time. The benchmarks measure the compiler as users have it.
set(constgrad_tuning "")
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND NOT CONSTGRAD_BUILD_BENCHMARKS)
  set(constgrad_tuning --param=ggc-min-heapsize=2097152)
endif()

add_library(constgrad_development INTERFACE)
target_link_libraries(constgrad_development INTERFACE constgrad::constgrad)
target_compile_options(constgrad_development INTERFACE ${constgrad_native} ${constgrad_tuning} -Wall -Wextra
                       $<$<BOOL:${CONSTGRAD_WERROR}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12's AVX-512 intrinsics make an undefined vector as `__Y = __Y`, which it reports as uninitialised once Eigen's
  # kernels inline them. Without -Winit-self it accepts that idiom, and -Wuninitialized still covers the rest.
  target_compile_options(constgrad_development INTERFACE -Wno-init-self -Wno-maybe-uninitialized)
endif()

# compiler.txt is the command that compiles a user's file, one word a line, for the scripts that run the compiler.
separate_arguments(user_flags NATIVE_COMMAND "${CMAKE_CXX_FLAGS}")
set(command "${CMAKE_CXX_COMPILER}" -std=c++20 ${user_flags} ${constgrad_native} ${constgrad_tuning}
            "-I${PROJECT_SOURCE_DIR}/include")
set(third_party "${CONSTGRAD_HANA_INCLUDE_DIR}")
foreach(target Eigen3::Eigen Boost::headers)
  if(TARGET ${target})
    get_target_property(directories ${target} INTERFACE_INCLUDE_DIRECTORIES)
    list(APPEND third_party ${directories})
  endif()
endforeach()
list(REMOVE_ITEM third_party "" ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM third_party PREPEND -isystem)
list(APPEND command ${third_party})
list(JOIN command "\n" command)
set(constgrad_compiler_file "${PROJECT_BINARY_DIR}/compiler.txt")
file(WRITE "${constgrad_compiler_file}" "${command}\n")
