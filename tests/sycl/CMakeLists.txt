add_custom_target(tests_sycl)
add_dependencies(tests_sycl examples_sycl)
set(strict -fp-model=precise)

other_object(SYCL subjects subjects subjects.cpp ${strict} ${hardly_optimised_host} ${few_kernels})
add_other_test_program(SYCL sycl_conformance 1 OBJECTS ${subjects} ${conformance_objects})
# Compiling kernels at run time is the cost, so the halves are split by the kernels that they use.
add_shards(sycl_calls ${PROJECT_BINARY_DIR}/programs/sycl_conformance 1 sycl)
set_property(TEST sycl_calls.1 APPEND PROPERTY ENVIRONMENT GTEST_FILTER=Calls.*:Slices.* ${quick_intel_compiler})
set_property(TEST sycl_conformance.1 APPEND PROPERTY ENVIRONMENT GTEST_FILTER=-Calls.*:Slices.* ${quick_intel_compiler})

join_sources(sources sycl_tests adn_test.cpp groups_test.cpp queues_test.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  other_object(SYCL tests ${name} ${source} ${strict} ${hardly_optimised_host})
endforeach()
add_other_test_program(SYCL sycl_tests 1 OBJECTS ${tests})

if(REPROSUM_HAS_OPENCL)
  other_object(SYCL opencl opencl_test opencl_test.cpp ${strict} ${hardly_optimised_host})
  add_other_test_program(SYCL sycl_opencl 1 OBJECTS ${opencl} FLAGS -lOpenCL)
else()
  add_missing_test(sycl_opencl sycl "the OpenCL headers were not found")
endif()

# A strict file and unsafe ones, linked together.
macro(flags_build name folds)
  other_object(SYCL flags flags_${name} flags_test.cpp -DTEST_NAME=RightOrRefusedWith${name}
    -DOWN_FOLDS=${folds} ${ARGN})
endmacro()
flags_build(FlushedDenormals 4 ${strict} -fdenormal-fp-math=positive-zero -Wno-overriding-option)
flags_build(NoSignedZeros 5 ${strict} -fno-signed-zeros -Wno-overriding-option)
flags_build(StrictOptions 3 ${strict})
add_other_test_program(SYCL sycl_flags 1 OBJECTS ${flags})
set_property(TEST sycl_tests.1 sycl_flags.1 APPEND PROPERTY ENVIRONMENT ${quick_intel_compiler})
add_test(NAME sycl_flags.refusal COMMAND ${PROJECT_BINARY_DIR}/programs/sycl_flags
  --gtest_also_run_disabled_tests --gtest_filter=*IsRefused)
set_tests_properties(sycl_flags.refusal PROPERTIES LABELS sycl SKIP_RETURN_CODE 77
  ENVIRONMENT "SYCL_PROGRAM_COMPILE_OPTIONS=-cl-denorms-are-zero;${quick_intel_compiler}")

other_object(SYCL plain plain_icpx plain_icpx.cpp ${few_kernels})
add_other_test_program(SYCL sycl_plain_icpx 1 OBJECTS ${plain})
