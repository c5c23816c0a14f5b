# What the library is built with. Their Debian packages are listed in scripts/packages.txt.
find_package(hwy 1.0.3 REQUIRED)
find_package(TBB 2021 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(lt_hwloc REQUIRED IMPORTED_TARGET hwloc)
pkg_check_modules(lt_zip REQUIRED IMPORTED_TARGET libzip)
find_path(LT_KISSFFT_INCLUDE_DIR kissfft/kissfft.hh REQUIRED)
find_path(LT_PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  find_path(LT_XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)
endif()

# Users of a static lt link these too, so lt-config.cmake.in and lt.pc.in must name each again.
set(lt_link_libraries hwy::hwy TBB::tbb PkgConfig::lt_hwloc PkgConfig::lt_zip ${CMAKE_DL_LIBS})
