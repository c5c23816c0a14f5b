# All but main(), so that the tests and the benchmark can link it.
add_library(chat_support STATIC
  chat_template.cpp conversation.cpp folder.cpp gguf.cpp llama.cpp options.cpp)
target_include_directories(chat_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(chat_support PUBLIC decoding_support tokenizer_support)

add_executable(chat main.cpp)
target_link_libraries(chat PRIVATE chat_support)
