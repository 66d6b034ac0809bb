cmake_minimum_required(VERSION 3.18)
project(consumer CXX)

if(HOW STREQUAL "find_package")
  find_package(reprosum 0.1 REQUIRED)
elseif(HOW STREQUAL "add_subdirectory")
  add_subdirectory(${REPROSUM_SOURCE} reprosum)
else()
  include(FetchContent)
  FetchContent_Declare(reprosum URL ${REPROSUM_ARCHIVE})
  FetchContent_MakeAvailable(reprosum)
endif()

if(TARGET demo)
  message(FATAL_ERROR "A consumer must not get ReproSum's own programs")
endif()

# Two files, so that a definition which is not inline fails to link.
add_executable(consumer main.cpp other.cpp)
target_link_libraries(consumer PRIVATE reprosum::reprosum)
