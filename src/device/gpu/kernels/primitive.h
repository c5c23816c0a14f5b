#pragma once

// The large primitives that run on the device, each as a function that queues its kernels.

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "device/gpu/kernels/kernel.h"

namespace lt::gpu {

struct Epilogue;

/// An `lt_operand` with its buffer and sizes resolved for one launch.
struct Operand {
  const lt_buffer* buffer;
  int type;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset;
};

/// An `lt_primitive` with its operands and sizes resolved for one launch. At least one of its
/// results is wanted and not empty.
struct PrimitiveArgs {
  std::int64_t attribute(std::string_view name) const { return attributes.at(name).at(0); }
  const lt_buffer* result() const { return results[0]; }

  int type;
  std::vector<Operand> operands{};
  std::vector<const lt_buffer*> results{};   ///< Null where nobody needs one.
  std::vector<std::int64_t> result_sizes{};  ///< Of the first.
  /// By the names that lt/driver.h gives.
  std::map<std::string_view, std::vector<std::int64_t>> attributes{};
  int precision = 0;
  const Epilogue* epilogue = nullptr;
  const lt_launch* launch = nullptr;
};

std::int64_t product(std::span<const std::int64_t> sizes);

void run_matmul(Device& device, const PrimitiveArgs& args);
void run_quantized_matmul(Device& device, const PrimitiveArgs& args);
void run_convolution(Device& device, const PrimitiveArgs& args);
void run_filter_gradient(Device& device, const PrimitiveArgs& args);
void run_attention(Device& device, const PrimitiveArgs& args);
void run_attention_gradient(Device& device, const PrimitiveArgs& args);
void run_scatter(Device& device, const PrimitiveArgs& args);
void run_scan(Device& device, const PrimitiveArgs& args);
void run_search(Device& device, const PrimitiveArgs& args);
void run_count(Device& device, const PrimitiveArgs& args);
void run_nonzero(Device& device, const PrimitiveArgs& args);
void run_histogram(Device& device, const PrimitiveArgs& args);
void run_argsort(Device& device, const PrimitiveArgs& args);
void run_unique(Device& device, const PrimitiveArgs& args);
void run_svd(Device& device, const PrimitiveArgs& args);
void run_eigh(Device& device, const PrimitiveArgs& args);

/// Nothing if the primitive runs on the device. Otherwise why not, or an empty text.
std::optional<std::string_view> objection_to(const lt_primitive& primitive);
/// Compiles nothing yet: which kernels a primitive needs depends on the sizes, so they are compiled
/// when it is launched.
std::unique_ptr<lt_kernel> make_primitive(const lt_primitive& primitive);

}  // namespace lt::gpu
