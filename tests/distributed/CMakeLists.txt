# Every rank runs each of these tests, which hold for any number of ranks.
lt_add_test_program(lt_distributed_tests
  collectives_test.cpp failures_test.cpp gradients_test.cpp ../support/tensors.cpp)
target_link_libraries(lt_distributed_tests PRIVATE lt_objects)
lt_use_drivers(lt_distributed_tests)
add_test(NAME ranks_1 COMMAND lt_distributed_tests --gtest_brief=1)
if(NOT TARGET lt_mpi)
  return()
endif()
find_package(MPI REQUIRED COMPONENTS C)

add_executable(lt_endings endings.cpp)
target_compile_definitions(lt_endings PRIVATE OMPI_SKIP_MPICXX)
target_link_libraries(lt_endings PRIVATE lt::lt MPI::MPI_C)
foreach(program IN ITEMS lt_distributed_tests lt_endings)
  add_dependencies(${program} lt_mpi)
endforeach()

function(lt_add_mpi_test name ranks)
  add_test(NAME ranks_${name} COMMAND ${lt_mpirun} -n ${ranks} ${ARGN})
  set_tests_properties(ranks_${name} PROPERTIES TIMEOUT 300)
endfunction()

foreach(ranks IN ITEMS 2 3)
  lt_add_mpi_test(${ranks} ${ranks} $<TARGET_FILE:lt_distributed_tests> --gtest_brief=1)
endforeach()
foreach(ending IN ITEMS returns host_finalises is_stuck has_no_plugin)
  lt_add_mpi_test(${ending} 2 $<TARGET_FILE:lt_endings> ${ending})
  set_tests_properties(ranks_${ending} PROPERTIES PASS_REGULAR_EXPRESSION "as expected")
endforeach()

if(TARGET finetune)
  add_test(NAME ranks_finetune COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/finetune.sh $<TARGET_FILE:finetune>
    ${PROJECT_SOURCE_DIR}/models ${lt_mpirun})
  set_tests_properties(ranks_finetune PROPERTIES TIMEOUT 300 SKIP_RETURN_CODE 77)
endif()
