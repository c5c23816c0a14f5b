find_package(CUDAToolkit 12 QUIET)
if(NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cublasLt)
  message(STATUS "The CUDA plug-in is left out: it needs the CUDA toolkit, 12 or later")
  return()
endif()

# It links none of CUDA's libraries, so that it loads anywhere and can say which one is missing.
lt_add_gpu_driver(cuda)
target_include_directories(lt_driver_cuda SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
get_filename_component(folder ${CUDA_nvrtc_LIBRARY} DIRECTORY)
set_target_properties(lt_driver_cuda PROPERTIES INSTALL_RPATH ${folder} BUILD_WITH_INSTALL_RPATH ON)
