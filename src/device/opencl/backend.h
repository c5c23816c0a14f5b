#pragma once

#include "device/gpu/runtime/backend.h"
#include "device/opencl/api.h"
#include "device/opencl/hardware.h"

namespace lt::opencl {

extern const gpu::Dialect kOpenClC;

/// An OpenCL device, with a context and a queue of its own.
class Backend final : public gpu::Backend {
 public:
  explicit Backend(Hardware hardware);

  const Hardware& hardware() const override { return hardware_; }
  const gpu::Dialect& dialect() const override { return kOpenClC; }

  gpu::Memory allocate(std::size_t bytes) override;
  void free(gpu::Memory memory) noexcept override;

  void upload(gpu::Memory to, const void* from, std::size_t bytes) override;
  void download(void* to, gpu::Memory from, std::size_t offset, std::size_t bytes) override;
  void copy(gpu::Memory to, gpu::Memory from, std::size_t offset, std::size_t bytes) override;
  void synchronize() override;

  std::shared_ptr<gpu::Module> build(const std::string& text) override;
  std::shared_ptr<gpu::Module> load(const std::string& binary) override;
  void launch(const std::shared_ptr<gpu::Module>& module, const gpu::Grid& grid,
              const gpu::Arguments& arguments) override;

  bool multiply(gpu::Device& device, const gpu::Matmul& matmul) override;

 private:
  Hardware hardware_;
  OwnedContext context_;
  OwnedQueue queue_;
};

}  // namespace lt::opencl
