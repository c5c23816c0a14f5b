# What the OpenCL and CUDA plug-ins share. It needs neither's libraries.
file(GLOB_RECURSE gpu_sources CONFIGURE_DEPENDS *.cpp)
add_library(lt_gpu STATIC EXCLUDE_FROM_ALL ${gpu_sources})
set_target_properties(lt_gpu PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(lt_gpu PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
target_precompile_headers(lt_gpu PRIVATE ${lt_standard_headers})

# Builds and installs lt-driver-<name>.so, as the target lt_driver_<name>, from the calling folder.
function(lt_add_gpu_driver name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
  add_library(lt_driver_${name} MODULE ${sources})
  # The generator expression keeps multi-configuration generators from adding a folder.
  set_target_properties(lt_driver_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME lt-driver-${name} SUFFIX .so
    LIBRARY_OUTPUT_DIRECTORY $<1:${PROJECT_BINARY_DIR}/lib/lt>
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_link_libraries(lt_driver_${name} PRIVATE lt_gpu ${CMAKE_DL_LIBS})
  target_precompile_headers(lt_driver_${name} REUSE_FROM lt_gpu)
  install(TARGETS lt_driver_${name} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/lt
    COMPONENT ${name} OPTIONAL)
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE
    DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/lt-driver-${name} RENAME copyright COMPONENT ${name})
endfunction()
