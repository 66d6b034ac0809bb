# Small programs that test the preload library. They need no GoogleTest, so the target tests_preload
# is quick to build for another MPI, and the label `preload` runs them.
add_custom_target(tests_preload)
add_dependencies(tests_preload reprosum_pmpi)
add_dependencies(tests_ranks tests_preload)
set(labels "ranks;preload")

# add_preload_part(executable|library name sources...)
function(add_preload_part kind name)
  if(kind STREQUAL "library")
    add_library(${name} MODULE ${ARGN})
  else()
    add_executable(${name} ${ARGN})
  endif()
  target_link_libraries(${name} PRIVATE reprosum_strict MPI::MPI_CXX ${CMAKE_DL_LIBS})
  add_dependencies(tests_preload ${name})
endfunction()

find_package(Python3 REQUIRED)
function(add_preload_script name script)
  add_test(NAME ${name} COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/${script}
    $<TARGET_FILE:reprosum_pmpi> ${ARGN})
  set_tests_properties(${name} PROPERTIES LABELS "${labels}" ENVIRONMENT MPIEXEC=${MPIEXEC_EXECUTABLE})
endfunction()

add_preload_part(executable late_sums late_sums.cpp)
add_ranks_test(late_sums.at_exit "${labels}" 3 ${preload} $<TARGET_FILE:late_sums> at_exit)
add_ranks_test(late_sums.in_finalize "${labels}" 3 ${preload} $<TARGET_FILE:late_sums>)

add_preload_part(executable threaded_sums threaded_sums.cpp)
add_ranks_test(threaded_sums "${labels}" 3 ${preload} $<TARGET_FILE:threaded_sums>)

add_preload_part(executable fake_device_sums device_sums.cpp fake_device.cpp)
set_target_properties(fake_device_sums PROPERTIES ENABLE_EXPORTS ON)
add_ranks_test(device_sums.fake "${labels}" 3 ${preload} $<TARGET_FILE:fake_device_sums>)
if(REPROSUM_HAS_CUDA)
  add_executable(cuda_device_sums device_sums.cpp cuda_device.cu)
  target_link_libraries(cuda_device_sums PRIVATE reprosum_strict MPI::MPI_CXX)
  add_dependencies(cuda_device_sums reprosum_pmpi)
  add_dependencies(tests_cuda cuda_device_sums)
  add_ranks_test(device_sums.cuda cuda 3 ${preload} $<TARGET_FILE:cuda_device_sums>)
endif()

set(libmpi ${MPI_CXX_LIBRARIES})
list(FILTER libmpi EXCLUDE REGEX cxx)
list(GET libmpi 0 libmpi)
add_preload_script(preload_description preload_description_test.py
  ${PROJECT_BINARY_DIR}/src/pmpi/api.json ${libmpi})

add_preload_part(executable mixed_reductions mixed_reductions.cpp)
add_preload_part(library other_tool other_tool.cpp)
add_preload_part(library no_callbacks no_callbacks.cpp)
add_preload_script(preload_report preload_report_test.py $<TARGET_FILE:mixed_reductions>
  $<TARGET_FILE:other_tool> $<TARGET_FILE:no_callbacks> ${libmpi})

# MPI's own wrapper builds these, so the project need not be configured for Fortran.
get_filename_component(mpi_programs "${MPI_CXX_COMPILER}" DIRECTORY)
find_program(REPROSUM_MPIFORT NAMES mpifort${MPI_EXECUTABLE_SUFFIX} mpif90${MPI_EXECUTABLE_SUFFIX}
  PATHS ${mpi_programs} NO_DEFAULT_PATH)
execute_process(COMMAND ${REPROSUM_MPIFORT} --version RESULT_VARIABLE has_no_fortran
  OUTPUT_VARIABLE fortran_version ERROR_QUIET)
if(has_no_fortran)
  add_missing_test(mpi_fortran ranks "this MPI has no Fortran compiler")
  set_tests_properties(mpi_fortran PROPERTIES LABELS "${labels}")
  return()
endif()
if(fortran_version MATCHES "GNU Fortran")
  # Without an interface, one routine gets buffers of several types.
  set(fortran_flags -fallow-argument-mismatch -w)
endif()

# add_fortran_sums(name flags...)
function(add_fortran_sums name)
  set(source ${CMAKE_CURRENT_SOURCE_DIR}/fortran_sums.F90)
  add_custom_command(OUTPUT ${name} DEPENDS ${source}
    COMMAND ${REPROSUM_MPIFORT} ${fortran_flags} ${ARGN} ${source} -o ${name} VERBATIM)
  add_custom_target(build_${name} DEPENDS ${name})
  add_dependencies(tests_preload build_${name})
endfunction()

foreach(binding MPIF_H MPI MPI_F08)
  string(TOLOWER ${binding} name)
  add_fortran_sums(sums_with_${name} -DWITH_${binding})
  add_preload_script(preloaded_fortran.${name} preload_fortran_test.py
    ${CMAKE_CURRENT_BINARY_DIR}/sums_with_${name})
endforeach()

# Linked with the options of reprosum::pmpi, by a linker that drops what a program does not name.
get_target_property(link_option reprosum_pmpi INTERFACE_LINK_OPTIONS)
string(REPLACE LINKER: -Wl, link_option "${link_option}")
add_fortran_sums(sums_linked -DWITH_MPI -Wl,--as-needed -Wl,-rpath,$<TARGET_FILE_DIR:reprosum_pmpi>
  ${link_option})
add_ranks_test(linked_fortran "${labels}" 3 ${CMAKE_CURRENT_BINARY_DIR}/sums_linked)
