# All but main(), so that the tests and the benchmark can link it.
add_library(generate_support STATIC config.cpp gpt2.cpp options.cpp weights.cpp)
target_include_directories(generate_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(generate_support PUBLIC decoding_support tokenizer_support)

add_executable(generate main.cpp)
target_link_libraries(generate PRIVATE generate_support)
