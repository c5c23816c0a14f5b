#include "device/opencl/imitation.h"

#include <CL/cl.h>
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <numeric>

#define REAL(function) reinterpret_cast<decltype(&function)>(dlsym(RTLD_NEXT, #function))

using lt::test::imitation;

lt::test::Imitation& lt::test::imitation() {
  static Imitation& instance = *new Imitation();  // Some tests use the device during `exit`.
  return instance;
}

namespace {

std::string name_of(cl_kernel kernel) {
  std::array<char, 100> name{};
  clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  return name.data();
}

std::size_t group_limit(cl_kernel kernel) {
  cl_int parameters = 0;
  clGetKernelInfo(kernel, CL_KERNEL_NUM_ARGS, sizeof parameters, &parameters, nullptr);
  return imitation().group_limit(name_of(kernel), parameters);
}

void lower(void* answer, std::size_t limit) {
  auto* number = static_cast<std::size_t*>(answer);
  if (number != nullptr) *number = std::min(*number, limit);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

cl_int clGetPlatformIDs(cl_uint size, cl_platform_id* platforms, cl_uint* count) {
  imitation().before_listing_platforms();
  return REAL(clGetPlatformIDs)(size, platforms, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void* answer,
                       size_t* needed) {
  const cl_int code = REAL(clGetDeviceInfo)(device, name, size, answer, needed);
  if (name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) lower(answer, imitation().most_buffer_bytes);
  return code;
}

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t bytes, void* from,
                      cl_int* code) {
  if (bytes <= imitation().most_buffer_bytes)
    return REAL(clCreateBuffer)(context, flags, bytes, from, code);
  ++imitation().refusals;
  *code = CL_INVALID_BUFFER_SIZE;
  return nullptr;
}

cl_int clBuildProgram(cl_program program, cl_uint count, const cl_device_id* devices,
                      const char* options, void (*notify)(cl_program, void*), void* data) {
  imitation().while_building();
  return REAL(clBuildProgram)(program, count, devices, options, notify, data);
}

cl_int clGetKernelWorkGroupInfo(cl_kernel kernel, cl_device_id device,
                                cl_kernel_work_group_info name, size_t size, void* answer,
                                size_t* needed) {
  const cl_int code = REAL(clGetKernelWorkGroupInfo)(kernel, device, name, size, answer, needed);
  if (name == CL_KERNEL_WORK_GROUP_SIZE) lower(answer, group_limit(kernel));
  return code;
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint rank,
                              const size_t* offset, const size_t* global, const size_t* local,
                              cl_uint waits, const cl_event* wait_for, cl_event* event) {
  if (std::reduce(local, local + rank, size_t{1}, std::multiplies()) > group_limit(kernel)) {
    ++imitation().refusals;
    return CL_INVALID_WORK_GROUP_SIZE;
  }
  ++imitation().launches[name_of(kernel)];
  return REAL(clEnqueueNDRangeKernel)(queue, kernel, rank, offset, global, local, waits, wait_for,
                                      event);
}

// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
