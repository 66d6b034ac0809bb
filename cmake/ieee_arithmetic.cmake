# Keeps a parent project's fast math, or that of CXXFLAGS, out of this project's compiled targets.
# It changes this directory and those below it, and nothing of the parent's.

set(unsafe_options -ffast-math -funsafe-math-optimizations -ffinite-math-only -fassociative-math
  -freciprocal-math -fno-signed-zeros -fno-honor-nans -fno-honor-infinities -fapprox-func
  -ffp-model=fast -ffp-model=aggressive -fsingle-precision-constant)
remove_definitions(-Ofast ${unsafe_options})

# A -fno-fast-math at the end would not do. With -Ofast the linker still adds start-up code that
# makes the whole process flush subnormals.
function(reprosum_drop_fast_math variable)
  string(REPLACE -Ofast -O3 flags "${${variable}}")
  # nvcc has an option of this name, which is about the time to compile.
  string(REPLACE -O3-compile -Ofast-compile flags "${flags}")
  list(JOIN unsafe_options | any_unsafe)
  string(REGEX REPLACE ${any_unsafe} -fno-fast-math flags "${flags}")
  set(${variable} "${flags}" PARENT_SCOPE)
endfunction()

foreach(build_type "" ${CMAKE_BUILD_TYPE} ${CMAKE_CONFIGURATION_TYPES})
  string(JOIN _ suffix FLAGS ${build_type})
  string(TOUPPER ${suffix} suffix)
  foreach(user CXX CUDA Fortran SHARED_LINKER MODULE_LINKER)
    reprosum_drop_fast_math(CMAKE_${user}_${suffix})
  endforeach()
endforeach()

foreach(property COMPILE_OPTIONS LINK_OPTIONS)
  get_directory_property(inherited ${property})
  reprosum_drop_fast_math(inherited)
  # A parent that has no CUDA of its own means its options for the host's compilers.
  if(inherited AND property STREQUAL COMPILE_OPTIONS AND NOT parent_has_cuda)
    set(inherited "$<$<NOT:$<COMPILE_LANGUAGE:CUDA>>:${inherited}>")
  endif()
  set_property(DIRECTORY PROPERTY ${property} "${inherited}")
endforeach()
