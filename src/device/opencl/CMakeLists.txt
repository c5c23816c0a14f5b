find_package(OpenCL QUIET)
find_path(LT_CLBLAST_INCLUDE_DIR clblast.h)
find_library(LT_CLBLAST_LIBRARY clblast)
if(NOT OpenCL_FOUND OR NOT LT_CLBLAST_INCLUDE_DIR OR NOT LT_CLBLAST_LIBRARY)
  message(STATUS "The OpenCL plug-in is left out: it needs OpenCL and CLBlast")
  return()
endif()

file(GLOB_RECURSE opencl_sources CONFIGURE_DEPENDS *.cpp)
add_library(lt_driver_opencl MODULE ${opencl_sources})
# The generator expression keeps multi-configuration generators from adding a folder.
set_target_properties(lt_driver_opencl PROPERTIES
  PREFIX "" OUTPUT_NAME lt-driver-opencl SUFFIX .so
  LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib/lt>
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(lt_driver_opencl PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_include_directories(lt_driver_opencl SYSTEM PRIVATE ${LT_CLBLAST_INCLUDE_DIR})
target_link_libraries(lt_driver_opencl PRIVATE ${LT_CLBLAST_LIBRARY} OpenCL::OpenCL ${CMAKE_DL_LIBS})

install(TARGETS lt_driver_opencl LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/lt COMPONENT opencl)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE
  DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lt-driver-opencl RENAME copyright COMPONENT opencl)
