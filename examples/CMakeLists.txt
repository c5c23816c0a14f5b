# Each folder is a program of the same name. Only one with dependencies needs a CMakeLists.txt.
file(GLOB programs CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */main.cpp)
foreach(program IN LISTS programs)
  cmake_path(GET program PARENT_PATH name)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}/CMakeLists.txt)
    add_subdirectory(${name})
  else()
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE lt::lt)
  endif()
endforeach()

# A plug-in, not a program.
add_subdirectory(custom_driver)
