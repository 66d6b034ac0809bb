# Builds programs with the SYCL or the HIP compiler, in a build whose own compiler is another.
set(REPROSUM_SYCL_FLAGS "" CACHE STRING "More flags for icpx, such as -fsycl-targets")
set(REPROSUM_HIP_TARGETS gfx90a gfx1030 CACHE STRING "AMD architectures")

set(other_warnings -Wall -Wextra $<$<BOOL:${REPROSUM_WERROR}>:-Werror>)
get_filename_component(sycl_bin "${REPROSUM_SYCL_COMPILER}" DIRECTORY)
# With a module for each kernel, the runtime compiles only the kernels that are used.
set(SYCL_flags -fsycl -fsycl-device-code-split=per_kernel ${REPROSUM_SYCL_FLAGS})
set(SYCL_link_flags -Wl,-rpath,${sycl_bin}/../lib -fsycl-max-parallel-link-jobs=2)
list(TRANSFORM REPROSUM_HIP_TARGETS PREPEND --offload-arch= OUTPUT_VARIABLE HIP_flags)

# other_object(SYCL|HIP list_variable name source flags...) appends an object file to the list.
function(other_object kind objects name source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  get_filename_component(source ${source} ABSOLUTE)
  add_custom_command(OUTPUT ${object} DEPENDS ${source} DEPFILE ${object}.d
    COMMAND ${REPROSUM_${kind}_COMPILER} ${${kind}_flags} -std=c++17 -O2 -fPIC ${other_warnings}
            ${ARGN} -I${PROJECT_SOURCE_DIR}/include -MD -MF ${object}.d -c ${source} -o ${object}
    COMMENT "Building ${kind} object ${name}.o" COMMAND_EXPAND_LISTS VERBATIM)
  set(${objects} ${${objects}} ${object} PARENT_SCOPE)
endfunction()

# other_program(SYCL|HIP name OBJECTS ... LIBRARIES targets... FLAGS ...) makes the target `name`,
# which is not built by default, and the file `name` in the folder `programs`.
function(other_program kind name)
  cmake_parse_arguments(ARG "" "" "OBJECTS;LIBRARIES;FLAGS" ${ARGN})
  set(program ${PROJECT_BINARY_DIR}/programs/${name})
  # Within one -Wl option, since hipcc takes apart any argument that names an archive.
  set(libraries -Wl,--start-group)
  foreach(library ${ARG_LIBRARIES})
    string(APPEND libraries ,$<TARGET_FILE:${library}>)
  endforeach()
  string(APPEND libraries ,--end-group)
  add_custom_command(OUTPUT ${program} DEPENDS ${ARG_OBJECTS} ${ARG_LIBRARIES}
    COMMAND ${REPROSUM_${kind}_COMPILER} ${${kind}_flags} ${${kind}_link_flags} ${ARG_OBJECTS}
            ${ARG_FLAGS} ${libraries} -pthread -o ${program}
    COMMENT "Linking ${kind} program ${name}" COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name} DEPENDS ${program})
endfunction()

# Adds a SYCL source to a program of the main compiler, as a shared library that runs its own code.
function(add_sycl_source target source)
  other_object(SYCL part ${target}_sycl ${source} ${ARGN})
  other_program(SYCL lib${target}_sycl.so OBJECTS ${part} FLAGS -shared -Wl,-Bsymbolic)
  add_dependencies(${target} lib${target}_sycl.so)
  target_link_libraries(${target} PRIVATE ${PROJECT_BINARY_DIR}/programs/lib${target}_sycl.so)
  # With an older libstdc++ than its own, the SYCL runtime finds no device.
  set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH ${sycl_bin}/../lib)
endfunction()

file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/programs)
