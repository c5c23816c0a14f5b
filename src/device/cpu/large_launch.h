#pragma once

// A large primitive's kernel with the numbers and the memory of one launch.

#include <lt/shape.h>

#include <array>
#include <bit>

#include "device/cpu/host_buffer.h"
#include "ir/kernel.h"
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
  HostBuffer::MatrixKey key() const {
    return {offset_ * static_cast<std::int64_t>(size_of(dtype_)), size(2), size(1),
            strides_[rank_ - 2], strides_[rank_ - 1]};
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
  std::int64_t number(const lt_number& number) const { return ir::resolve(number, arguments); }
  std::int64_t value() const { return number(kernel->value); }
  double real_value() const { return std::bit_cast<double>(value()); }
  std::int64_t result_size(std::size_t axis) const { return number(kernel->result_sizes[axis]); }

  template <class T = std::byte>
  T* result() const {
    return reinterpret_cast<T*>(pointers[kernel->result]);
  }

  /// One of several results, or null if it is not needed.
  template <class T = std::byte, class Which>
  T* result(Which which) const {
    const auto i = static_cast<std::size_t>(which);
    const bool needed = i < kernel->results.size() && kernel->results[i] != LT_NONE;
    return needed ? reinterpret_cast<T*>(pointers[kernel->results[i]]) : nullptr;
  }

  const ir::Kernel* kernel;
  std::span<const std::int64_t> arguments;
  std::span<std::byte* const> pointers;
  int threads;
  std::span<const Binding> bindings;
};

}  // namespace lt::device
