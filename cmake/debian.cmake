# `cpack` makes one Debian package, with the library and its headers.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The lt project" CACHE STRING "The maintainer of the Debian package")
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};lt;lt;/")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_PACKAGE_NAME liblt-dev)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# It is loaded at run time, for large factorisations.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "liblapacke, libopenblas0")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libeigen3-dev, libdlpack-dev")
if(NOT BUILD_SHARED_LIBS)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libhwy-dev, libtbb-dev, libhwloc-dev, libzip-dev, pkg-config")
endif()
include(CPack)
