# One package test; CMakeLists.txt passes the variables.

file(REMOVE_RECURSE ${WORK})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND}
  --install ${LT_BUILD} --config ${CONFIG} --component ${COMPONENT} --prefix ${WORK}/installed)

# A package must still work after it has been moved.
file(RENAME ${WORK}/installed ${WORK}/moved)

# From a copy, which can reach nothing else of the source tree.
file(COPY ${DRIVER_SOURCE}/ DESTINATION ${WORK}/driver_source)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${WORK}/driver_source ${WORK}/driver
  --build-generator ${GENERATOR}
  --build-options
    -DCMAKE_PREFIX_PATH=${WORK}/moved
    -DCMAKE_C_COMPILER=${C_COMPILER}
    -DCMAKE_C_FLAGS=${C_FLAGS})
file(GLOB_RECURSE arguments ${WORK}/driver/lt-driver-sample.so)

if(HAS_OPENCL)
  list(APPEND arguments ${WORK}/moved)
endif()
unset(ENV{LT_DRIVER_PATH})

execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${CMAKE_CURRENT_LIST_DIR}/consumer ${WORK}/build
  --build-generator ${GENERATOR}
  --build-options
    -DCMAKE_PREFIX_PATH=${WORK}/moved
    -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_CXX_FLAGS=${FLAGS}
    -DEXPECTED_TYPE=${EXPECTED_TYPE}
  --test-command consumer ${arguments})
