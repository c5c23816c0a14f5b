# The sample driver with its entry point renamed, so that the mock can wrap it.
get_target_property(folder sample_driver SOURCE_DIR)
get_target_property(sources sample_driver SOURCES)
list(TRANSFORM sources PREPEND ${folder}/)
find_package(Threads REQUIRED)
add_library(lt_renamed_sample OBJECT ${sources})
target_compile_definitions(lt_renamed_sample PRIVATE lt_get_driver=lt_get_sample_driver)
target_include_directories(lt_renamed_sample PUBLIC ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lt_renamed_sample PUBLIC m Threads::Threads)

add_library(lt_not_a_driver MODULE)
target_link_libraries(lt_not_a_driver PRIVATE lt_renamed_sample)
add_library(lt_mock_driver MODULE mock/mock.cpp)
target_include_directories(lt_mock_driver PRIVATE ..)
target_link_libraries(lt_mock_driver PRIVATE lt_renamed_sample)
# Hidden symbols keep the copies of the mock in one process apart.
set_target_properties(lt_renamed_sample lt_mock_driver PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
lt_add_test_program(lt_device_tests ${sources} ../support/tensors.cpp)
target_link_libraries(lt_device_tests PRIVATE lt_objects)
lt_use_drivers(lt_device_tests)
target_compile_definitions(lt_device_tests PRIVATE
  "LT_MOCK_DRIVER=\"$<TARGET_FILE:lt_mock_driver>\""
  "LT_NOT_A_DRIVER=\"$<TARGET_FILE:lt_not_a_driver>\"")
add_dependencies(lt_device_tests lt_mock_driver lt_not_a_driver)
# Listed one by one, so that ctest's summary names those skipped for want of OpenCL.
gtest_discover_tests(lt_device_tests TEST_PREFIX device. DISCOVERY_MODE PRE_TEST)

# A program of their own, since these call OpenCL and CLBlast, which the one above must not load.
if(TARGET lt_driver_opencl)
  find_package(OpenCL REQUIRED)
  file(GLOB sources CONFIGURE_DEPENDS opencl/*.cpp)
  lt_add_test_program(lt_opencl_tests ${sources} gpu/support.cpp ../support/tensors.cpp)
  target_compile_definitions(lt_opencl_tests PRIVATE CL_TARGET_OPENCL_VERSION=120)
  target_include_directories(lt_opencl_tests SYSTEM PRIVATE ${LT_CLBLAST_INCLUDE_DIR})
  target_link_libraries(lt_opencl_tests PRIVATE lt_objects ${LT_CLBLAST_LIBRARY} OpenCL::OpenCL)
  add_dependencies(lt_opencl_tests lt_driver_opencl)
  gtest_discover_tests(lt_opencl_tests TEST_PREFIX device. DISCOVERY_MODE PRE_TEST)
endif()

if(TARGET lt_driver_opencl OR TARGET lt_driver_cuda)
  file(GLOB sources CONFIGURE_DEPENDS gpu/*.cpp)
  lt_add_test_program(lt_gpu_tests ${sources} ../support/tensors.cpp)
  target_link_libraries(lt_gpu_tests PRIVATE lt_objects)
endif()
if(TARGET lt_driver_opencl)
  add_dependencies(lt_gpu_tests lt_driver_opencl)
  add_test(NAME device.OpenClKernels COMMAND lt_gpu_tests --gtest_brief=1)
  # PoCL has a cache of its own, and would compile each kernel again to fill ours.
  set_tests_properties(device.OpenClKernels PROPERTIES
    ENVIRONMENT LT_OPENCL_CACHE=0 SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]" COST 100)
endif()
if(TARGET lt_driver_cuda)
  add_subdirectory(cuda)
endif()
