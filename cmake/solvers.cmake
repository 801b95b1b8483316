# Finds the outside solvers for our own tests and examples. A file needs one if it includes that solver's adapter.
set(constgrad_solvers "")
set(constgrad_solver_table "")
set(constgrad_ceres_needed "Ceres 2.1 or later, built on this Eigen")
set(constgrad_cvode_needed "SUNDIALS 6.4 or later")
set(constgrad_cvodes_needed "SUNDIALS 6.4 or later")
set(constgrad_ipopt_needed Ipopt)
set(constgrad_mpi_needed MPI)
set(constgrad_nlopt_needed NLopt)
file(REMOVE "${PROJECT_BINARY_DIR}/missing-solvers.txt")

# Defines constgrad_solver_<name> if the solver is installed, and adds a row to the table that the scripts read.
function(add_solver name package trigger found)
  cmake_parse_arguments(PARSE_ARGV 4 solver "" "" "INCLUDES;DEFINES;LIBRARIES")
  list(REMOVE_ITEM solver_INCLUDES "" ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
  list(TRANSFORM solver_INCLUDES PREPEND -isystem)
  set(flags ${solver_INCLUDES} ${solver_DEFINES})
  set(state missing)
  if(found)
    set(state found)
    add_library(constgrad_solver_${name} INTERFACE)
    target_compile_options(constgrad_solver_${name} INTERFACE ${flags})
    target_link_libraries(constgrad_solver_${name} INTERFACE ${solver_LIBRARIES})
  endif()
  set(constgrad_solvers ${constgrad_solvers} ${name} PARENT_SCOPE)
  set(constgrad_${name}_package ${package} PARENT_SCOPE)
  set(constgrad_${name}_trigger ${trigger} PARENT_SCOPE)
  set(constgrad_solver_table "${constgrad_solver_table}${package}\t${trigger}\t${state}\t${flags}\t${solver_LIBRARIES}\n"
      PARENT_SCOPE)
endfunction()

# Appends to `includes`, `defines` and `libraries` what an imported target asks of its users, and what those that it
# links to ask. The scripts run the compiler themselves, so they need plain words.
function(collect_usage item)
  string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" item "${item}")
  if(NOT TARGET "${item}")
    if(EXISTS "${item}")
      list(REMOVE_ITEM libraries "${item}")
      set(libraries ${libraries} "${item}" PARENT_SCOPE)
    endif()
    return()
  endif()
  foreach(property TYPE INTERFACE_INCLUDE_DIRECTORIES INTERFACE_COMPILE_DEFINITIONS INTERFACE_LINK_LIBRARIES)
    get_property(${property} TARGET ${item} PROPERTY ${property})
  endforeach()
  list(APPEND includes ${INTERFACE_INCLUDE_DIRECTORIES})
  list(FILTER INTERFACE_COMPILE_DEFINITIONS EXCLUDE REGEX "[$]<")
  list(TRANSFORM INTERFACE_COMPILE_DEFINITIONS PREPEND -D)
  list(APPEND defines ${INTERFACE_COMPILE_DEFINITIONS})
  if(NOT TYPE STREQUAL INTERFACE_LIBRARY)
    get_target_property(location ${item} LOCATION)
    list(REMOVE_ITEM libraries "${location}")  # a static library must follow all that use it
    list(APPEND libraries "${location}")
  endif()
  if(TYPE STREQUAL SHARED_LIBRARY)
    list(FILTER INTERFACE_LINK_LIBRARIES EXCLUDE REGEX LINK_ONLY)
  endif()
  foreach(dependency IN LISTS INTERFACE_LINK_LIBRARIES)
    collect_usage("${dependency}")
  endforeach()
  list(REMOVE_DUPLICATES includes)
  foreach(result includes defines libraries)
    set(${result} ${${result}} PARENT_SCOPE)
  endforeach()
endfunction()

# Ceres's own package knows whether it logs through glog or Abseil. It searches for the Eigen that it was built on, and
# is of no use if that is not ours.
# It loads the package of SuiteSparse, which may ask for OpenMP in C. CMake then searches the C compiler's folders for
# every library, so a cross build must name that compiler too.
enable_language(C)
set(our_eigen "${Eigen3_DIR}")
find_package(Ceres 2.1 QUIET CONFIG)
if(NOT Eigen3_DIR STREQUAL our_eigen)
  set(Ceres_FOUND FALSE)
  set_property(CACHE Eigen3_DIR PROPERTY VALUE "${our_eigen}")
endif()
set(includes "")
set(defines "")
set(libraries "")
if(Ceres_FOUND)
  collect_usage(Ceres::ceres)
endif()
add_solver(ceres libceres-dev constgrad/solvers/ceres.hpp "${Ceres_FOUND}"
           INCLUDES ${includes} DEFINES ${defines} LIBRARIES ${libraries})

# Not every distribution ships a CMake package for the others.
macro(find_solver name package header)
  cmake_parse_arguments(wanted "" "BESIDE;TRIGGER" "FOLDERS;DEFINES;LIBRARIES" TRIGGER constgrad/solvers/${name}.hpp ${ARGN})
  find_path(CONSTGRAD_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${wanted_FOLDERS})
  set(libraries "")
  foreach(library IN LISTS wanted_LIBRARIES)
    find_library(CONSTGRAD_${library}_LIBRARY ${library})
    list(APPEND libraries "${CONSTGRAD_${library}_LIBRARY}")
  endforeach()
  set(found TRUE)
  if("${CONSTGRAD_${name}_INCLUDE_DIR};${libraries}" MATCHES NOTFOUND
     OR NOT EXISTS "${CONSTGRAD_${name}_INCLUDE_DIR}/${wanted_BESIDE}")
    set(found FALSE)
  endif()
  add_solver(${name} ${package} ${wanted_TRIGGER} ${found}
             INCLUDES "${CONSTGRAD_${name}_INCLUDE_DIR}" DEFINES ${wanted_DEFINES} LIBRARIES ${libraries})
endmacro()

find_solver(nlopt libnlopt-cxx-dev nlopt.hpp LIBRARIES nlopt)
find_solver(ipopt coinor-libipopt-dev IpTNLP.hpp FOLDERS coin-or coin DEFINES -DHAVE_CSTDDEF LIBRARIES ipopt)

# SUNDIALS 6.4 added sundials_context.hpp, and 7 moved the shared functions into a library of their own.
find_library(CONSTGRAD_sundials_core_LIBRARY sundials_core)
set(sundials_libraries sundials_cvode sundials_nvecserial)
if(CONSTGRAD_sundials_core_LIBRARY)
  list(APPEND sundials_libraries sundials_core)
endif()
find_solver(cvode libsundials-dev cvode/cvode.h BESIDE sundials/sundials_context.hpp LIBRARIES ${sundials_libraries})

# Only a test of odeint uses CVODES, which has no adapter.
list(TRANSFORM sundials_libraries REPLACE "cvode$" cvodes)
find_solver(cvodes libsundials-dev cvodes/cvodes.h TRIGGER cvodes/cvodes.h BESIDE sundials/sundials_context.hpp
            LIBRARIES ${sundials_libraries})

set(MPI_CXX_SKIP_MPICXX ON)
find_program(CONSTGRAD_MPI_WRAPPER mpicxx)  # without it, FindMPI is slow to fail, and remembers that it did
if(CONSTGRAD_MPI_WRAPPER)
  find_package(MPI QUIET COMPONENTS CXX)
endif()
add_solver(mpi libopenmpi-dev mpi.h "${MPI_CXX_FOUND}"
           INCLUDES ${MPI_CXX_INCLUDE_DIRS} DEFINES -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX LIBRARIES ${MPI_CXX_LIBRARIES})
file(WRITE "${PROJECT_BINARY_DIR}/solvers.txt" "${constgrad_solver_table}")

# Sets `targets` to the solvers that a file names, and `missing` to the packages of those that are not installed.
# setup.sh installs those, or says what is skipped.
function(solvers_of file targets missing)
  file(READ "${PROJECT_SOURCE_DIR}/${file}" text)
  set(found "")
  set(packages "")
  foreach(name IN LISTS constgrad_solvers)
    string(FIND "${text}" "<${constgrad_${name}_trigger}>" at)
    if(at EQUAL -1)
      continue()
    elseif(TARGET constgrad_solver_${name})
      list(APPEND found constgrad_solver_${name})
    else()
      list(APPEND packages ${constgrad_${name}_package})
      file(APPEND "${PROJECT_BINARY_DIR}/missing-solvers.txt"
           "${constgrad_${name}_package}\t${file}\t${constgrad_${name}_needed}\n")
    endif()
  endforeach()
  set(${targets} ${found} PARENT_SCOPE)
  set(${missing} ${packages} PARENT_SCOPE)
endfunction()
