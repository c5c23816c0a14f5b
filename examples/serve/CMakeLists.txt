# All but main(), so that the tests can link it.
add_library(serve_support STATIC batcher.cpp openai.cpp service.cpp settings.cpp)
target_include_directories(serve_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(serve_support PUBLIC embed_support lt_serving)

add_executable(serve main.cpp)
target_link_libraries(serve PRIVATE serve_support)
