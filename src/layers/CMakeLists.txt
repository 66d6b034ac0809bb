# The kernels under reprosum.torch. They lie above the library, and only the Python package has them.
add_library(reprosum_layers STATIC cpu_elementwise.cpp cpu_rows.cpp layers.cpp)
set_target_properties(reprosum_layers PROPERTIES UNITY_BUILD ON CXX_VISIBILITY_PRESET hidden)
target_link_libraries(reprosum_layers PRIVATE reprosum_runtime reprosum_strict)
if(REPROSUM_HAS_CUDA)
  target_sources(reprosum_layers PRIVATE cuda_elementwise.cu cuda_rows.cu)
  set_source_files_properties(cuda_elementwise.cu cuda_rows.cu PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_compile_definitions(reprosum_layers PRIVATE REPROSUM_WITH_CUDA)
endif()

# The bits depend on -ffp-contract=off and on nvcc's four options, which come after the user's flags.
# The others let the loops vectorise: nothing here reads errno or the status flags.
target_compile_options(reprosum_layers PRIVATE
  "$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-ftree-vectorize>"
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:-fvect-cost-model=dynamic;--param=vect-epilogues-nomask=0>"
  "$<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:-Wno-pass-failed>"
  "$<$<COMPILE_LANGUAGE:CUDA>:--fmad=false;--ftz=false;--prec-div=true;--prec-sqrt=true>")
