find_package(GTest REQUIRED CONFIG)
include(GoogleTest)
include(${PROJECT_SOURCE_DIR}/cmake/doc_snippets.cmake)

# Test code takes far longer to optimise than to run. The library keeps its own flags.
add_compile_options(-O0)

lt_add_precompiled(lt_test_headers ${lt_standard_headers} <fstream> <random> <thread> <gmock/gmock.h> <lt/lt.h>)
target_link_libraries(lt_test_headers PRIVATE GTest::gmock_main)

function(lt_add_test_program name)
  add_executable(${name} ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name} PRIVATE "LT_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
  target_link_libraries(${name} PRIVATE GTest::gmock_main)
  target_precompile_headers(${name} REUSE_FROM lt_test_headers)
endfunction()

# For a test program that loads the sample driver, and the OpenCL one if that is built.
function(lt_use_drivers name)
  target_compile_definitions(${name} PRIVATE "LT_SAMPLE_DRIVER=\"$<TARGET_FILE:sample_driver>\"")
  add_dependencies(${name} sample_driver)
  if(TARGET lt_driver_opencl)
    add_dependencies(${name} lt_driver_opencl)
  endif()
endfunction()

# Tests may run as root, and with more ranks than cores.
set(lt_mpirun ${MPIEXEC_EXECUTABLE} --allow-run-as-root --oversubscribe --bind-to none)
if(LT_SANITIZE)
  list(APPEND lt_mpirun -x ASAN_OPTIONS=detect_leaks=0)  # Open MPI leaks.
endif()

# The sample driver is what devices are tested on.
if(NOT TARGET sample_driver)
  add_subdirectory(${PROJECT_SOURCE_DIR}/examples/custom_driver custom_driver)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(cli|conformance|device|distributed|examples|fuzz|package|service)/")
lt_add_test_program(lt_tests ${sources})
find_package(Eigen3 3.4 REQUIRED)
target_link_libraries(lt_tests PRIVATE lt_objects Eigen3::Eigen)
add_test(NAME library COMMAND lt_tests --gtest_brief=1)
add_test(NAME library_without_jit COMMAND lt_tests --gtest_brief=1)
set_tests_properties(library_without_jit PROPERTIES ENVIRONMENT LT_JIT=0)

if(TARGET lt_cli)
  lt_add_test_program(lt_cli_tests cli/command_test.cpp cli/serve_test.cpp)
  target_link_libraries(lt_cli_tests PRIVATE lt::lt)
  target_compile_definitions(lt_cli_tests PRIVATE "LT_COMMAND=\"$<TARGET_FILE:lt_cli>\"")
  add_dependencies(lt_cli_tests lt_cli)
  add_test(NAME command COMMAND lt_cli_tests --gtest_brief=1)
endif()

if(TARGET quickstart)
  add_test(NAME quickstart COMMAND quickstart)
endif()

# A program for each example, since their headers share names. examples/NAME_*.cpp tests NAME.
# The tokenizer that they share has one too.
if(LT_BUILD_EXAMPLES)
  set(folder ${PROJECT_SOURCE_DIR}/examples)
  file(GLOB examples CONFIGURE_DEPENDS RELATIVE ${folder} ${folder}/*/main.cpp)
  list(TRANSFORM examples REPLACE "/.*" "")
  foreach(example IN LISTS examples ITEMS tokenizer)
    file(GLOB sources CONFIGURE_DEPENDS examples/${example}_*.cpp)
    if(NOT sources)
      continue()
    endif()
    lt_add_test_program(lt_${example}_tests ${sources})
    target_link_libraries(lt_${example}_tests PRIVATE ${example}_support)
    # Listed one by one, so that ctest's summary names those skipped for want of the model.
    gtest_discover_tests(lt_${example}_tests TEST_PREFIX examples. DISCOVERY_MODE PRE_TEST)
  endforeach()
  lt_use_drivers(lt_embed_tests)
endif()

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
lt_add_doc_snippets(lt_doc_snippets ${pages})
target_link_libraries(lt_doc_snippets PRIVATE Eigen3::Eigen)

add_subdirectory(conformance)
add_subdirectory(device)
add_subdirectory(distributed)
add_subdirectory(fuzz)
add_subdirectory(package)
add_subdirectory(service)

add_test(NAME include_check COMMAND ${PROJECT_SOURCE_DIR}/scripts/tests/check-includes.sh)
add_test(NAME fetch_model COMMAND ${PROJECT_SOURCE_DIR}/scripts/tests/fetch-model.sh)
