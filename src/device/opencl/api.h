#pragma once

// The OpenCL 1.2 API, with owning handles and with errors as exceptions.

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <lt/driver.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "device/gpu/failure.h"
#include "device/gpu/text.h"

namespace lt::opencl {

using gpu::cat;
using gpu::Failure;

inline cl_mem as_cl(void* memory) { return static_cast<cl_mem>(memory); }

std::string error_name(cl_int code);

/// Throws a Failure unless `code`, which `call` returned, is CL_SUCCESS.
void check(cl_int code, std::string_view call);

template <auto Release>
struct Releaser {
  void operator()(auto* handle) const { Release(handle); }
};

template <class Handle, auto Release>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Releaser<Release>>;

using OwnedContext = Owned<cl_context, clReleaseContext>;
using OwnedQueue = Owned<cl_command_queue, clReleaseCommandQueue>;
using OwnedMemory = Owned<cl_mem, clReleaseMemObject>;
using OwnedProgram = Owned<cl_program, clReleaseProgram>;
using OwnedKernel = Owned<cl_kernel, clReleaseKernel>;

/// What one of the clGet...Info functions says, or nothing if it fails.
std::string query_text(auto query, auto... subject) {
  std::size_t size = 0;
  if (query(subject..., 0, nullptr, &size) != CL_SUCCESS) return {};
  std::string text(size, '\0');
  if (query(subject..., size, text.data(), nullptr) != CL_SUCCESS) return {};
  text.erase(text.find_last_not_of(std::string_view(" \n\0", 3)) + 1);
  return text;
}

/// Fills `handles` from clGetPlatformIDs or clGetDeviceIDs.
template <class Handle>
cl_int query_list(std::vector<Handle>& handles, auto query, auto... subject) {
  cl_uint count = 0;
  if (const cl_int code = query(subject..., 0, nullptr, &count); code != CL_SUCCESS) return code;
  handles.resize(count);
  const cl_int code = count == 0 ? CL_SUCCESS : query(subject..., count, handles.data(), nullptr);
  if (code != CL_SUCCESS) handles.clear();
  return code;
}

}  // namespace lt::opencl
