# `cpack` makes a Debian package of the library and its headers, one of the command and one of each
# plug-in.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lt project" CACHE STRING "The maintainer of the Debian packages")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_COMPONENTS_ALL lt)
set(CPACK_DEBIAN_LT_PACKAGE_NAME liblt-dev)
set(CPACK_DEBIAN_LT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_LT_DESCRIPTION "This package has the library and its headers.")
# It is loaded at run time, for large factorisations.
set(CPACK_DEBIAN_LT_PACKAGE_RECOMMENDS "liblapacke, libopenblas0")
set(CPACK_DEBIAN_LT_PACKAGE_SUGGESTS "libeigen3-dev, libdlpack-dev, lt-driver-opencl, lt-driver-cuda")
if(NOT BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_LT_PACKAGE_DEPENDS "libhwy-dev, libtbb-dev, libhwloc-dev, libzip-dev, pkg-config")
endif()

if(TARGET lt_cli)
  list(APPEND CPACK_COMPONENTS_ALL cli)
  set(CPACK_DEBIAN_CLI_PACKAGE_NAME lt-cli)
  set(CPACK_DEBIAN_CLI_PACKAGE_SECTION utils)
  set(CPACK_DEBIAN_CLI_DESCRIPTION "This package has the command lt, which runs ONNX models.")
  if(BUILD_SHARED_LIBS)
    set(CPACK_DEBIAN_CLI_PACKAGE_DEPENDS "liblt-dev (= ${PROJECT_VERSION})")
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS_PRIVATE_DIRS ${PROJECT_BINARY_DIR}/src)
  endif()
endif()

# The plug-in does not depend on the library, which a program may have linked statically.
if(TARGET lt_driver_opencl)
  list(APPEND CPACK_COMPONENTS_ALL opencl)
  set(CPACK_DEBIAN_OPENCL_PACKAGE_NAME lt-driver-opencl)
  set(CPACK_DEBIAN_OPENCL_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_OPENCL_DESCRIPTION "This package has the plug-in for OpenCL devices.")
  # Without this, dpkg refuses to take over the file from the package that used to hold it.
  set(CPACK_DEBIAN_OPENCL_PACKAGE_REPLACES "liblt-dev (<= 0.1.0)")
endif()
if(TARGET lt_driver_cuda)
  list(APPEND CPACK_COMPONENTS_ALL cuda)
  set(CPACK_DEBIAN_CUDA_PACKAGE_NAME lt-driver-cuda)
  set(CPACK_DEBIAN_CUDA_PACKAGE_SECTION libs)
  set(CPACK_DEBIAN_CUDA_DESCRIPTION "This package has the plug-in for NVIDIA's GPUs.")
endif()
include(CPack)
