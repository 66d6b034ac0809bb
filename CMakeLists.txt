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

# The C++ library is headers alone. These are compiled, which takes minutes.
option(REPROSUM_C "Build the shared library for C, reprosum::c" OFF)
option(REPROSUM_FORTRAN "Build that and the Fortran module, reprosum::fortran" OFF)
if(REPROSUM_FORTRAN)
  enable_language(Fortran)
  set(REPROSUM_C ON)
endif()
if(CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR AND NOT SKBUILD)
  set(has_own_programs ON)
else()
  set(has_own_programs OFF)
endif()

if(has_own_programs OR REPROSUM_C OR SKBUILD)
  include(cmake/back_ends.cmake)
  include(cmake/development.cmake)
endif()
if(REPROSUM_C OR SKBUILD)
  add_subdirectory(src)
endif()
if(REPROSUM_FORTRAN)
  add_subdirectory(fortran)
endif()
if(SKBUILD)
  add_subdirectory(python)
endif()

if(has_own_programs)
  include(cmake/other_compilers.cmake)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
  add_subdirectory(bench)
endif()
