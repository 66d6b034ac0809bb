# Ways to compile the project's own programs in less time.
option(REPROSUM_TEST_UNITY "Compile each test program as one file. OFF is quicker on many cores" ON)

# join_sources(variable name sources...) sets the variable to one file that includes the sources,
# so that the templates which they share compile once. CMake's own UNITY_BUILD does not reach nvcc
# before 3.31, nor the compilers of other_compilers.cmake.
function(join_sources variable name)
  set(${variable} ${ARGN} PARENT_SCOPE)
  if(REPROSUM_TEST_UNITY)
    get_filename_component(suffix ${ARGV2} LAST_EXT)
    set(joined ${CMAKE_CURRENT_BINARY_DIR}/${name}_unity${suffix})
    list(TRANSFORM ARGN REPLACE ".+" "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"\n" OUTPUT_VARIABLE lines)
    list(JOIN lines "" text)
    file(CONFIGURE OUTPUT ${joined} CONTENT "${text}" @ONLY)
    set(${variable} ${joined} PARENT_SCOPE)
  endif()
endfunction()

# For a program that checks the interface and not the optimised loops. GCC's -Og compiles faster
# than its -O0, as it leaves less code to emit. Clang's is its -O1.
# The library forces inlining to keep its loops in registers, which here only takes time to compile.
set(hardly_optimised $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Og> $<$<COMPILE_LANG_AND_ID:CXX,Clang,AppleClang>:-O0>
  $<$<COMPILE_LANGUAGE:CXX>:-Dalways_inline=>)

# The same for the host's half of a SYCL or HIP source. Their own headers ask for that attribute by
# name, so it becomes a harmless one.
set(hardly_optimised_host -Xarch_host -O0 -Xarch_host -Dalways_inline=unused)
