# What is built unless the user says otherwise. Installing the library must need nothing but Eigen and Boost.
set(constgrad_examples_by_default OFF)
set(constgrad_tests_by_default OFF)
if(NOT PROJECT_IS_TOP_LEVEL OR (DEFINED BUILD_TESTING AND NOT BUILD_TESTING))
  return()
endif()

set(constgrad_examples_by_default ON)
if(NOT DEFINED CONSTGRAD_BUILD_TESTS)
  find_package(Catch2 QUIET CONFIG)
  find_package(Python3 3.9 QUIET COMPONENTS Interpreter)
  if(Catch2_FOUND AND Python3_FOUND)
    set(constgrad_tests_by_default ON)
  else()
    message(STATUS "constgrad: the tests are left out, as they need Catch2 and Python 3.9. "
                   "Install those, and pass -DCONSTGRAD_BUILD_TESTS=ON.")
  endif()
endif()
