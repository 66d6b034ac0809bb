add_custom_target(examples)

function(add_example name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE reprosum_strict)
  add_dependencies(examples ${name})
endfunction()

add_example(demo demo.cpp)
add_example(tour tour.cpp)
add_test(NAME example.tour COMMAND tour)

if(REPROSUM_HAS_CUDA)
  target_sources(demo PRIVATE demo_cuda.cu)
  target_compile_definitions(demo PRIVATE DEMO_CUDA)
  add_example(tour_cuda tour_cuda.cu)
  add_test(NAME example.tour_cuda COMMAND tour_cuda)
  set_tests_properties(example.tour_cuda PROPERTIES SKIP_RETURN_CODE 77)
endif()
