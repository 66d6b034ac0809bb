cmake_minimum_required(VERSION 3.18...3.30)

file(STRINGS include/reprosum/version.hpp version REGEX "^#define REPROSUM_VERSION_[A-Z]+ [0-9]+$")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version "." version)
project(reprosum VERSION ${version} LANGUAGES CXX
        DESCRIPTION "Floating-point sums with the same bits in any order and on any device")

include(GNUInstallDirs)
find_package(Threads REQUIRED)

add_library(reprosum INTERFACE)
add_library(reprosum::reprosum ALIAS reprosum)
target_include_directories(reprosum INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_features(reprosum INTERFACE cxx_std_17)
target_link_libraries(reprosum INTERFACE Threads::Threads)

include(cmake/install.cmake)

# The library is headers alone. The rest is this project's own programs, which consumers do not get.
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  include(cmake/back_ends.cmake)
  include(cmake/development.cmake)
  include(cmake/other_compilers.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
