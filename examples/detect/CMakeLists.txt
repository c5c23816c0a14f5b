# All but main(), so that the tests can link it.
add_library(detect_support STATIC frame.cpp postprocess.cpp)
target_include_directories(detect_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(detect_support PUBLIC lt::lt)

add_executable(detect main.cpp)
target_link_libraries(detect PRIVATE detect_support)
