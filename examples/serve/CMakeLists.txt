find_package(Threads REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib>=0.11.4)

# All but main(), so that the tests can link it.
add_library(serve_support STATIC
  batcher.cpp connection.cpp counters.cpp listener.cpp openai.cpp server.cpp service.cpp
  settings.cpp socket_stream.cpp)
target_include_directories(serve_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(serve_support PUBLIC embed_support PkgConfig::httplib Threads::Threads)

add_executable(serve main.cpp)
target_link_libraries(serve PRIVATE serve_support)
