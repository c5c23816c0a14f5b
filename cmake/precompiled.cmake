# Most programs here have a few files, too few to repay a precompiled header each. So they share one.

# lt_add_precompiled(<name> <header>...), with the calling folder's flags.
function(lt_add_precompiled name)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

# Gives that header to the programs and static libraries of a folder and of those below it. A target
# with options of its own may not fit it, and does without.
function(lt_share_precompiled name folder)
  get_property(targets DIRECTORY ${folder} PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(options ${target} COMPILE_OPTIONS)
    get_target_property(usual_options ${name} COMPILE_OPTIONS)
    if(NOT type MATCHES "EXECUTABLE|STATIC_LIBRARY" OR NOT options STREQUAL usual_options)
      continue()
    endif()
    target_precompile_headers(${target} REUSE_FROM ${name})
  endforeach()
  get_property(below DIRECTORY ${folder} PROPERTY SUBDIRECTORIES)
  foreach(next IN LISTS below)
    lt_share_precompiled(${name} ${next})
  endforeach()
endfunction()
