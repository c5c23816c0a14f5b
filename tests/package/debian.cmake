# Makes the Debian package, unpacks it, and builds and runs consumer/ against that.

file(REMOVE_RECURSE ${WORK})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CPACK_COMMAND}
  --config ${LT_BUILD}/CPackConfig.cmake -C ${CONFIG} -B ${WORK})
file(GLOB package ${WORK}/*.deb)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND dpkg-deb --field ${package} Depends OUTPUT_VARIABLE depends)
if(NOT depends MATCHES "libtbb")
  message(FATAL_ERROR "the package must depend on oneTBB, but has only: ${depends}")
endif()
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND dpkg-deb --extract ${package} ${WORK}/root)

execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CTEST_COMMAND}
  --build-and-test ${CMAKE_CURRENT_LIST_DIR}/consumer ${WORK}/build
  --build-generator ${GENERATOR}
  --build-options
    -DCMAKE_PREFIX_PATH=${WORK}/root/usr
    -DCMAKE_CXX_COMPILER=${COMPILER}
    -DEXPECTED_TYPE=${EXPECTED_TYPE}
  --test-command consumer ${DRIVER})
