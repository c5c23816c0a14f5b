#include "device/cuda/api.h"

#include <dlfcn.h>

#include "device/gpu/runtime/exit.h"

namespace lt::cuda {

Library::Library(const std::string& file, std::string_view what)
    : file_(file), handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Failure(cat(what, " is not installed: ", dlerror()));
  gpu::renew_exit_handler();
}

void* Library::find(const char* symbol) const {
  void* address = dlsym(handle_, symbol);
  if (address == nullptr) throw Failure(cat(file_, " is too old: it has no ", symbol));
  return address;
}

// None is ever destroyed: the host's threads may outlive this library's static objects.

const DriverApi& driver() {
  static const auto& api = *new DriverApi("libcuda.so.1", "NVIDIA's driver");
  return api;
}

const NvrtcApi& nvrtc() {
  static const NvrtcApi& api = *[] {
    const auto* loaded = new NvrtcApi(cat("libnvrtc.so.", kMajorVersion), "CUDA's compiler NVRTC");
    // NVRTC loads this by name, but does not look in the plug-in's run path as the plug-in does.
    int major = 0;
    int minor = 0;
    loaded->nvrtcVersion(&major, &minor);
    dlopen(cat("libnvrtc-builtins.so.", major, ".", minor).c_str(), RTLD_NOW | RTLD_LOCAL);
    return loaded;
  }();
  return api;
}

const BlasApi& blas() {
  static const auto& api = *new BlasApi(cat("libcublasLt.so.", kMajorVersion), "cuBLASLt");
  return api;
}

void check(CUresult code, std::string_view call) {
  if (code == CUDA_SUCCESS) return;
  const char* name = nullptr;
  if (driver().cuGetErrorName(code, &name) != CUDA_SUCCESS) name = nullptr;
  throw Failure(
      cat(call, " failed with ", name != nullptr ? name : cat("error ", static_cast<int>(code))),
      code == CUDA_ERROR_OUT_OF_MEMORY ? LT_OUT_OF_MEMORY : LT_FAILED);
}

void check(nvrtcResult code, std::string_view call) {
  if (code != NVRTC_SUCCESS)
    throw Failure(cat(call, " failed with ", nvrtc().nvrtcGetErrorString(code)));
}

void check(cublasStatus_t code, std::string_view call) {
  if (code == CUBLAS_STATUS_SUCCESS) return;
  throw Failure(cat(call, " failed with ", blas().cublasLtGetStatusName(code)),
                code == CUBLAS_STATUS_ALLOC_FAILED ? LT_OUT_OF_MEMORY : LT_FAILED);
}

}  // namespace lt::cuda
