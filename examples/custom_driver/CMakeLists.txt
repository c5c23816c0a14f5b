# Works by itself against an installed lt, and as a part of lt's own build.
cmake_minimum_required(VERSION 3.22)
project(sample_driver C)

if(NOT TARGET lt::lt)
  find_package(lt 0.1 REQUIRED)
endif()
find_package(Threads REQUIRED)

add_library(sample_driver MODULE arena.c arithmetic.c driver.c loop_compile.c loop_run.c matmul.c)
# A driver needs lt/driver.h, but not the library.
target_include_directories(sample_driver PRIVATE
  $<TARGET_PROPERTY:lt::lt,INTERFACE_INCLUDE_DIRECTORIES>)
target_link_libraries(sample_driver PRIVATE m Threads::Threads)
set_target_properties(sample_driver PROPERTIES
  # lt looks for the driver of "sample" under this name.
  PREFIX ""
  OUTPUT_NAME lt-driver-sample
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
  C_STANDARD 11
  C_VISIBILITY_PRESET hidden)
