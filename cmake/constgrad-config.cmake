include("${CMAKE_CURRENT_LIST_DIR}/constgrad-dependencies.cmake")
if(constgrad_MISSING)
  set(constgrad_FOUND FALSE)
  set(constgrad_NOT_FOUND_MESSAGE
      "constgrad needs Eigen 3.4 or later and Boost.Hana. Missing, by their Debian names: ${constgrad_MISSING}")
  return()
endif()
include("${CMAKE_CURRENT_LIST_DIR}/constgrad-targets.cmake")
