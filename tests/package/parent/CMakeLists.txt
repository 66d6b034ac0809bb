# A project that takes the compiled library in, under options of its own.
cmake_minimum_required(VERSION 3.18)
project(parent C CXX)

add_compile_options(${OPTIONS})
add_link_options(${OPTIONS})
add_subdirectory(${REPROSUM_SOURCE} reprosum)

add_executable(parent ${REPROSUM_SOURCE}/examples/tour.c)
target_link_libraries(parent PRIVATE reprosum::c)
