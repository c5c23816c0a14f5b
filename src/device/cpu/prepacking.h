#pragma once

// Which operands are weights, and how a compiled function avoids holding one both as it came and
// packed for a kernel.

#include "device/driver.h"

namespace lt::device {

/// Whether a whole batch is multiplied by one matrix.
bool is_one_matrix(const ir::KernelOperand& operand);
/// Whether its last dimensions hold the same elements in every launch.
bool is_frozen(const ir::KernelOperand& operand, std::size_t dimensions);

inline bool is_weight(const ir::KernelOperand& operand) {
  return is_one_matrix(operand) && is_frozen(operand, 2);
}

inline bool has_frozen_filters(const ir::Kernel& convolution) {
  return is_frozen(convolution.operands[1], convolution.operands[1].sizes.size());
}
/// Its filters are transformed once and kept, which only pays for frozen ones. Each launch chooses
/// its method from the size of the image, so the weight itself must stay too.
bool may_use_winograd(const ir::Kernel& convolution);

/// As `Driver::prepare_constant`. If every use reads all of the constant as the same right-hand
/// matrix of a matmul, or as the same filters, it becomes a prepacked weight: see `HostBuffer`.
BufferRef prepacked_if_possible(BufferRef constant, std::int64_t bytes,
                                std::span<const ConstantUse> uses);

}  // namespace lt::device
