#pragma once

// CUDA's three libraries, each loaded when it is first needed, with errors as exceptions.

#include <cublasLt.h>
#include <cuda.h>
#include <nvrtc.h>

#include <string>
#include <string_view>

#include "device/gpu/failure.h"
#include "device/gpu/text.h"

namespace lt::cuda {

using gpu::cat;
using gpu::Failure;

/// A shared library, which stays loaded for good.
class Library {
 public:
  /// Throws a Failure that names `what` as missing.
  Library(const std::string& file, std::string_view what);

 protected:
  void* find(const char* symbol) const;

 private:
  std::string file_;
  void* handle_;
};

// The headers rename some functions to their latest version, so the name is expanded first.
#define LT_SYMBOL_OF(function) #function
#define LT_IMPORT(function)        \
  decltype(&::function) function = \
      reinterpret_cast<decltype(&::function)>(find(LT_SYMBOL_OF(function)))

struct DriverApi : Library {
  using Library::Library;
  LT_IMPORT(cuInit);
  LT_IMPORT(cuDriverGetVersion);
  LT_IMPORT(cuGetErrorName);
  LT_IMPORT(cuDeviceGet);
  LT_IMPORT(cuDeviceGetCount);
  LT_IMPORT(cuDeviceGetName);
  LT_IMPORT(cuDeviceGetAttribute);
  LT_IMPORT(cuDeviceTotalMem);
  LT_IMPORT(cuDevicePrimaryCtxRetain);
  LT_IMPORT(cuCtxPushCurrent);
  LT_IMPORT(cuCtxPopCurrent);
  LT_IMPORT(cuStreamCreate);
  LT_IMPORT(cuStreamSynchronize);
  LT_IMPORT(cuStreamBeginCapture);
  LT_IMPORT(cuStreamEndCapture);
  LT_IMPORT(cuGraphInstantiateWithFlags);
  LT_IMPORT(cuGraphLaunch);
  LT_IMPORT(cuGraphDestroy);
  LT_IMPORT(cuGraphExecDestroy);
  LT_IMPORT(cuMemPoolCreate);
  LT_IMPORT(cuMemPoolSetAttribute);
  LT_IMPORT(cuMemAllocFromPoolAsync);
  LT_IMPORT(cuMemFreeAsync);
  LT_IMPORT(cuMemcpyHtoDAsync);
  LT_IMPORT(cuMemcpyDtoHAsync);
  LT_IMPORT(cuMemcpyDtoDAsync);
  LT_IMPORT(cuPointerGetAttribute);
  LT_IMPORT(cuModuleLoadData);
  LT_IMPORT(cuModuleUnload);
  LT_IMPORT(cuModuleGetFunction);
  LT_IMPORT(cuFuncGetAttribute);
  LT_IMPORT(cuLaunchKernel);
};

struct NvrtcApi : Library {
  using Library::Library;
  LT_IMPORT(nvrtcVersion);
  LT_IMPORT(nvrtcGetNumSupportedArchs);
  LT_IMPORT(nvrtcGetSupportedArchs);
  LT_IMPORT(nvrtcGetErrorString);
  LT_IMPORT(nvrtcCreateProgram);
  LT_IMPORT(nvrtcDestroyProgram);
  LT_IMPORT(nvrtcCompileProgram);
  LT_IMPORT(nvrtcGetProgramLogSize);
  LT_IMPORT(nvrtcGetProgramLog);
  LT_IMPORT(nvrtcGetCUBINSize);
  LT_IMPORT(nvrtcGetCUBIN);
};

struct BlasApi : Library {
  using Library::Library;
  LT_IMPORT(cublasLtCreate);
  LT_IMPORT(cublasLtGetStatusName);
  LT_IMPORT(cublasLtMatmulDescCreate);
  LT_IMPORT(cublasLtMatmulDescDestroy);
  LT_IMPORT(cublasLtMatmulDescSetAttribute);
  LT_IMPORT(cublasLtMatrixLayoutCreate);
  LT_IMPORT(cublasLtMatrixLayoutDestroy);
  LT_IMPORT(cublasLtMatrixLayoutSetAttribute);
  LT_IMPORT(cublasLtMatmulPreferenceCreate);
  LT_IMPORT(cublasLtMatmulPreferenceDestroy);
  LT_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  LT_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  LT_IMPORT(cublasLtMatmul);
};

#undef LT_IMPORT
#undef LT_SYMBOL_OF

/// The major version of the toolkit that the plug-in is built with, which its libraries must have.
inline constexpr int kMajorVersion = CUDA_VERSION / 1000;

const DriverApi& driver();
const NvrtcApi& nvrtc();
const BlasApi& blas();

// Each throws a Failure unless the code, which `call` returned, means success.
void check(CUresult code, std::string_view call);
void check(nvrtcResult code, std::string_view call);
void check(cublasStatus_t code, std::string_view call);

/// Makes a context this thread's current one for a scope. The host program's own comes back after
/// it. If that fails, so does the next call, with a better message.
class ContextScope {
 public:
  explicit ContextScope(CUcontext context)
      : api_(&driver()), is_pushed_(api_->cuCtxPushCurrent(context) == CUDA_SUCCESS) {}
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope() {
    CUcontext own = nullptr;
    if (is_pushed_) api_->cuCtxPopCurrent(&own);
  }

 private:
  const DriverApi* api_;
  bool is_pushed_;
};

inline CUdeviceptr as_address(const void* memory) { return reinterpret_cast<CUdeviceptr>(memory); }
// NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA has addresses as both.
inline void* as_pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

}  // namespace lt::cuda
