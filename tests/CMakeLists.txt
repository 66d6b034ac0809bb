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

add_library(test_support STATIC support/fixed_point.cpp support/main.cpp support/products.cpp
  support/reference.cpp support/runner.cpp support/statistics.cpp support/terms.cpp)
target_link_libraries(test_support PUBLIC ${gtest} reprosum_strict)
target_compile_definitions(test_support PRIVATE
  REPROSUM_ORACLE_DIR="${CMAKE_CURRENT_SOURCE_DIR}/oracle")

set(array_conformance conformance/expected.cpp conformance/known_answers.cpp conformance/properties.cpp)
add_library(conformance OBJECT ${array_conformance} conformance/axes.cpp conformance/indexed.cpp
  conformance/products.cpp conformance/statistics.cpp)
target_link_libraries(conformance PUBLIC test_support)
target_compile_options(conformance PRIVATE -O1)
set_target_properties(test_support conformance PROPERTIES POSITION_INDEPENDENT_CODE ON)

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

# add_test_program(name SHARDS n [LABEL label] SOURCES ... LIBRARIES ...)
# With a label, the target tests_<label> builds the program, and `tests` does not.
function(add_test_program name)
  cmake_parse_arguments(ARG "" "SHARDS;LABEL" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name} ${ARG_SOURCES})
  target_link_libraries(${name} PRIVATE test_support ${ARG_LIBRARIES})
  string(JOIN _ group tests ${ARG_LABEL})
  add_dependencies(${group} ${name})
  add_shards(${name} ${name} ${ARG_SHARDS} "${ARG_LABEL}")
endfunction()

# The same for SYCL or HIP. These are slow to build, so they have targets and labels of their own.
function(add_other_test_program kind name shards)
  string(TOLOWER ${kind} label)
  other_program(${kind} ${name} ${ARGN} LIBRARIES test_support ${gtest})
  add_dependencies(${name} conformance)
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
  other_object(HIP hip_objects hip_subjects hip/subjects.cpp -O1 -DREPROSUM_TEST_FEW_KERNELS)
  add_other_test_program(HIP hip_conformance 1 OBJECTS ${hip_objects} $<TARGET_OBJECTS:conformance>)
endif()

if(REPROSUM_HAS_CUDA)
  add_custom_target(tests_cuda)
  if(REPROSUM_NVIDIA_GPUS)
    add_dependencies(tests tests_cuda)
  endif()
  add_test_program(cuda_conformance SHARDS 1 LABEL cuda LIBRARIES conformance
    SOURCES cuda/subjects.cu cuda/products_test.cu)
  target_compile_options(cuda_conformance PRIVATE ${few_kernels})

  add_library(cuda_hostile_flags OBJECT cuda/flags_test.cu)
  target_link_libraries(cuda_hostile_flags PRIVATE test_support)
  target_compile_definitions(cuda_hostile_flags PRIVATE HOSTILE_FLAGS)
  target_compile_options(cuda_hostile_flags PRIVATE --use_fast_math --default-stream=per-thread)
  add_test_program(cuda_tests SHARDS 1 LABEL cuda LIBRARIES cuda_hostile_flags
    SOURCES cuda/flags_test.cu cuda/groups_test.cu cuda/kernels_test.cu cuda/like_hip.cu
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

add_test_program(simulator_conformance SHARDS 3 LIBRARIES conformance simulator
  SOURCES simulator/subjects.cpp simulator/engine_test.cpp)
# Most of its time goes to compiling, and optimising more would not test more.
target_compile_options(simulator_conformance PRIVATE -O1)
add_test_program(cpu_conformance SHARDS 2 LIBRARIES conformance
  SOURCES cpu/subjects.cpp cpu/close_floats_test.cpp cpu/coarse_floats_test.cpp cpu/columns_test.cpp)
set_source_files_properties(cpu/columns_test.cpp PROPERTIES COMPILE_OPTIONS -O1)
add_test_program(cpu_tests SHARDS 1
  SOURCES cpu/accumulator_test.cpp cpu/arguments_test.cpp cpu/bytes_test.cpp
          cpu/operations_test.cpp cpu/pragma_test.cpp cpu/products_test.cpp cpu/reference_test.cpp
          cpu/schedule_test.cpp conformance/expected.cpp)
# These test the interface, and cpu_conformance the optimised loops.
target_compile_options(cpu_tests PRIVATE $<IF:$<CONFIG:Sanitize>,-O0,-O1>)
set_source_files_properties(cpu/pragma_test.cpp PROPERTIES COMPILE_OPTIONS -O2)
include(ranges/libraries.cmake)
# What depends on the processor's modes and on its memory model.
add_test_program(thread_tests SHARDS 1 LIBRARIES ${CMAKE_DL_LIBS}
  SOURCES cpu/float_mode_test.cpp cpu/scatter_test.cpp cpu/threads_test.cpp)

add_test_program(allocation_tests SHARDS 1 SOURCES stress/allocation_test.cpp)
target_compile_options(allocation_tests PRIVATE -O1)

add_library(plugin OBJECT cpu/plugin.cpp)
set_target_properties(plugin PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_link_libraries(plugin PUBLIC reprosum_strict)
foreach(name plugin_a plugin_b)
  add_library(${name} MODULE)
  target_link_libraries(${name} PRIVATE plugin)
  add_dependencies(thread_tests ${name})
endforeach()
set_target_properties(thread_tests PROPERTIES BUILD_RPATH $ORIGIN)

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
add_test(NAME demo COMMAND demo 1000000)

if(NOT CMAKE_CROSSCOMPILING)
  add_subdirectory(refusals)
  foreach(how find_package add_subdirectory FetchContent)
    add_test(NAME package.${how}
      COMMAND ${CMAKE_COMMAND} -DHOW=${how} -DSOURCE=${PROJECT_SOURCE_DIR}
              -DBUILD=${PROJECT_BINARY_DIR} -DWORK=${CMAKE_CURRENT_BINARY_DIR}/package/${how}
              -DCOMPILER=${CMAKE_CXX_COMPILER} -P ${CMAKE_CURRENT_SOURCE_DIR}/package/consume.cmake)
  endforeach()
  add_test(NAME package.fast_math COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/configure.sh fast_math)
  if(REPROSUM_HAS_CUDA)
    add_test(NAME package.cuda COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/configure.sh cuda)
    set_tests_properties(package.cuda PROPERTIES LABELS cuda)
  endif()
endif()
