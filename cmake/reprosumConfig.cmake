include(CMakeFindDependencyMacro)
# A project in Fortran alone cannot look for threads, and its targets do not need to.
if(CMAKE_C_COMPILER_LOADED OR CMAKE_CXX_COMPILER_LOADED)
  find_dependency(Threads)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/reprosumTargets.cmake")
