# The compiled library, which the C interface and the Python package each link in.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)

# Parsing the headers is most of the time that a short file takes, so those compile as one.
add_library(reprosum_runtime STATIC runtime/accumulator.cpp runtime/aggregation.cpp
  runtime/covariance.cpp runtime/cpu_engines.cpp runtime/cpu_slices.cpp runtime/gemm.cpp
  runtime/methods.cpp runtime/operations.cpp runtime/problems.cpp runtime/shares.cpp
  runtime/states.cpp)
set_target_properties(reprosum_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(runtime/cpu_engines.cpp runtime/cpu_slices.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(reprosum_runtime PRIVATE reprosum_strict)
target_include_directories(reprosum_runtime PUBLIC .)
set_target_properties(reprosum_runtime PROPERTIES CXX_VISIBILITY_PRESET hidden)

if(REPROSUM_HAS_CUDA)
  set(kernels runtime/cuda_exact.cu runtime/cuda_slices.cu runtime/cuda_three_folds.cu runtime/cuda_gemm.cu
    runtime/cuda_any_folds.cu runtime/cuda_captures.cu runtime/cuda_devices.cu)
  target_sources(reprosum_runtime PRIVATE ${kernels})
  set_source_files_properties(${kernels} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(reprosum_runtime PRIVATE REPROSUM_WITH_CUDA)
else()
  target_sources(reprosum_runtime PRIVATE runtime/no_cuda.cpp)
endif()

if(SKBUILD)
  add_subdirectory(layers)
endif()

if(REPROSUM_C)
  add_library(reprosum_c SHARED c_accumulator.cpp c_aggregate.cpp c_interface.cpp c_reduce.cpp
    c_scatter_sums.cpp)
  # As one file, like the runtime's short ones.
  set_target_properties(reprosum_c PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  add_library(reprosum::c ALIAS reprosum_c)
  target_link_libraries(reprosum_c PRIVATE reprosum_runtime reprosum_strict)
  if(REPROSUM_MPI_IS_ASKED_FOR)
    target_sources(reprosum_c PRIVATE c_mpi.cpp c_shared_sums.cpp)
    target_link_libraries(reprosum_c PRIVATE MPI::MPI_CXX)
    # They are installed together.
    add_dependencies(reprosum_c reprosum_pmpi)
  endif()
  target_include_directories(reprosum_c INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Every release keeps the interface of the ones before it, so the library's own number stays.
  set_target_properties(reprosum_c PROPERTIES OUTPUT_NAME reprosum EXPORT_NAME c SOVERSION 1)
  target_link_options(reprosum_c PRIVATE $<IF:$<PLATFORM_ID:Darwin>,LINKER:-exported_symbol$<COMMA>_reprosum_*,LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map>)
  install(TARGETS reprosum_c EXPORT reprosumTargets)

  file(RELATIVE_PATH prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  configure_file(reprosum.pc.in reprosum.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/reprosum.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()
