# All but main(), so that the tests can link it.
add_library(embed_support STATIC
  bert.cpp config.cpp encoder.cpp options.cpp report.cpp tokenizer.cpp words.cpp)
target_include_directories(embed_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(embed_support PUBLIC examples_common PRIVATE PkgConfig::utf8proc)

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE embed_support)
