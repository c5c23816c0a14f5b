# All but main(), so that the tests can link it.
add_library(mistakes_support STATIC workload.cpp)
target_include_directories(mistakes_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(mistakes_support PUBLIC lt::lt)
target_compile_definitions(mistakes_support PRIVATE "SAMPLE_DRIVER=\"$<TARGET_FILE:sample_driver>\"")
add_dependencies(mistakes_support sample_driver)

add_executable(mistakes main.cpp)
target_link_libraries(mistakes PRIVATE mistakes_support)
