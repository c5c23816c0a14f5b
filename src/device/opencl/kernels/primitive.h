#pragma once

// The large primitives that the plug-in implements, each as a function that queues its kernels.

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "device/opencl/kernels/kernel.h"

namespace lt::opencl {

/// An `lt_operand` with its buffer and sizes resolved for one launch.
struct Operand {
  lt_buffer* buffer;
  int type;
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  std::int64_t offset;
};

/// An `lt_primitive` with its operands and sizes resolved for one launch. Its result is not empty.
struct PrimitiveArgs {
  int type;
  std::vector<Operand> operands;
  lt_buffer* result;
  std::vector<std::int64_t> result_sizes;
  /// The first value of each attribute, by the names that lt/driver.h gives.
  std::map<std::string_view, std::int64_t> attributes;
};

std::int64_t product(std::span<const std::int64_t> sizes);

void run_matmul(Device& device, const PrimitiveArgs& args);
void run_scatter(Device& device, const PrimitiveArgs& args);
void run_scan(Device& device, const PrimitiveArgs& args);
void run_search(Device& device, const PrimitiveArgs& args);
void run_count(Device& device, const PrimitiveArgs& args);
void run_nonzero(Device& device, const PrimitiveArgs& args);
void run_histogram(Device& device, const PrimitiveArgs& args);

bool has_primitive(int kind);
/// Compiles nothing yet: which kernels a primitive needs depends on the sizes, so they are compiled
/// when it is launched.
std::unique_ptr<lt_kernel> make_primitive(const lt_primitive& primitive);

}  // namespace lt::opencl
