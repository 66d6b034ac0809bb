find_package(benchmark CONFIG QUIET)
if(NOT benchmark_FOUND OR CMAKE_CROSSCOMPILING)
  message(STATUS "ReproSum benchmark: off, as Google Benchmark is missing (`make bench` installs it)")
  return()
endif()

add_executable(bench main.cpp cpu.cpp)
target_link_libraries(bench PRIVATE reprosum_strict benchmark::benchmark)
# The baselines get the compiler's best.
set_source_files_properties(cpu.cpp PROPERTIES COMPILE_OPTIONS -O3)

if(REPROSUM_HAS_CUDA)
  target_sources(bench PRIVATE cuda.cu)
  target_compile_definitions(bench PRIVATE REPROSUM_BENCH_CUDA)
  target_include_directories(bench PRIVATE ${REPROSUM_CCCL_INCLUDE})
endif()

if(REPROSUM_HAS_SYCL)
  # The baselines get icpx's defaults, fast math included. -Bsymbolic keeps icpx's copy of ours.
  other_object(SYCL rows bench_sycl sycl.cpp -O3)
  other_program(SYCL libbench_sycl.so OBJECTS ${rows} FLAGS -shared -Wl,-Bsymbolic)
  add_dependencies(bench libbench_sycl.so)
  target_link_libraries(bench PRIVATE ${PROJECT_BINARY_DIR}/programs/libbench_sycl.so)
  target_compile_definitions(bench PRIVATE REPROSUM_BENCH_SYCL)
endif()
