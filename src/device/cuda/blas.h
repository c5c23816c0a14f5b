#pragma once

#include <array>
#include <map>
#include <memory>
#include <mutex>

#include "device/cuda/queue.h"
#include "device/gpu/kernels/products/matmul.h"

namespace lt::cuda {

/// Products through cuBLASLt, which is loaded for the first of them. It uses the tensor cores for
/// operands of a half type, and for f32 only where the product's precision allows rounding.
class Blas {
 public:
  Blas(CUcontext context, Queue& queue) : context_(context), queue_(&queue) {}

  /// As `gpu::Backend::multiply`.
  bool multiply(gpu::Device& device, gpu::Matmul p);

 private:
  struct Problem;

  /// Null if cuBLASLt has no algorithm for the problem.
  std::shared_ptr<const Launcher> plan_for(gpu::Device& device, const Problem& problem);

  CUcontext context_;
  Queue* queue_;
  std::mutex mutex_;
  cublasLtHandle_t handle_ = nullptr;
  const lt_buffer* workspace_ = nullptr;  ///< Kept for good. Products run one after the other.
  std::map<std::vector<std::int64_t>, std::shared_ptr<const Launcher>> plans_;
};

}  // namespace lt::cuda
