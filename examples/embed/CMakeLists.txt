find_package(nlohmann_json 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# All but main(), so that the tests can link it.
add_library(embed_support STATIC
  bert.cpp config.cpp encoder.cpp options.cpp report.cpp text_file.cpp tokenizer.cpp words.cpp)
target_include_directories(embed_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(embed_support
  PUBLIC lt::lt nlohmann_json::nlohmann_json
  PRIVATE PkgConfig::utf8proc)
target_compile_definitions(embed_support
  PRIVATE "EMBED_DEFAULT_MODELS=\"${PROJECT_SOURCE_DIR}/models\"")

add_executable(embed main.cpp)
target_link_libraries(embed PRIVATE embed_support)
