find_package(Boost 1.74 REQUIRED CONFIG)
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)

# What `lt serve` and the embedding server share: an HTTP server that knows nothing of what it serves,
# and the queue before a model. Boost is slow to compile, so only messages.cpp sees Beast, and only
# server.cpp sees sockets.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lt_serving STATIC ${sources})
target_include_directories(lt_serving PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(lt_serving PUBLIC lt::lt Threads::Threads PRIVATE Boost::headers ZLIB::ZLIB)
# Beast asserts that the last chunk of a body has arrived in pieces of a certain size, which is for
# the client to choose. It parses the other sizes correctly, and must not abort on them.
target_compile_definitions(lt_serving PRIVATE BOOST_DISABLE_ASSERTS)
