# Without this check, an older Flang aborts in the middle of the build.
include(CheckFortranSourceCompiles)
check_fortran_source_compiles("subroutine s(x)\nreal :: x(..)\nprint *, rank(x)\nend\nend"
  REPROSUM_FORTRAN_HAS_ASSUMED_RANK SRC_EXT F90)
if(NOT REPROSUM_FORTRAN_HAS_ASSUMED_RANK)
  message(FATAL_ERROR "The Fortran module needs the assumed-rank arrays of Fortran 2018, which "
    "${CMAKE_Fortran_COMPILER} lacks. Use a newer compiler, such as gfortran 12 or Flang 22, "
    "in a new build folder.")
endif()

add_library(reprosum_fortran STATIC reprosum.F90 descriptors.cpp)
add_library(reprosum::fortran ALIAS reprosum_fortran)
target_link_libraries(reprosum_fortran PUBLIC reprosum_c)
set(modules ${CMAKE_CURRENT_BINARY_DIR}/modules)
set(installed_modules ${CMAKE_INSTALL_LIBDIR}/fortran/reprosum)
set_target_properties(reprosum_fortran PROPERTIES EXPORT_NAME fortran POSITION_INDEPENDENT_CODE ON
  Fortran_MODULE_DIRECTORY ${modules})
target_include_directories(reprosum_fortran INTERFACE
  $<BUILD_INTERFACE:${modules}> $<INSTALL_INTERFACE:${installed_modules}>)

# Each Fortran compiler has descriptors of its own, and the C++ compiler may bring another's.
# Flang does not tell CMake of its folder, which is beside that of its program.
get_filename_component(compiler ${CMAKE_Fortran_COMPILER} REALPATH)
get_filename_component(compiler_folder ${compiler} DIRECTORY)
find_file(REPROSUM_FORTRAN_BINDING ISO_Fortran_binding.h REQUIRED
  HINTS ${CMAKE_Fortran_IMPLICIT_INCLUDE_DIRECTORIES} ${compiler_folder}/../include/flang)
configure_file(${REPROSUM_FORTRAN_BINDING} binding/ISO_Fortran_binding.h COPYONLY)
target_include_directories(reprosum_fortran PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/binding)
# With no need of the C++ runtime, any Fortran compiler can link it.
set_source_files_properties(descriptors.cpp mpi_descriptors.cpp PROPERTIES
  COMPILE_OPTIONS -fno-exceptions)

if(REPROSUM_MPI_IS_ASKED_FOR)
  target_sources(reprosum_fortran PRIVATE mpi_descriptors.cpp)
  target_include_directories(reprosum_fortran PRIVATE ${MPI_CXX_INCLUDE_DIRS})
  target_compile_definitions(reprosum_fortran PRIVATE ${MPI_CXX_COMPILE_DEFINITIONS})
  # By path, so that the installed package has no other one to find.
  target_link_libraries(reprosum_fortran PRIVATE ${MPI_CXX_LIBRARIES})
  target_compile_definitions(reprosum_fortran PRIVATE REPROSUM_MPI)
endif()

install(TARGETS reprosum_fortran EXPORT reprosumTargets)
install(FILES ${modules}/reprosum.mod DESTINATION ${installed_modules})
