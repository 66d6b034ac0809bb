add_custom_target(tests_c)
add_test_program(c_tests SHARDS 1 LABEL c LIBRARIES reprosum_c
  SOURCES interface_test.cpp ../conformance/expected.cpp)

function(add_checked_program name source library)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE ${library})
  add_dependencies(tests_c ${name})
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES LABELS c)
endfunction()

if(REPROSUM_FORTRAN)
  add_checked_program(tour_fortran ${PROJECT_SOURCE_DIR}/examples/tour.f90 reprosum_fortran)
  add_checked_program(module_test module_test.f90 reprosum_fortran)
endif()

add_test(NAME c_installed COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/installed.sh ${PROJECT_BINARY_DIR}
  $<$<BOOL:${REPROSUM_FORTRAN}>:fortran>)
set_tests_properties(c_installed PROPERTIES LABELS c)
