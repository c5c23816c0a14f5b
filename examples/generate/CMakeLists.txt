find_package(nlohmann_json 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# All but main(), so that the tests and the benchmark can link it.
add_library(generate_support STATIC
  config.cpp continuation.cpp decoder.cpp gpt2.cpp options.cpp pieces.cpp sampling.cpp
  text_stream.cpp tokenizer.cpp weights.cpp)
target_include_directories(generate_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
# embed_support is for text_file.h. It is private because its other headers share names with these.
target_link_libraries(generate_support
  PUBLIC lt::lt nlohmann_json::nlohmann_json
  PRIVATE embed_support PkgConfig::utf8proc)
target_compile_definitions(generate_support
  PRIVATE "GENERATE_DEFAULT_MODELS=\"${PROJECT_SOURCE_DIR}/models\"")

add_executable(generate main.cpp)
target_link_libraries(generate PRIVATE generate_support)
