#include "device/cuda/module.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "device/gpu/runtime/exit.h"

namespace lt::cuda {
namespace {

/// Results must not depend on what the compiler chooses to fuse. Division, square roots and
/// subnormals are exact by default.
std::vector<std::string> options_for(const std::string& architecture) {
  return {"--gpu-architecture=" + architecture, "--std=c++17", "--fmad=false",
          "--disable-warnings"};
}

struct DestroyProgram {
  void operator()(nvrtcProgram program) const { nvrtc().nvrtcDestroyProgram(&program); }
};

std::string read(nvrtcProgram program, auto get_size, auto get) {
  std::size_t size = 0;
  check(get_size(program, &size), "reading NVRTC's output");
  std::string bytes(size, '\0');
  check(get(program, bytes.data()), "reading NVRTC's output");
  return bytes;
}

}  // namespace

std::string architecture_for(int capability) {
  int count = 0;
  check(nvrtc().nvrtcGetNumSupportedArchs(&count), "nvrtcGetNumSupportedArchs");
  std::vector<int> supported(count);
  check(nvrtc().nvrtcGetSupportedArchs(supported.data()), "nvrtcGetSupportedArchs");
  if (std::ranges::count(supported, capability) == 0) {
    throw Failure(cat("this NVRTC compiles for GPUs from sm_", supported.at(0), " to sm_",
                      supported.back(), ", but not for sm_", capability));
  }
  return cat("sm_", capability);
}

std::string compiler_identity(const std::string& architecture) {
  int major = 0;
  int minor = 0;
  check(nvrtc().nvrtcVersion(&major, &minor), "nvrtcVersion");
  std::string identity = cat("NVRTC ", major, ".", minor);
  for (const std::string& option : options_for(architecture)) identity += " " + option;
  return identity;
}

std::string compile(const std::string& text, const std::string& architecture) {
  const NvrtcApi& api = nvrtc();
  nvrtcProgram program = nullptr;
  check(api.nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr),
        "nvrtcCreateProgram");
  const std::unique_ptr<std::remove_pointer_t<nvrtcProgram>, DestroyProgram> owned(program);
  const std::vector<std::string> options = options_for(architecture);
  std::vector<const char*> words;
  words.reserve(options.size());
  for (const std::string& option : options) words.push_back(option.c_str());
  const nvrtcResult code =
      api.nvrtcCompileProgram(program, static_cast<int>(words.size()), words.data());
  gpu::renew_exit_handler();
  if (code != NVRTC_SUCCESS) {
    throw Failure(cat("NVRTC failed for ", architecture, " with ", api.nvrtcGetErrorString(code),
                      ": ", read(program, api.nvrtcGetProgramLogSize, api.nvrtcGetProgramLog)));
  }
  return read(program, api.nvrtcGetCUBINSize, api.nvrtcGetCUBIN);
}

Module::Module(CUcontext context, std::string binary)
    : context_(context), binary_(std::move(binary)) {
  const ContextScope scope(context_);
  check(driver().cuModuleLoadData(&module_, binary_.data()), "cuModuleLoadData");
  const CUresult code = driver().cuModuleGetFunction(&function_, module_, "run");
  if (code != CUDA_SUCCESS) driver().cuModuleUnload(module_);
  check(code, "cuModuleGetFunction");
}

Module::~Module() {
  const ContextScope scope(context_);
  // The kernel may still be running. To wait for the default stream is to wait for ours too.
  driver().cuStreamSynchronize(nullptr);
  driver().cuModuleUnload(module_);
}

std::size_t Module::group_limit() const {
  const ContextScope scope(context_);
  int limit = 0;
  check(driver().cuFuncGetAttribute(&limit, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function_),
        "cuFuncGetAttribute");
  return limit;
}

void Module::enqueue(CUstream stream, std::span<const std::uint64_t> words) const {
  std::vector<void*> arguments;
  arguments.reserve(words.size());
  for (const std::uint64_t& word : words.subspan(2))
    arguments.push_back(const_cast<std::uint64_t*>(&word));
  check(driver().cuLaunchKernel(function_, words[0], 1, 1, words[1], 1, 1, 0, stream,
                                arguments.data(), nullptr),
        "cuLaunchKernel");
}

}  // namespace lt::cuda
