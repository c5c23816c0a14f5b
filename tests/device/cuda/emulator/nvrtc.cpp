// NVRTC: the real one compiles each kernel, but what the caller gets is the host's version of it.

#include <nvrtc.h>

#include <atomic>
#include <vector>

#include "device/cuda/emulator/emulator.h"

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier): the header has named it.
struct _nvrtcProgram {
  std::string text;
  std::string log{};
  std::string image{};
};

namespace {

nvrtcResult compile_for(const std::string& architecture, nvrtcProgram program,
                        std::vector<const char*> options) {
  const std::string option = "--gpu-architecture=" + architecture;
  for (const char*& given : options) {
    if (std::string_view(given).starts_with("--gpu-architecture=")) given = option.c_str();
  }
  nvrtcProgram real = nullptr;
  LT_REAL(LT_NVRTC, nvrtcCreateProgram)(&real, program->text.c_str(), "kernel.cu", 0, nullptr,
                                        nullptr);
  const nvrtcResult code = LT_REAL(LT_NVRTC, nvrtcCompileProgram)(
      real, static_cast<int>(options.size()), options.data());
  std::size_t size = 0;
  LT_REAL(LT_NVRTC, nvrtcGetProgramLogSize)(real, &size);
  program->log.resize(size);
  LT_REAL(LT_NVRTC, nvrtcGetProgramLog)(real, program->log.data());
  LT_REAL(LT_NVRTC, nvrtcGetCUBINSize)(real, &size);
  lt::emulator::require(code != NVRTC_SUCCESS || size > 0, "NVRTC is asked for machine code");
  LT_REAL(LT_NVRTC, nvrtcDestroyProgram)(&real);
  return code;
}

nvrtcResult size_of(const std::string& bytes, std::size_t* size) {
  *size = bytes.size();
  return NVRTC_SUCCESS;
}

nvrtcResult copy_of(const std::string& bytes, char* to) {
  bytes.copy(to, bytes.size());
  return NVRTC_SUCCESS;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name,readability-named-parameter)

// No real version is 0, so what this puts into a cache of kernels never reaches a GPU.
nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 0;
  *minor = CUDA_VERSION;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  return LT_REAL(LT_NVRTC, nvrtcGetNumSupportedArchs)(count);
}
nvrtcResult nvrtcGetSupportedArchs(int* all) {
  return LT_REAL(LT_NVRTC, nvrtcGetSupportedArchs)(all);
}

const char* nvrtcGetErrorString(nvrtcResult code) {
  return LT_REAL(LT_NVRTC, nvrtcGetErrorString)(code);
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* text, const char*, int,
                               const char* const*, const char* const*) {
  *program = new _nvrtcProgram{text};
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete *program;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int count, const char* const* options) {
  for (const char* architecture : {"sm_80", "sm_90"}) {
    const nvrtcResult code = compile_for(architecture, program, {options, options + count});
    if (code != NVRTC_SUCCESS) return code;
  }
  ++std::atomic_ref(lt::emulator::lt_emulator_counters()->compiles);
  program->image = lt::emulator::compile_for_host(program->text);
  return program->image.empty() ? NVRTC_ERROR_INTERNAL_ERROR : NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return size_of(program->log, size);
}
nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* to) { return copy_of(program->log, to); }
nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return size_of(program->image, size);
}
nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* to) { return copy_of(program->image, to); }

// NOLINTEND(readability-inconsistent-declaration-parameter-name,readability-named-parameter)
