# The tests link these objects directly, to reach what a shared library hides.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/src/device/(gpu|opencl|cuda|mpi)/")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(FILTER sources EXCLUDE REGEX "/kernels/jit/")
  list(APPEND sources kernels/jit/jit.cpp)
endif()
add_library(lt_objects OBJECT ${sources})
set_target_properties(lt_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(lt_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(lt_objects SYSTEM PUBLIC
  ${LT_XBYAK_INCLUDE_DIR} ${LT_KISSFFT_INCLUDE_DIR} ${LT_PROTOZERO_INCLUDE_DIR})
target_link_libraries(lt_objects PUBLIC ${lt_link_libraries} PRIVATE nlohmann_json::nlohmann_json)
target_precompile_headers(lt_objects PRIVATE ${lt_standard_headers})
# Results must not depend on what the compiler chooses to fuse. The other two change no result,
# and let loops with square roots and comparisons vectorise.
target_compile_options(lt_objects PUBLIC -ffp-contract=off PRIVATE -fno-math-errno -fno-trapping-math)
# The first two add little but build time. The kernels need vectors of a fixed width.
target_compile_definitions(lt_objects PUBLIC "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_AVX3_DL|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
  # Makes NEON, which every such processor has, the only target. With a choice at run time, Highway
  # asks for the crypto extension too, and GCC then cannot put its vectors into a std::array.
  target_compile_definitions(lt_objects PUBLIC TOOLCHAIN_MISS_SYS_AUXV_H)
endif()

file(GLOB_RECURSE kernel_sources kernels/*.cpp)
# They have another level of optimisation, with which a precompiled header crashes GCC 12.
set_source_files_properties(${kernel_sources} PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
if(LT_SANITIZE)
  # The tests themselves are left alone, so that their objects come from ccache. With sanitizers,
  # -O1 takes twice as long to compile as -Og, which only the kernels repay.
  target_compile_options(lt_objects PRIVATE
    -Og -g1 -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  set_source_files_properties(${kernel_sources} PROPERTIES COMPILE_OPTIONS -O1)
else()
  # Kernels rely on auto-vectorisation, which GCC does in earnest only at -O3.
  set_source_files_properties(${kernel_sources} PROPERTIES
    COMPILE_OPTIONS $<$<NOT:$<CONFIG:Debug>>:-O3>)
endif()

set_source_files_properties(device/plugin/search_path.cpp PROPERTIES
  COMPILE_DEFINITIONS "LT_DEFAULT_DRIVERS=\"${CMAKE_INSTALL_FULL_LIBDIR}/lt\"")

add_subdirectory(device/gpu)
if(LT_BUILD_OPENCL)
  add_subdirectory(device/opencl)
endif()
if(LT_BUILD_CUDA)
  add_subdirectory(device/cuda)
endif()
if(LT_BUILD_MPI)
  add_subdirectory(device/mpi)
endif()

lt_add_library(lt)
add_library(lt::lt ALIAS lt)
lt_install_package(lt)
