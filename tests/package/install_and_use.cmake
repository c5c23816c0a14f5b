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

# The same program, with pkg-config's flags alone.
file(GLOB_RECURSE description ${WORK}/moved/lt.pc)
cmake_path(GET description PARENT_PATH folder)
cmake_path(GET folder PARENT_PATH libraries)
set(ENV{PKG_CONFIG_PATH} ${folder})
set(ENV{LD_LIBRARY_PATH} ${libraries})
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND pkg-config --cflags --libs lt OUTPUT_VARIABLE flags)
separate_arguments(flags UNIX_COMMAND "${FLAGS} ${flags}")
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${COMPILER} -std=c++20
  ${CMAKE_CURRENT_LIST_DIR}/consumer/main.cpp ${flags} -o ${WORK}/by_hand)
list(GET arguments 0 driver)
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${WORK}/by_hand ${driver})

if(NOT EXPECTED_TYPE STREQUAL SHARED_LIBRARY)
  return()
endif()
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND nm --dynamic --defined-only --demangle
  ${libraries}/liblt.so OUTPUT_VARIABLE symbols)
string(REGEX REPLACE "[0-9a-f]+ . ((typeinfo( name)?|vtable) for )?lt::[^\n]*\n" "" foreign "${symbols}")
string(REGEX MATCH " . lt::(ir|ops|passes|runtime|device|kernels|io)::[^\n]*" internal "${symbols}")
if(NOT symbols MATCHES "lt::matmul" OR foreign OR internal)
  message(FATAL_ERROR "the library must export its API and nothing else, but has:\n${foreign}${internal}")
endif()
