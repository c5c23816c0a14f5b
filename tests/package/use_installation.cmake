# Builds and runs consumer/ against the lt under `prefix`, through CMake and through pkg-config. If
# the OpenCL plug-in is built, both programs must find it under that prefix.
function(use_installation prefix sample_driver)
  set(arguments ${sample_driver})
  if(HAS_OPENCL)
    list(APPEND arguments ${prefix})
  endif()
  unset(ENV{LT_DRIVER_PATH})

  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CTEST_COMMAND}
    --build-and-test ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/consumer ${WORK}/build
    --build-generator ${GENERATOR}
    --build-options
      -DCMAKE_PREFIX_PATH=${prefix}
      -DCMAKE_CXX_COMPILER=${COMPILER}
      -DCMAKE_CXX_FLAGS=${FLAGS}
      -DEXPECTED_TYPE=${EXPECTED_TYPE}
    --test-command consumer ${arguments})

  file(GLOB_RECURSE description ${prefix}/lt.pc)
  cmake_path(GET description PARENT_PATH folder)
  set(ENV{PKG_CONFIG_PATH} ${folder})
  if(EXPECTED_TYPE STREQUAL SHARED_LIBRARY)
    cmake_path(GET folder PARENT_PATH libraries)
    set(ENV{LD_LIBRARY_PATH} ${libraries})
  endif()
  # Through a shell, as users do it, since it treats quotes in the flags in a way of its own.
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND sh -c "\"$@\" ${FLAGS} $(pkg-config --cflags --libs lt)"
    sh ${COMPILER} -std=c++20 ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/consumer/main.cpp -o ${WORK}/by_hand)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${WORK}/by_hand ${arguments})
  if(HAS_MPI)
    # One rank is each of the two programs.
    execute_process(COMMAND_ERROR_IS_FATAL ANY
      COMMAND ${MPIRUN} -n 1 ${WORK}/build/consumer --ranks : -n 1 ${WORK}/by_hand --ranks)
  endif()
endfunction()
