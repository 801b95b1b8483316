cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
enable_testing()

# Boost from FetchContent or CPM has a target for each library, and no headers in Boost::headers.
if(MODULAR_BOOST)
  add_library(Boost::headers INTERFACE IMPORTED)
  foreach(library hana math)
    add_library(Boost::${library} INTERFACE IMPORTED)
    target_include_directories(Boost::${library} INTERFACE "${MODULAR_BOOST}/${library}")
  endforeach()
endif()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(constgrad GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(constgrad)
else()
  find_package(constgrad 0.1 REQUIRED)
  find_package(constgrad REQUIRED)  # a second search, as a larger project makes, is harmless
endif()

add_executable(consumer main.cpp)
set(LIBRARY constgrad::constgrad CACHE STRING "The target to link to")
target_link_libraries(consumer PRIVATE ${LIBRARY})
