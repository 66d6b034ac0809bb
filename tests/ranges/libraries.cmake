# The range forms on real libraries' objects. Sets range_tests to the sources, and adds to the target
# range_libraries.
find_package(Eigen3 QUIET NO_MODULE)
find_path(REPROSUM_KOKKOS_INCLUDE Kokkos_Core.hpp PATH_SUFFIXES trilinos kokkos)
find_library(REPROSUM_KOKKOS_LIBRARY NAMES trilinos_kokkoscore kokkoscore)
# NVIDIA's mdspan and Thrust need neither nvcc, a GPU nor C++23.
find_path(REPROSUM_MDSPAN_INCLUDE cuda/std/mdspan PATH_SUFFIXES cccl
  HINTS ${PROJECT_SOURCE_DIR}/.tools/cccl/include)

set(range_tests ranges/containers_test.cpp)
if(TARGET Eigen3::Eigen)
  list(APPEND range_tests ranges/eigen_test.cpp)
  target_link_libraries(range_libraries INTERFACE Eigen3::Eigen)
else()
  add_missing_test(eigen ranges "Eigen was not found")
endif()
if(REPROSUM_KOKKOS_INCLUDE AND REPROSUM_KOKKOS_LIBRARY)
  list(APPEND range_tests ranges/kokkos_test.cpp)
  target_include_directories(range_libraries SYSTEM INTERFACE ${REPROSUM_KOKKOS_INCLUDE})
  target_link_libraries(range_libraries INTERFACE ${REPROSUM_KOKKOS_LIBRARY})
else()
  add_missing_test(kokkos ranges "Kokkos was not found")
endif()
if(REPROSUM_MDSPAN_INCLUDE)
  list(APPEND range_tests ranges/cccl_test.cpp)
  target_include_directories(range_libraries SYSTEM INTERFACE ${REPROSUM_MDSPAN_INCLUDE})
else()
  add_missing_test(mdspan ranges "CCCL, which has an mdspan for C++17, was not found")
endif()
