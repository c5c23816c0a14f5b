find_library(LT_CSV_LIBRARY csv REQUIRED)

# All but main(), so that the tests can link it.
add_library(finetune_support STATIC checkpoint.cpp classifier.cpp dataset.cpp sample.cpp training.cpp)
target_include_directories(finetune_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(finetune_support PUBLIC examples_common tokenizer_support PRIVATE ${LT_CSV_LIBRARY})

add_executable(finetune main.cpp)
target_link_libraries(finetune PRIVATE finetune_support)
if(TARGET lt_mpi)
  add_dependencies(finetune lt_mpi)
endif()
