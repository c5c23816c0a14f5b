#pragma once

// A large primitive's kernel with the numbers and the memory of one launch.

#include <lt/shape.h>

#include <array>
#include <bit>

#include <algorithm>
#include <optional>
#include "device/cpu/host_buffer.h"
#include "ir/plan/kernel.h"
#include "kernels/dense.h"
#include "kernels/strided.h"

namespace lt::device {

/// An operand with its numbers known.
class Operand {
 public:
  Operand(const ir::KernelOperand& operand, std::span<const std::int64_t> arguments,
          std::span<std::byte* const> pointers)
      : rank_(operand.sizes.size()),
        offset_(ir::resolve(operand.offset, arguments)),
        dtype_(operand.dtype),
        data_(pointers[operand.buffer] + (offset_ * size_of(dtype_))) {
    for (std::size_t i = 0; i < rank_; ++i) {
      sizes_[i] = ir::resolve(operand.sizes[i], arguments);
      strides_[i] = ir::resolve(operand.strides[i], arguments);
    }
  }

  /// Counts from the end: 1 is the last.
  std::int64_t size(std::size_t back) const { return sizes_[rank_ - back]; }
  std::span<const std::int64_t> sizes() const { return {sizes_.data(), rank_}; }
  std::span<const std::int64_t> batch() const { return {sizes_.data(), rank_ - 2}; }
  kernels::Strided strided() const { return {data_, dtype_, {strides_.data(), rank_}}; }
  /// For an operand that is known to have no gaps.
  kernels::Dense dense() const {
    std::int64_t count = 1;
    for (const std::int64_t size : sizes()) count *= size;
    return {data_, dtype_, count};
  }
  /// For the form of its last `dimensions` dimensions. `base` is the offset of its binding.
  PackKey key(PackKey::Format format, std::size_t base, std::size_t dimensions) const {
    PackKey key{format, static_cast<std::int64_t>(base + (offset_ * size_of(dtype_)))};
    std::copy_n(&sizes_[rank_ - dimensions], dimensions, key.sizes.begin());
    std::copy_n(&strides_[rank_ - dimensions], dimensions, key.strides.begin());
    key.rank = dimensions;
    return key;
  }

 private:
  std::size_t rank_;
  std::int64_t offset_;
  DType dtype_;
  const std::byte* data_;
  std::array<std::int64_t, max_rank> sizes_;
  std::array<std::int64_t, max_rank> strides_;
};

struct LargeLaunch {
  Operand operand(std::size_t i) const { return {kernel->operands[i], arguments, pointers}; }
  const Binding& binding_of(std::size_t operand) const {
    return bindings[kernel->operands[operand].buffer];
  }

  template <class Struct>
  const Struct& attributes() const {
    return kernel->attributes.as<Struct>();
  }
  /// The value of an attribute in this launch.
  std::int64_t number(const Dim& size) const { return ir::evaluate(size, arguments); }
  double real(const ir::Constant& constant) const {
    return ir::real_of(number(constant.bits), constant.dtype);
  }

  /// Null for one of several results that is not needed.
  template <class T = std::byte, class Which = int>
  T* result(Which which = 0) const {
    const int buffer = kernel->results[static_cast<std::size_t>(which)].buffer;
    return buffer != LT_NONE ? reinterpret_cast<T*>(pointers[buffer]) : nullptr;
  }
  std::int64_t result_size(std::size_t axis) const {
    return ir::resolve(kernel->results[0].sizes[axis], arguments);
  }

  const ir::Kernel* kernel;
  std::span<const std::int64_t> arguments;
  std::span<std::byte* const> pointers;
  int threads;
  std::span<const Binding> bindings;
  kernels::Epilogue epilogue{};
  /// Where the kernel reports the position of data that it refuses.
  std::optional<std::int64_t>* failure = nullptr;
};

/// The largest launch of a kernel.
struct LargestLaunch {
  /// The product of an operand's last sizes, each counted as 1 at least.
  double elements(std::size_t operand, std::size_t dimensions = max_rank) const {
    const std::span sizes(kernel->operands[operand].sizes);
    double count = 1;
    for (const lt_number& size : sizes.last(std::min(dimensions, sizes.size())))
      count *= static_cast<double>(std::max<std::int64_t>(ir::resolve(size, arguments), 1));
    return count;
  }
  double result_size(std::size_t result, std::size_t axis) const {
    return static_cast<double>(ir::resolve(kernel->results[result].sizes[axis], arguments));
  }

  const ir::Kernel* kernel;
  std::span<const std::int64_t> arguments;
  int threads;
};

}  // namespace lt::device
