#pragma once

#include "device/cuda/blas.h"
#include "device/cuda/queue.h"
#include "device/gpu/runtime/backend.h"

namespace lt::cuda {

extern const gpu::Dialect kCudaC;

/// A GPU, in its primary context, which is the one that other libraries in the process use.
class Backend final : public gpu::Backend {
 public:
  explicit Backend(int ordinal);

  const gpu::Hardware& hardware() const override { return hardware_; }
  const gpu::Dialect& dialect() const override { return kCudaC; }

  gpu::Memory allocate(std::size_t bytes) override;
  void free(gpu::Memory memory) noexcept override;
  void check_ownership(gpu::Memory memory, std::size_t bytes) override;

  void upload(gpu::Memory to, const void* from, std::size_t bytes) override;
  void download(void* to, gpu::Memory from, std::size_t offset, std::size_t bytes) override;
  void copy(gpu::Memory to, gpu::Memory from, std::size_t offset, std::size_t bytes) override;
  void synchronize() override;

  std::shared_ptr<gpu::Module> build(const std::string& text) override;
  std::shared_ptr<gpu::Module> load(const std::string& binary) override;
  void launch(const std::shared_ptr<gpu::Module>& module, const gpu::Grid& grid,
              const gpu::Arguments& arguments) override;

  bool multiply(gpu::Device& device, const gpu::Matmul& matmul) override {
    return blas_.multiply(device, matmul);
  }

 private:
  int ordinal_;
  CUdevice device_;
  std::string architecture_;  ///< Such as "sm_90".
  gpu::Hardware hardware_;
  CUcontext context_;
  CUmemoryPool memory_;
  Queue queue_;
  Blas blas_;
};

}  // namespace lt::cuda
