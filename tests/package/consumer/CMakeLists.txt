cmake_minimum_required(VERSION 3.22)
project(consumer CXX)

find_package(lt 0.1 REQUIRED)
add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE lt::lt)

get_target_property(type lt::lt TYPE)
if(NOT type STREQUAL EXPECTED_TYPE)
  message(FATAL_ERROR "lt::lt is a ${type}, but a ${EXPECTED_TYPE} was installed")
endif()
