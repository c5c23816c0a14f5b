# All but main(), so that the tests can link it.
add_library(eight_point_support STATIC essential.cpp scene.cpp weighting.cpp)
target_include_directories(eight_point_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(eight_point_support PUBLIC lt::lt)

add_executable(eight_point main.cpp)
target_link_libraries(eight_point PRIVATE eight_point_support)
