# Makes the Debian packages, checks what each holds and needs, and uses them from a folder that they
# are unpacked in. CMakeLists.txt passes the variables.

include(${CMAKE_CURRENT_LIST_DIR}/use_installation.cmake)

# Unpacks the package, and sets `depends` and `contents`.
function(unpack name)
  file(GLOB package ${WORK}/${name}_*.deb)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND dpkg-deb --field ${package} Depends Recommends
    OUTPUT_VARIABLE depends)
  execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND dpkg-deb --vextract ${package} ${WORK}/root
    OUTPUT_VARIABLE contents)
  set(depends "${depends}" PARENT_SCOPE)
  set(contents "${contents}" PARENT_SCOPE)
endfunction()

file(REMOVE_RECURSE ${WORK})
# The build's own settings, with the kind of library under test in place of the one that it built.
file(WRITE ${WORK}/config.cmake "
  include(\"${LT_BUILD}/CPackConfig.cmake\")
  list(TRANSFORM CPACK_COMPONENTS_ALL REPLACE ^lt$ ${COMPONENT})
  set(CPACK_DEBIAN_LT_OTHER_KIND_PACKAGE_NAME \${CPACK_DEBIAN_LT_PACKAGE_NAME})")
execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND ${CMAKE_CPACK_COMMAND}
  --config ${WORK}/config.cmake -C ${CONFIG} -B ${WORK})

unpack(liblt-dev)
if(COMPONENT STREQUAL lt AND NOT depends MATCHES "libtbb")
  message(FATAL_ERROR "the library's package must depend on oneTBB, but has only: ${depends}")
endif()
if("${depends}${contents}" MATCHES "opencl|clblast|libopenmpi")
  message(FATAL_ERROR "the library's package must be free of OpenCL and MPI, but has: ${depends}${contents}")
endif()

if(HAS_CUDA)
  unpack(lt-driver-cuda)
  if(NOT contents MATCHES "/lt/lt-driver-cuda.so")
    message(FATAL_ERROR "the CUDA plug-in's package must have it, but has: ${contents}")
  endif()
endif()

if(HAS_OPENCL)
  unpack(lt-driver-opencl)
  if(NOT depends MATCHES "libclblast" OR NOT depends MATCHES "libopencl")
    message(FATAL_ERROR "the plug-in's package must depend on OpenCL and CLBlast, but has: ${depends}")
  endif()
endif()

if(HAS_MPI)
  unpack(lt-mpi)
endif()

if(HAS_COMMAND)
  unpack(lt-cli)
  if(NOT contents MATCHES "usr/bin/lt\n")
    message(FATAL_ERROR "the command's package must have it, but has: ${contents}")
  endif()
endif()

use_installation(${WORK}/root/usr ${SAMPLE_DRIVER})
