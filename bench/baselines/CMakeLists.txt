find_package(Eigen3 3.4 REQUIRED NO_MODULE)
pkg_check_modules(bench_lapacke REQUIRED IMPORTED_TARGET lapacke openblas)
# GCC brings its own OpenMP. Clang's is a package apart, which the rest of the build can go without.
find_package(OpenMP COMPONENTS CXX)
if(NOT OpenMP_CXX_FOUND)
  message(STATUS "Without OpenMP, there is no lt_baseline for bench/compare")
  return()
endif()

add_executable(lt_baseline eigen.cpp lapacke.cpp main.cpp)
target_link_libraries(lt_baseline PRIVATE
  bench_conversation Eigen3::Eigen OpenMP::OpenMP_CXX PkgConfig::bench_lapacke)
# Only a release is timed, and Eigen is slow to optimise.
target_compile_options(lt_baseline PRIVATE $<IF:$<CONFIG:Release>,-march=native,-O0>)
# There, GCC 12 warns about the undefined operands in its own AVX-512 intrinsics.
target_compile_options(lt_baseline PRIVATE $<$<AND:$<CXX_COMPILER_ID:GNU>,$<CONFIG:Release>>:-Wno-maybe-uninitialized>)
