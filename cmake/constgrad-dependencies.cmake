# Finds Eigen and Boost.Hana, for this build and for an installed copy alike. Defines constgrad::dependencies, or
# else lists the Debian packages that are missing in constgrad_MISSING.
set(constgrad_MISSING "")
if(TARGET constgrad::dependencies)
  return()
endif()

if(NOT TARGET Eigen3::Eigen)
  # No version is asked for: Eigen 5 rejects a request for 3.4, and Eigen 3.4 rejects a range that spans both.
  find_package(Eigen3 QUIET NO_MODULE)
  if(NOT Eigen3_FOUND OR Eigen3_VERSION VERSION_LESS 3.4)
    list(APPEND constgrad_MISSING libeigen3-dev)
  endif()
endif()

if(NOT TARGET Boost::hana AND NOT TARGET Boost::headers)
  find_package(Boost 1.74 QUIET CONFIG)
endif()
if(NOT TARGET Boost::hana AND NOT TARGET Boost::headers)
  # A copy of Boost's headers alone has no package file.
  find_path(CONSTGRAD_HANA_INCLUDE_DIR boost/hana.hpp)
  if(NOT CONSTGRAD_HANA_INCLUDE_DIR)
    list(APPEND constgrad_MISSING libboost-dev)
  endif()
endif()

if(constgrad_MISSING)
  return()
endif()

add_library(constgrad::dependencies INTERFACE IMPORTED)
target_link_libraries(constgrad::dependencies INTERFACE Eigen3::Eigen)
if(TARGET Boost::hana)
  target_link_libraries(constgrad::dependencies INTERFACE Boost::hana $<TARGET_NAME_IF_EXISTS:Boost::math>)
elseif(TARGET Boost::headers)
  target_link_libraries(constgrad::dependencies INTERFACE Boost::headers)
else()
  target_include_directories(constgrad::dependencies INTERFACE "${CONSTGRAD_HANA_INCLUDE_DIR}")
endif()
