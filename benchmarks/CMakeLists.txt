set(flags -O3 -DNDEBUG)
list(JOIN flags "\n" lines)
file(WRITE "${CMAKE_CURRENT_BINARY_DIR}/flags.txt" "${lines}\n")  # report.py times the compiler with these

# Derivatives that several benchmarks share. python/peers.py loads this library too.
add_library(benchmark_gradients SHARED compiled/array_gradients.cpp compiled/ensemble_gradients.cpp
            compiled/mixture_gradient.cpp)
set_target_properties(benchmark_gradients PROPERTIES OUTPUT_NAME gradients SUFFIX .so CXX_VISIBILITY_PRESET hidden)
target_link_libraries(benchmark_gradients PRIVATE constgrad_development)
target_compile_options(benchmark_gradients PRIVATE ${flags})
add_custom_target(benchmark_python DEPENDS benchmark_gradients)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(benchmark_${name} "${source}")
  set_target_properties(benchmark_${name} PROPERTIES OUTPUT_NAME ${name})
  target_link_libraries(benchmark_${name} PRIVATE constgrad_development benchmark::benchmark)
  target_compile_options(benchmark_${name} PRIVATE ${flags})
endforeach()
foreach(name growth mixture tapes)
  target_link_libraries(benchmark_${name} PRIVATE benchmark_gradients)
endforeach()
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND)
  target_link_libraries(benchmark_threads PRIVATE OpenMP::OpenMP_CXX)
endif()

# optional_peer(NAME HEADER path [LIBRARY name] USERS benchmark...) defines CONSTGRAD_HAS_<NAME> in the users, if the
# peer is installed. Only these searches read CONSTGRAD_PEERS, so a prefix in it cannot replace Eigen. Nothing is cached.
function(optional_peer name)
  cmake_parse_arguments(PARSE_ARGV 1 peer "" "HEADER;LIBRARY" USERS)
  file(TO_CMAKE_PATH "$ENV{CONSTGRAD_PEERS}" prefixes)
  find_path(peer_headers ${peer_HEADER} HINTS ${prefixes} PATH_SUFFIXES include include/trilinos trilinos NO_CACHE)
  if(peer_LIBRARY)
    find_library(peer_binary ${peer_LIBRARY} HINTS ${prefixes} PATH_SUFFIXES lib NO_CACHE)
  endif()
  if(NOT peer_headers OR (peer_LIBRARY AND NOT peer_binary))
    return()
  endif()
  foreach(user IN LISTS peer_USERS)
    target_compile_definitions(benchmark_${user} PRIVATE CONSTGRAD_HAS_${name})
    target_include_directories(benchmark_${user} SYSTEM PRIVATE "${peer_headers}")
    target_link_libraries(benchmark_${user} PRIVATE ${peer_binary})
  endforeach()
endfunction()

optional_peer(SACADO HEADER Sacado_No_Kokkos.hpp USERS dirichlet)
optional_peer(ADOLC HEADER adolc/adouble.h LIBRARY adolc USERS tapes tape_recording)
optional_peer(CPPAD HEADER cppad/cppad.hpp LIBRARY cppad_lib USERS tapes tape_recording runge_kutta)
optional_peer(CASADI HEADER casadi/casadi.hpp LIBRARY casadi USERS arm_dynamics)
# conda-forge's CasADi needs the newer C++ library beside it, which the program finds when it runs.
target_link_options(benchmark_arm_dynamics PRIVATE LINKER:--allow-shlib-undefined)

# Stan Math is built on its own copies of Eigen, Boost and SUNDIALS, which conda-forge's cmdstan keeps in its lib/.
file(TO_CMAKE_PATH "$ENV{CONSTGRAD_PEERS}" prefixes)
find_path(stan stan/math.hpp HINTS ${prefixes} PATH_SUFFIXES bin/cmdstan/stan/lib/stan_math NO_CACHE)
find_path(tbb_headers tbb/task_arena.h HINTS ${prefixes} PATH_SUFFIXES include NO_CACHE)
find_library(tbb tbb HINTS ${prefixes} PATH_SUFFIXES lib NO_CACHE)
if(stan AND tbb_headers AND tbb)
  file(GLOB bundled "${stan}/lib/eigen_*" "${stan}/lib/boost_*" "${stan}/lib/sundials_*/include")
  add_library(benchmark_stan SHARED compiled/stan_counts.cpp)
  set_target_properties(benchmark_stan PROPERTIES CXX_VISIBILITY_PRESET hidden)
  target_include_directories(benchmark_stan SYSTEM PRIVATE "${stan}" ${bundled} "${tbb_headers}")
  target_compile_definitions(benchmark_stan PUBLIC CONSTGRAD_HAS_STAN PRIVATE TBB_INTERFACE_NEW _REENTRANT)
  target_compile_options(benchmark_stan PRIVATE ${flags} ${constgrad_native})
  target_link_libraries(benchmark_stan PUBLIC "${tbb}")  # so the program finds the C++ library beside it
  target_link_libraries(benchmark_counts PRIVATE benchmark_stan)
  target_link_options(benchmark_counts PRIVATE LINKER:--allow-shlib-undefined)
endif()

if(TARGET constgrad_solver_ceres)
  target_link_libraries(benchmark_ceres_functors PRIVATE constgrad_solver_ceres)
endif()
