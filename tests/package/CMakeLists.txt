# Installs lt, static and shared, directly and as Debian packages, and builds and runs consumer/
# against each installation.

# The test runs `script` for the library in `component`.
function(lt_add_package_test name script kind component)
  string(TOLOWER package_${name} name)
  add_test(NAME ${name} COMMAND ${CMAKE_COMMAND}
    -DLT_BUILD=${PROJECT_BINARY_DIR}
    -DCOMPONENT=${component}
    -DEXPECTED_TYPE=${kind}_LIBRARY
    -DWORK=${CMAKE_CURRENT_BINARY_DIR}/${name}
    -DCONFIG=$<CONFIG>
    -DGENERATOR=${CMAKE_GENERATOR}
    -DCOMPILER=${CMAKE_CXX_COMPILER}
    -DFLAGS=${CMAKE_CXX_FLAGS}
    -DC_COMPILER=${CMAKE_C_COMPILER}
    -DC_FLAGS=${CMAKE_C_FLAGS}
    -DDRIVER_SOURCE=${PROJECT_SOURCE_DIR}/examples/custom_driver
    -DSAMPLE_DRIVER=$<TARGET_FILE:sample_driver>
    -DHAS_COMMAND=$<TARGET_EXISTS:lt_cli>
    -DHAS_CUDA=$<TARGET_EXISTS:lt_driver_cuda>
    -DHAS_OPENCL=$<TARGET_EXISTS:lt_driver_opencl>
    -DHAS_MPI=$<TARGET_EXISTS:lt_mpi>
    "-DMPIRUN=${lt_mpirun}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/${script}.cmake)
endfunction()

if(BUILD_SHARED_LIBS)
  set(built_kind SHARED)
  set(other_kind STATIC)
else()
  set(built_kind STATIC)
  set(other_kind SHARED)
endif()
lt_add_library(lt_other_kind ${other_kind})
lt_install_package(lt_other_kind EXCLUDE_FROM_ALL)

lt_add_package_test(${built_kind} install_and_use ${built_kind} lt)
lt_add_package_test(${other_kind} install_and_use ${other_kind} lt_other_kind)

find_program(LT_DPKG_SHLIBDEPS dpkg-shlibdeps)
if(PROJECT_IS_TOP_LEVEL AND LT_DPKG_SHLIBDEPS)
  lt_add_package_test(${built_kind}_debian debian ${built_kind} lt)
  lt_add_package_test(${other_kind}_debian debian ${other_kind} lt_other_kind)
endif()

# Never built: it gives the consumer an entry in compile_commands.json, for clang-tidy.
add_library(lt_consumer_for_lint OBJECT EXCLUDE_FROM_ALL consumer/main.cpp)
target_link_libraries(lt_consumer_for_lint PRIVATE lt::lt)
