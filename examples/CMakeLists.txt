find_package(CLI11 2.1 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

add_subdirectory(common)
add_subdirectory(decoding)
add_subdirectory(tokenizer)

# Each folder with a main.cpp is a program of its name. One with dependencies has a CMakeLists.txt.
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
