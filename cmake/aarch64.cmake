# Cross-compiles against the libraries that scripts/check-portability has unpacked in LT_SYSROOT.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(LT_SYSROOT $ENV{LT_SYSROOT} CACHE PATH "Where the packages for AArch64 are")
set(CMAKE_FIND_ROOT_PATH ${LT_SYSROOT})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_EXE_LINKER_FLAGS_INIT
  "-Wl,-rpath-link,${LT_SYSROOT}/usr/lib/aarch64-linux-gnu:${LT_SYSROOT}/lib/aarch64-linux-gnu")
