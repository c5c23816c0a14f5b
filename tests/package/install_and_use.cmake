# One package test; CMakeLists.txt passes the variables.

include(${CMAKE_CURRENT_LIST_DIR}/use_installation.cmake)

file(REMOVE_RECURSE ${WORK})
foreach(component ${COMPONENT} opencl mpi)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_COMMAND}
    --install ${LT_BUILD} --config ${CONFIG} --component ${component} --prefix ${WORK}/installed)
endforeach()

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
file(GLOB_RECURSE driver ${WORK}/driver/lt-driver-sample.so)
use_installation(${WORK}/moved ${driver})

if(NOT EXPECTED_TYPE STREQUAL SHARED_LIBRARY)
  return()
endif()
file(GLOB_RECURSE library ${WORK}/moved/liblt.so)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND nm --dynamic --defined-only --demangle
  ${library} OUTPUT_VARIABLE symbols)
string(REGEX REPLACE "[0-9a-f]+ . ((typeinfo( name)?|vtable) for )?lt::[^\n]*\n" "" foreign "${symbols}")
string(REGEX MATCH " . lt::(ir|ops|passes|runtime|device|kernels|io)::[^\n]*" internal "${symbols}")
if(NOT symbols MATCHES "lt::matmul" OR foreign OR internal)
  message(FATAL_ERROR "the library must export its API and nothing else, but has:\n${foreign}${internal}")
endif()
