pkg_check_modules(stb REQUIRED IMPORTED_TARGET GLOBAL stb)

# All but main(), so that the tests can link it.
add_library(classify_support STATIC
  classifier.cpp config.cpp crop.cpp options.cpp orientation.cpp photo.cpp resnet.cpp)
target_include_directories(classify_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(classify_support PUBLIC examples_common PkgConfig::stb)

add_executable(classify main.cpp)
target_link_libraries(classify PRIVATE classify_support)
