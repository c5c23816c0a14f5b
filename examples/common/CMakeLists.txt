add_library(examples_common STATIC command_line.cpp config_file.cpp file.cpp text_file.cpp)
# Its headers are included as "common/NAME.h".
target_include_directories(examples_common PUBLIC ${PROJECT_SOURCE_DIR}/examples)
target_link_libraries(examples_common
  PUBLIC lt::lt nlohmann_json::nlohmann_json
  PRIVATE CLI11::CLI11 PkgConfig::utf8proc)
target_compile_definitions(examples_common PUBLIC "REPOSITORY_MODELS=\"${PROJECT_SOURCE_DIR}/models\"")
