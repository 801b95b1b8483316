# Tests are found by their place in the tree, so adding one needs no change here. See docs/testing.md.
set(CONSTGRAD_TEST_FILTER "" CACHE STRING "Keep only the tests whose path in the repository matches this expression")

# The files that match the globs and the filter, as paths from the repository's root.
function(find_tests result)
  list(TRANSFORM ARGN PREPEND "${PROJECT_SOURCE_DIR}/")
  file(GLOB files CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}" ${ARGN})
  if(CONSTGRAD_TEST_FILTER)
    list(FILTER files INCLUDE REGEX "${CONSTGRAD_TEST_FILTER}")
  endif()
  set(${result} ${files} PARENT_SCOPE)
endfunction()

# Drops from a list the files that need a solver that is missing. ctest reports each as skipped.
function(skip_without_solver list_name)
  set(kept "")
  foreach(file IN LISTS ${list_name})
    solvers_of(${file} solvers missing)
    if(missing)
      add_test(NAME ${file} COMMAND "${CMAKE_COMMAND}" -E echo "SKIPPED: it needs" ${missing})
      set_tests_properties(${file} PROPERTIES SKIP_REGULAR_EXPRESSION SKIPPED)
    else()
      list(APPEND kept ${file})
    endif()
  endforeach()
  set(${list_name} ${kept} PARENT_SCOPE)
endfunction()

# Catch2 programs.

add_library(constgrad_testing INTERFACE)
target_link_libraries(constgrad_testing INTERFACE constgrad_development Catch2::Catch2)
target_compile_definitions(constgrad_testing INTERFACE CONSTGRAD_VERIFY)  # checks each Program after each pass
target_include_directories(constgrad_testing INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "-O")
  target_compile_options(constgrad_testing INTERFACE $<IF:$<BOOL:$<TARGET_PROPERTY:CONSTGRAD_UNOPTIMISED>>,-O0,-O1>)
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # GCC 16 reports this inside Eigen 5, where a test copies a vector that could be empty.
  target_compile_options(constgrad_testing INTERFACE -Wno-maybe-uninitialized)
  # Alias analysis of long inlined bodies can take a quarter of a file's time. The tour and the examples keep it, and so
  # does a file that tests what the optimiser proves, or what it leaves of a failure.
  set(less_alias_analysis -fno-tree-pta -fno-ipa-modref --param=ipa-max-aa-steps=0
      --param=sccvn-max-alias-queries-per-access=20 --param=dse-max-alias-queries-per-store=8)
endif()
if(Catch2_VERSION VERSION_LESS 3)
  target_compile_definitions(constgrad_testing INTERFACE CONSTGRAD_CATCH2_V2)
endif()

