#pragma once

#include <string>

#include "device/cuda/queue.h"
#include "device/gpu/runtime/backend.h"

namespace lt::cuda {

/// The name of a compute capability such as 90, "sm_90". Throws a Failure if NVRTC does not have
/// it.
std::string architecture_for(int capability);
/// Says which compiler `compile` uses, and how, for a GPU such as "sm_90".
std::string compiler_identity(const std::string& architecture);
/// Compiles CUDA C++ to the GPU's machine code, which any driver of the same major version loads.
std::string compile(const std::string& text, const std::string& architecture);

/// A kernel on the device. Its words are the number of groups, their size, and its arguments.
class Module final : public gpu::Module, public Launcher {
 public:
  Module(CUcontext context, std::string binary);
  ~Module() override;

  std::size_t group_limit() const override;
  std::string binary() const override { return binary_; }
  void enqueue(CUstream stream, std::span<const std::uint64_t> words) const override;

 private:
  CUcontext context_;
  std::string binary_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

}  // namespace lt::cuda
