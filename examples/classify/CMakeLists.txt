find_package(nlohmann_json 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)

# All but main(), so that the tests can link it.
add_library(classify_support STATIC
  classifier.cpp config.cpp crop.cpp file.cpp options.cpp photo.cpp resnet.cpp)
target_include_directories(classify_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(classify_support
  PUBLIC lt::lt PkgConfig::stb
  PRIVATE nlohmann_json::nlohmann_json)
target_compile_definitions(classify_support
  PRIVATE "CLASSIFY_DEFAULT_MODELS=\"${PROJECT_SOURCE_DIR}/models\"")

add_executable(classify main.cpp)
target_link_libraries(classify PRIVATE classify_support)
