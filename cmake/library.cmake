# Turns lt_objects into a library and a package. These are functions so that the package tests
# can make the other kind of library by the same rules, without compiling anything again.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# lt_add_library(<target> [STATIC|SHARED])
function(lt_add_library target)
  add_library(${target} ${ARGN} $<TARGET_OBJECTS:lt_objects>)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME lt
    EXPORT_NAME lt
    VERSION ${PROJECT_VERSION}
    # Source stays compatible, but any minor version may change the binary interface.
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  target_compile_features(${target} PUBLIC cxx_std_20)
  target_include_directories(${target} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${target} PRIVATE ${lt_link_libraries})
  # A shared library finds its plug-ins beside itself. A static one must be told.
  get_target_property(library_type ${target} TYPE)
  if(library_type STREQUAL SHARED_LIBRARY)
    # Hidden visibility alone leaves the standard library's templates exported. And the library
    # stays loaded, as its helping threads may linger in it.
    set(exports ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/exports.map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports} LINKER:-z,nodelete)
    set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${exports})
  else()
    set(drivers ${CMAKE_INSTALL_LIBDIR}/lt)
    if(NOT IS_ABSOLUTE ${drivers})
      set(drivers $<INSTALL_PREFIX>/${drivers})
    endif()
    target_compile_definitions(${target} INTERFACE "$<INSTALL_INTERFACE:LT_INSTALLED_DRIVERS=\"${drivers}\">")
  endif()
endfunction()

# lt_install_package(<target> [EXCLUDE_FROM_ALL]), as a component named after the target.
function(lt_install_package target)
  get_target_property(library_type ${target} TYPE)
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/lt-config.cmake.in lt-config.cmake @ONLY)
  write_basic_package_version_file(lt-config-version.cmake COMPATIBILITY AnyNewerVersion)

  set(component COMPONENT ${target} ${ARGN})
  set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/lt)
  install(TARGETS ${target} EXPORT ${target}_targets ARCHIVE ${component} LIBRARY ${component})
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/lt TYPE INCLUDE ${component})
  install(EXPORT ${target}_targets NAMESPACE lt:: FILE lt-targets.cmake
    DESTINATION ${package_dir} ${component})
  install(FILES
    ${CMAKE_CURRENT_BINARY_DIR}/lt-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/lt-config-version.cmake
    DESTINATION ${package_dir} ${component})

  set(full_libdir ${CMAKE_INSTALL_FULL_LIBDIR})
  file(RELATIVE_PATH prefix_from_pc ${full_libdir}/pkgconfig ${CMAKE_INSTALL_PREFIX})
  file(RELATIVE_PATH libdir_from_prefix ${CMAKE_INSTALL_PREFIX} ${full_libdir})
  file(RELATIVE_PATH includedir_from_prefix ${CMAKE_INSTALL_PREFIX} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  if(library_type STREQUAL STATIC_LIBRARY)
    set(pc_requires "libhwy tbb hwloc libzip")
    # The library looks for plug-ins along the run path. A macro with the folder, as the CMake
    # package has, would need quotes, which do not survive `$(pkg-config ...)`.
    set(pc_run_path " -Wl,-rpath,\${libdir}/lt")
  endif()
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/lt.pc.in lt.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/lt.pc
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig ${component})
  install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright ${component})
endfunction()
