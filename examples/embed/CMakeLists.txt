# All but main(), so that the tests can link it.
add_library(embed_support STATIC
  bert.cpp config.cpp encoder.cpp modules.cpp options.cpp pooling.cpp report.cpp tokenizer.cpp)
target_include_directories(embed_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(embed_support PUBLIC examples_common tokenizer_support)

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE embed_support)
