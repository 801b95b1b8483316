cmake_minimum_required(VERSION 3.21)
project(consumer LANGUAGES CXX)
enable_testing()

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(constgrad GIT_REPOSITORY "${REPOSITORY}" GIT_TAG main)
  FetchContent_MakeAvailable(constgrad)
else()
  find_package(constgrad 0.1 REQUIRED)
  find_package(constgrad REQUIRED)  # a second search, as a larger project makes, is harmless
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE constgrad::constgrad)
