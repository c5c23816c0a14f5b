find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# An HTTP server that knows nothing of what it serves. Its headers are included as "http/NAME.h".
# Boost is slow to compile, so only messages.cpp sees Beast, and only server.cpp sees sockets.
add_library(serve_http STATIC gzip.cpp messages.cpp server.cpp)
target_include_directories(serve_http PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(serve_http PUBLIC Threads::Threads PRIVATE Boost::headers ZLIB::ZLIB)
# Beast asserts that the last chunk of a body has arrived in pieces of a certain size, which is for
# the client to choose. It parses the other sizes correctly, and must not abort on them.
target_compile_definitions(serve_http PRIVATE BOOST_DISABLE_ASSERTS)
