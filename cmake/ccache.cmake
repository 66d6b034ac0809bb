# Compiles this project's targets through ccache, if it is installed and no other launcher is named.
# CCACHE_DISABLE=1 in the environment turns it off.
find_program(REPROSUM_CCACHE ccache)
if(REPROSUM_CCACHE AND CMAKE_HOST_UNIX)
  # ccache compares the paths under this folder as relative ones, so copies of the project share
  # their objects. pip builds in a new temporary folder each time, and then that is what varies.
  set(base ${PROJECT_SOURCE_DIR})
  string(FIND ${PROJECT_BINARY_DIR} ${base}/ position)
  if(NOT position EQUAL 0)
    set(base ${PROJECT_BINARY_DIR})
  endif()
  foreach(language CXX CUDA)
    if(NOT DEFINED CMAKE_${language}_COMPILER_LAUNCHER)
      set(CMAKE_${language}_COMPILER_LAUNCHER sh ${CMAKE_CURRENT_LIST_DIR}/ccache.sh ${base} ${REPROSUM_CCACHE})
    endif()
  endforeach()
endif()
