# One package test; CMakeLists.txt passes the variables.

file(REMOVE_RECURSE ${WORK})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND}
  --install ${LT_BUILD} --config ${CONFIG} --component ${COMPONENT} --prefix ${WORK}/installed)

# A package must still work after it has been moved.
file(RENAME ${WORK}/installed ${WORK}/moved)

execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${CMAKE_CURRENT_LIST_DIR}/consumer ${WORK}/build
  --build-generator ${GENERATOR}
  --build-options
    -DCMAKE_PREFIX_PATH=${WORK}/moved
    -DCMAKE_CXX_COMPILER=${COMPILER}
    -DCMAKE_CXX_FLAGS=${FLAGS}
    -DEXPECTED_TYPE=${EXPECTED_TYPE}
  --test-command consumer)