set(catch_main Catch2::Catch2WithMain)
if(NOT TARGET ${catch_main} OR CMAKE_CROSSCOMPILING)  # it is optional in Catch2 2
  set(catch_main constgrad_catch_main)
  file(CONFIGURE OUTPUT catch_main.cpp CONTENT "#define CATCH_CONFIG_MAIN\n#include <catch2/catch.hpp>\n")
  add_library(${catch_main} STATIC EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/catch_main.cpp")
  target_link_libraries(${catch_main} PUBLIC Catch2::Catch2)
endif()
find_package(Threads REQUIRED)

# These areas are mostly Eigen's own code, long formulas and bookkeeping, which take the optimiser minutes, and mean the
# same without it.
set(unoptimised_areas eigen meaning sparse stats tape)

# A file that does not include constgrad.hpp itself gets only the engine's headers, so that an edit to the tape, the
# duals or Eigen's algorithms does not rebuild it.
set(engine_headers <constgrad/traced.hpp> <constgrad/debug/expression.hpp>)
set(whole_headers <constgrad/constgrad.hpp>)
file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
foreach(part engine whole)
  foreach(target prelude_${part} prelude_${part}_unoptimised)
    add_library(${target} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp")
    target_link_libraries(${target} PRIVATE constgrad_testing Threads::Threads)
    target_precompile_headers(${target} PRIVATE ${${part}_headers} <Eigen/Dense> <support/catch.hpp>)
  endforeach()
  set_target_properties(prelude_${part}_unoptimised PROPERTIES CONSTGRAD_UNOPTIMISED ON)
endforeach()

find_tests(sources tests/*/*.cpp)
list(FILTER sources EXCLUDE REGEX "^tests/(builds|support|refusals|corpus|packaging|tools)/")
skip_without_solver(sources)
foreach(source IN LISTS sources)
  string(REGEX REPLACE "^tests/([^/]+)/.*" "\\1" name "${source}")
  # A file stands alone if it needs a solver, replaces malloc, or sets a macro that the library's headers must see.
  set(path "${PROJECT_SOURCE_DIR}/${source}")
  file(STRINGS "${path}" first_directive REGEX "^#(include|define|undef)" LIMIT_COUNT 1)
  set(alone FALSE)
  solvers_of(${source} solvers missing)
  if(solvers OR name STREQUAL memory OR first_directive MATCHES "^#(define|undef)")
    set(alone TRUE)
    string(REGEX REPLACE "^tests/(.*)[.]cpp$" "\\1" name "${source}")
  endif()

  string(MAKE_C_IDENTIFIER "test_${name}" target)
  if(NOT TARGET ${target})
    add_executable(${target})
    target_link_libraries(${target} PRIVATE constgrad_testing ${catch_main} ${solvers} Threads::Threads ${CMAKE_DL_LIBS})
    add_test(NAME ${name} COMMAND ${target} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  endif()
  if(NOT source MATCHES "speculation|memory/failures")
    set_source_files_properties("${path}" PROPERTIES COMPILE_OPTIONS "${less_alias_analysis}")
  endif()
  if(alone)
    target_sources(${target} PRIVATE "${path}")
    continue()
  endif()

  # A target has one precompiled header, so the area's files are grouped by theirs.
  file(STRINGS "${path}" includes_whole REGEX "^#include <constgrad/constgrad.hpp>")
  set(prelude prelude_engine)
  if(includes_whole)
    set(prelude prelude_whole)
  endif()
  if(name IN_LIST unoptimised_areas)
    string(APPEND prelude _unoptimised)
  endif()
  set(group ${target}_on_${prelude})
  if(NOT TARGET ${group})
    add_library(${group} OBJECT)
    target_link_libraries(${group} PRIVATE constgrad_testing Threads::Threads)
    target_precompile_headers(${group} REUSE_FROM ${prelude})
    if(name IN_LIST unoptimised_areas)
      set_target_properties(${group} PROPERTIES CONSTGRAD_UNOPTIMISED ON)
    endif()
    target_link_libraries(${target} PRIVATE ${group})
  endif()
  target_sources(${group} PRIVATE "${path}")
endforeach()

# A user's file, with the strictest flags that we promise.

find_tests(tour tests/builds/tour.cpp)
if(tour)
  add_executable(test_tour builds/tour.cpp)
  target_link_libraries(test_tour PRIVATE constgrad_development Threads::Threads)
  target_compile_options(test_tour PRIVATE -Wpedantic -Wconversion -Wshadow -fno-exceptions -fno-rtti)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS MATCHES "-O")
    target_compile_options(test_tour PRIVATE -O2)
  endif()
  add_test(NAME tour COMMAND test_tour)
endif()

# No Debian package has Sophus, so only the build `newest-ceres` asks for this.
if(CONSTGRAD_TEST_SOPHUS)
  add_executable(test_sophus builds/sophus.cpp)
  target_compile_definitions(test_sophus PRIVATE CONSTGRAD_HAS_SOPHUS SOPHUS_USE_BASIC_LOGGING)
  target_link_libraries(test_sophus PRIVATE constgrad_testing ${catch_main} constgrad_solver_ceres)
  add_test(NAME sophus COMMAND test_sophus)
endif()

find_package(OpenMP QUIET COMPONENTS CXX)
foreach(target test_eigen_threads test_exec_threads test_tour)
  if(TARGET ${target} AND OpenMP_CXX_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  endif()
endforeach()

# Scripts. ctest runs several at once, so each starts one compiler at a time. One that exits with 77 was skipped.

function(add_script_test name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B "${script}" ${ARGN} WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77
                       ENVIRONMENT "CONSTGRAD_JOBS=1;CONSTGRAD_WERROR=$<IF:$<BOOL:${CONSTGRAD_WERROR}>,ON,OFF>")
endfunction()

find_tests(files tests/refusals/*.cpp examples/refusals.cpp)
skip_without_solver(files)
foreach(file IN LISTS files)
  add_script_test(${file} tests/tools/refusals.py "${constgrad_compiler_file}" ${file})
endforeach()

find_tests(pages README.md docs/*.md)
skip_without_solver(pages)
foreach(page IN LISTS pages)
  add_script_test(${page} tests/tools/docs.py "${constgrad_compiler_file}" ${page})
endforeach()

find_tests(scripts tests/*/test_*.py)
skip_without_solver(scripts)
foreach(script IN LISTS scripts)
  add_script_test(${script} ${script})
  set_property(TEST ${script} APPEND PROPERTY ENVIRONMENT
               "CONSTGRAD_COMPILER_FILE=${constgrad_compiler_file}" "Eigen3_DIR=${Eigen3_DIR}" "Boost_DIR=${Boost_DIR}")
endforeach()

find_tests(programs tests/cuda/*.cu examples/*.cu)
foreach(program IN LISTS programs)
  add_script_test(${program} tests/cuda/check.py "${constgrad_compiler_file}" ${program})
  set_property(TEST ${program} PROPERTY COST 1000)  # the longest, so they start first
endforeach()
