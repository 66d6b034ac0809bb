# Builds and runs the consumer project in WORK, taking ReproSum in the way that HOW names.
function(run)
  execute_process(COMMAND ${ARGN} RESULT_VARIABLE status)
  if(NOT status EQUAL 0)
    message(FATAL_ERROR "Failed: ${ARGN}")
  endif()
endfunction()

file(REMOVE_RECURSE ${WORK})
file(MAKE_DIRECTORY ${WORK})
if(HOW STREQUAL "find_package")
  run(${CMAKE_COMMAND} --install ${BUILD} --prefix ${WORK}/prefix)
elseif(HOW STREQUAL "FetchContent")
  run(${CMAKE_COMMAND} -E chdir ${SOURCE}
      ${CMAKE_COMMAND} -E tar czf ${WORK}/reprosum.tar.gz CMakeLists.txt LICENSE cmake include)
endif()
run(${CMAKE_COMMAND} -S ${SOURCE}/tests/package/consumer -B ${WORK}/build -Wno-dev
    --no-warn-unused-cli -DHOW=${HOW} -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_PREFIX_PATH=${WORK}/prefix -DREPROSUM_SOURCE=${SOURCE}
    -DREPROSUM_ARCHIVE=${WORK}/reprosum.tar.gz)
run(${CMAKE_COMMAND} --build ${WORK}/build)
run(${WORK}/build/consumer)
