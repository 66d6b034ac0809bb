find_package(GTest CONFIG QUIET)
if(REPROSUM_GTEST_SOURCE)
  set(INSTALL_GTEST OFF CACHE BOOL "")
  set(BUILD_GMOCK OFF CACHE BOOL "")
  add_subdirectory(${REPROSUM_GTEST_SOURCE} googletest EXCLUDE_FROM_ALL)
  set(gtest gtest)
elseif(GTest_FOUND)
  set(gtest GTest::gtest)
else()
  message(STATUS "ReproSum tests: off, as GoogleTest is missing (`make test` installs it)")
  return()
endif()

add_custom_target(tests)

join_sources(sources support support/exact_number.cpp support/fixed_point.cpp support/products.cpp
  support/reference.cpp support/runner.cpp support/statistics.cpp support/terms.cpp)
# main() is apart, since some programs have their own.
add_library(test_support STATIC ${sources} support/main.cpp conformance/expected.cpp)
target_link_libraries(test_support PUBLIC ${gtest} reprosum_strict)
target_compile_definitions(test_support PRIVATE
  REPROSUM_ORACLE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/oracle")

set_target_properties(test_support PROPERTIES POSITION_INDEPENDENT_CODE ON)

# Tests as a library of their own. It waits for no other, so a slow one starts to compile at once.
function(add_suite name)
  join_sources(sources ${name} ${ARGN})
  add_library(${name} OBJECT ${sources})
  target_link_libraries(${name} PRIVATE ${gtest} reprosum_strict)
endfunction()

# The conformance suite, in two parts, since OpenCL has only the operations on whole arrays.
add_suite(array_suite conformance/known_answers.cpp conformance/properties.cpp)
add_suite(call_suite conformance/aggregation.cpp conformance/axes.cpp conformance/hard_roundings.cpp
  conformance/indexed.cpp conformance/products.cpp conformance/slices.cpp conformance/statistics.cpp
  conformance/true_products.cpp)
set(conformance array_suite call_suite)
set(conformance_objects $<TARGET_OBJECTS:array_suite> $<TARGET_OBJECTS:call_suite>)
foreach(name ${conformance})
  target_compile_options(${name} PRIVATE -O1)
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()

add_library(simulator STATIC simulator/fiber.cpp simulator/machine.cpp)
target_link_libraries(simulator PUBLIC reprosum_strict)

function(add_shards name command shards label)
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    add_test(NAME ${name}.${shard} COMMAND ${command} --gtest_brief=1)
    set_tests_properties(${name}.${shard} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 2400
      LABELS "${label}" ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}")
  endforeach()
endfunction()

# add_test_program(name SHARDS n [LABEL label] JOINED ... SOURCES ... LIBRARIES ...)
# The JOINED sources compile as one file, so their names must not clash.
# With a label, the target tests_<label> builds the program, and `tests` does not.
function(add_test_program name)
  cmake_parse_arguments(ARG "" "SHARDS;LABEL" "JOINED;SOURCES;LIBRARIES" ${ARGN})
  if(ARG_JOINED)
    join_sources(joined ${name} ${ARG_JOINED})
  endif()
  add_executable(${name} ${joined} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE test_support ${ARG_LIBRARIES})
  string(JOIN _ group tests ${ARG_LABEL})
  add_dependencies(${group} ${name})
  add_shards(${name} ${name} ${ARG_SHARDS} "${ARG_LABEL}")
endfunction()

# The same for SYCL or HIP. These are slow to build, so they have targets and labels of their own.
function(add_other_test_program kind name shards)
  string(TOLOWER ${kind} label)
  other_program(${kind} ${name} ${ARGN} LIBRARIES test_support ${gtest})
  add_dependencies(${name} ${conformance})
  add_dependencies(tests_${label} ${name})
  add_shards(${name} ${PROJECT_BINARY_DIR}/programs/${name} ${shards} ${label})
endfunction()

# For what could not be built. It is skipped, or fails if REPROSUM_TEST_REQUIRE names the feature.
function(add_missing_test feature label why)
  add_test(NAME ${feature} COMMAND sh -c
    "echo '${why}'; case ,$REPROSUM_TEST_REQUIRE, in *,${feature},*) exit 1;; esac; exit 77")
  set_tests_properties(${feature} PROPERTIES SKIP_RETURN_CODE 77 LABELS ${label})
endfunction()

if(REPROSUM_TEST_FEW_KERNELS)
  set(few_kernels -DREPROSUM_TEST_FEW_KERNELS)
  # Vectorising is seven eighths of the time that Intel's CPU runtime takes to compile a kernel.
  set(quick_intel_compiler CL_CONFIG_USE_VECTORIZER=False)
endif()

if(REPROSUM_HAS_OPENCL)
  add_subdirectory(opencl)
endif()

if(REPROSUM_HAS_SYCL)
  add_subdirectory(sycl)
endif()

if(REPROSUM_HAS_HIP)
  add_custom_target(tests_hip)
  other_object(HIP hip_objects hip_subjects hip/subjects.cpp -O1 ${hardly_optimised_host}
    -DREPROSUM_TEST_FEW_KERNELS)
  add_other_test_program(HIP hip_conformance 1 OBJECTS ${hip_objects} ${conformance_objects})
endif()

if(REPROSUM_HAS_CUDA)
  add_custom_target(tests_cuda)
  add_dependencies(tests_cuda examples_cuda)
  if(REPROSUM_NVIDIA_GPUS)
    add_dependencies(tests tests_cuda)
  endif()
  add_test_program(cuda_conformance SHARDS 1 LABEL cuda LIBRARIES ${conformance}
    JOINED cuda/subjects.cu cuda/products_test.cu cuda/exact_products_test.cu cuda/half_products_test.cu)
  target_compile_options(cuda_conformance PRIVATE ${few_kernels})

  add_library(cuda_hostile_flags OBJECT cuda/flags_test.cu)
  target_link_libraries(cuda_hostile_flags PRIVATE test_support)
  target_compile_definitions(cuda_hostile_flags PRIVATE HOSTILE_FLAGS)
  target_compile_options(cuda_hostile_flags PRIVATE --use_fast_math --default-stream=per-thread)
  add_test_program(cuda_tests SHARDS 1 LABEL cuda LIBRARIES cuda_hostile_flags
    JOINED cuda/flags_test.cu cuda/groups_test.cu cuda/kernels_test.cu cuda/like_hip.cu
           cuda/no_pools_test.cu cuda/operations_test.cu cuda/streams_test.cu)
  target_link_options(cuda_tests PRIVATE
    LINKER:--wrap=cudaDeviceGetAttribute,--wrap=cudaMallocAsync,--wrap=cudaFree)

  # For scripts/gpu.sh.
  foreach(sanitizer address thread)
    add_executable(streams_${sanitizer} EXCLUDE_FROM_ALL cuda/streams_test.cu)
    target_link_libraries(streams_${sanitizer} PRIVATE test_support)
    target_compile_options(streams_${sanitizer} PRIVATE -O1 -Xcompiler=-fsanitize=${sanitizer})
    target_link_options(streams_${sanitizer} PRIVATE -fsanitize=${sanitizer})
  endforeach()
endif()

if(REPROSUM_HAS_MPI)
  add_subdirectory(ranks)
endif()

if(REPROSUM_C)
  add_subdirectory(c)
endif()

# What runs the CPU's loops as users compile them, and what depends on the processor's modes and on
# its memory model.
set(thread_tests cpu/float_mode_test.cpp cpu/scatter_test.cpp cpu/threads_test.cpp)
add_suite(cpu_suite cpu/subjects.cpp cpu/close_floats_test.cpp cpu/coarse_floats_test.cpp
  cpu/columns_test.cpp cpu/exact_layouts_test.cpp cpu/exact_products_test.cpp cpu/exact_test.cpp
  cpu/short_calls_test.cpp cpu/statistics_test.cpp ${thread_tests})
add_test_program(cpu_conformance SHARDS 2 LIBRARIES cpu_suite ${conformance} ${CMAKE_DL_LIBS})
# The thread sanitizer needs no more than these.
if(CMAKE_CXX_FLAGS MATCHES -fsanitize=thread)
  add_test_program(thread_tests SHARDS 1 JOINED ${thread_tests} LIBRARIES ${CMAKE_DL_LIBS})
endif()

add_library(plugin OBJECT cpu/plugin.cpp)
set_target_properties(plugin PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(plugin PUBLIC reprosum_strict)
target_compile_options(plugin PRIVATE ${hardly_optimised})
foreach(name plugin_a plugin_b)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE plugin)
  add_dependencies(cpu_conformance ${name})
endforeach()
set_target_properties(cpu_conformance PROPERTIES BUILD_RPATH $ORIGIN)

add_suite(simulator_suite simulator/subjects.cpp simulator/engine_test.cpp)
add_test_program(simulator_conformance SHARDS 2 LIBRARIES simulator_suite ${conformance} simulator)
# The kernels force inlining to keep bins in a GPU's registers. Here that only takes time to compile.
target_compile_options(simulator_suite PRIVATE -O1 -Dalways_inline=)

# The interface. The pragma's test is apart, since it must come before the library's headers.
add_library(range_libraries INTERFACE)
if(NOT CMAKE_BUILD_TYPE STREQUAL Sanitize)
  include(ranges/libraries.cmake)
endif()
add_test_program(cpu_tests SHARDS 1 LIBRARIES range_libraries SOURCES cpu/pragma_test.cpp
  JOINED cpu/accumulator_test.cpp cpu/aggregate_test.cpp cpu/arguments_test.cpp cpu/bytes_test.cpp
         cpu/operations_test.cpp cpu/packed_state_test.cpp cpu/products_test.cpp cpu/reference_test.cpp
         cpu/dot_accumulator_test.cpp cpu/schedule_test.cpp ${range_tests})
target_compile_options(cpu_tests PRIVATE ${hardly_optimised})
set_source_files_properties(cpu/pragma_test.cpp PROPERTIES COMPILE_OPTIONS "-O2;-Ualways_inline")

add_test_program(allocation_tests SHARDS 1 SOURCES stress/allocation_test.cpp)
target_compile_options(allocation_tests PRIVATE ${hardly_optimised})

if(REPROSUM_TEST_EVERY_FOLD_COUNT)
  foreach(part RANGE 3)
    add_library(fold_counts_${part} OBJECT cpu/every_fold_count_test.cpp)
    target_link_libraries(fold_counts_${part} PRIVATE test_support)
    target_compile_definitions(fold_counts_${part} PRIVATE PARTS=4 PART=${part})
    target_compile_options(fold_counts_${part} PRIVATE -O1)
    list(APPEND parts $<TARGET_OBJECTS:fold_counts_${part}>)
  endforeach()
  add_test_program(every_fold_count SHARDS 2 SOURCES ${parts} LIBRARIES simulator)
endif()

add_dependencies(tests examples)

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(refusals)
  foreach(how find_package add_subdirectory FetchContent)
    add_test(NAME package.${how}
      COMMAND ${CMAKE_COMMAND} -DHOW=${how} -DSOURCE=${PROJECT_SOURCE_DIR}
              -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package/${how}
              -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/package/consume.cmake)
  endforeach()
  set(configure ${CMAKE_CURRENT_SOURCE_DIR}/package/configure.sh)
  add_test(NAME package.fast_math COMMAND ${configure} fast_math OFF)
  if(REPROSUM_HAS_CUDA)
    add_test(NAME package.fast_math_cuda COMMAND ${configure} fast_math ON)
    add_test(NAME package.cuda COMMAND ${configure} cuda)
    set_tests_properties(package.cuda package.fast_math_cuda PROPERTIES LABELS cuda)
  endif()
endif()
