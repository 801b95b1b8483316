# Finds what the tests and benchmarks need, and stops with one list of everything that is missing.
if(CONSTGRAD_BUILD_TESTS OR CONSTGRAD_BUILD_EXAMPLES OR CONSTGRAD_BUILD_BENCHMARKS)
  set(least_GNU 12)
  set(least_Clang 16)
  if(CMAKE_CXX_COMPILER_VERSION VERSION_LESS "${least_${CMAKE_CXX_COMPILER_ID}}")
    message(FATAL_ERROR "constgrad needs GCC ${least_GNU} or Clang ${least_Clang}, or later, and ${CMAKE_CXX_COMPILER} is "
                        "${CMAKE_CXX_COMPILER_VERSION}. Configure a new folder with CXX=g++-${least_GNU}, for example.")
  endif()
endif()
if(CONSTGRAD_BUILD_TESTS)
  find_package(Catch2 QUIET CONFIG)
  if(NOT Catch2_FOUND)
    list(APPEND constgrad_MISSING catch2)
  endif()
  find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
  if(NOT Python3_FOUND)
    list(APPEND constgrad_MISSING python3)
  endif()
endif()
if(CONSTGRAD_BUILD_BENCHMARKS)
  find_package(benchmark QUIET CONFIG)
  if(NOT benchmark_FOUND)
    list(APPEND constgrad_MISSING libbenchmark-dev)
  endif()
endif()

if(constgrad_MISSING)
  list(JOIN constgrad_MISSING " " packages)
  file(WRITE "${PROJECT_BINARY_DIR}/missing-packages.txt" "${packages}\n")  # setup.sh installs these
  message(FATAL_ERROR "constgrad: missing packages, by their Debian names: ${packages}\n"
                      "The library needs Eigen 3.4 or later and Boost.Hana. Only the tests need Catch2 and Python: "
                      "-DCONSTGRAD_BUILD_TESTS=OFF leaves them out.")
endif()
