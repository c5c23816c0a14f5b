find_package(CUDAToolkit 12 REQUIRED)

# One library under the names of all three that the plug-in loads. A program uses it if it has the
# folder in LD_LIBRARY_PATH.
set(emulator ${PROJECT_BINARY_DIR}/cuda-emulator)
file(GLOB sources CONFIGURE_DEPENDS emulator/*.cpp)
add_library(lt_cuda_emulator MODULE ${sources})
set_target_properties(lt_cuda_emulator PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${emulator}>)
target_include_directories(lt_cuda_emulator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(lt_cuda_emulator SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_options(lt_cuda_emulator PRIVATE -O1)
target_compile_definitions(lt_cuda_emulator PRIVATE "LT_HOST_COMPILER=\"${CMAKE_CXX_COMPILER}\""
  "LT_NVRTC=\"${CUDA_nvrtc_LIBRARY}\"" "LT_CUBLAS=\"${CUDA_cublasLt_LIBRARY}\"")
target_link_libraries(lt_cuda_emulator PRIVATE ${CMAKE_DL_LIBS})
file(MAKE_DIRECTORY ${emulator})
set(major ${CUDAToolkit_VERSION_MAJOR})
foreach(name libcuda.so.1 libnvrtc.so.${major} libcublasLt.so.${major})
  file(CREATE_LINK liblt_cuda_emulator.so ${emulator}/${name} SYMBOLIC)
endforeach()
add_dependencies(lt_gpu_tests lt_driver_cuda)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
lt_add_test_program(lt_cuda_tests ${sources} ../gpu/support.cpp ../../support/tensors.cpp)
target_include_directories(lt_cuda_tests SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(lt_cuda_tests PRIVATE lt_objects)
add_dependencies(lt_cuda_tests lt_driver_cuda lt_cuda_emulator)

add_test(NAME device.EmulatedCudaKernels COMMAND lt_gpu_tests --gtest_brief=1)
add_test(NAME device.EmulatedCuda COMMAND lt_cuda_tests --gtest_brief=1)
set_tests_properties(device.EmulatedCudaKernels device.EmulatedCuda PROPERTIES COST 50
  ENVIRONMENT "LD_LIBRARY_PATH=${emulator};LT_TEST_DEVICE=cuda;LT_CUDA_CACHE=0")
