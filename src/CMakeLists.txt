find_package(hwy 1.0.3 REQUIRED)
find_package(TBB REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(lt_hwloc REQUIRED IMPORTED_TARGET hwloc)
find_path(LT_XBYAK_INCLUDE_DIR xbyak/xbyak.h REQUIRED)

# The tests link these objects directly, to reach what a shared library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lt_objects OBJECT ${sources})
set_target_properties(lt_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(lt_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(lt_objects SYSTEM PRIVATE ${LT_XBYAK_INCLUDE_DIR})
target_link_libraries(lt_objects
  PUBLIC hwy::hwy TBB::tbb PkgConfig::lt_hwloc
  PRIVATE nlohmann_json::nlohmann_json)
# Results must not depend on what the compiler chooses to fuse. The other two change no result,
# and let loops with square roots and comparisons vectorise.
target_compile_options(lt_objects PRIVATE -ffp-contract=off -fno-math-errno -fno-trapping-math)
target_compile_definitions(lt_objects PUBLIC "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL)")

add_library(lt $<TARGET_OBJECTS:lt_objects>)
add_library(lt::lt ALIAS lt)
set_target_properties(lt PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_compile_features(lt PUBLIC cxx_std_20)
target_include_directories(lt PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(lt PRIVATE hwy::hwy TBB::tbb PkgConfig::lt_hwloc)
