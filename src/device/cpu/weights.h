#pragma once

// Which operands are weights, and how a compiled function avoids holding one both as it came and
// packed.

#include <array>
#include <cstdint>
#include <optional>

#include "device/driver.h"

namespace lt::device {

/// Whether a whole batch is multiplied by one matrix.
bool is_one_matrix(const ir::KernelOperand& operand);
/// Whether its last dimensions hold the same elements in every launch.
bool is_frozen(const ir::KernelOperand& operand, std::size_t dimensions);
inline bool is_weight(const ir::KernelOperand& operand) {
  return is_one_matrix(operand) && is_frozen(operand, 2);
}

/// Two sizes and their strides.
using MatrixLayout = std::array<std::int64_t, 4>;

/// The matrix, if the kernel reads one of its buffers, of so many bytes,
/// whole and only in packed form.
std::optional<MatrixLayout> sole_packed_use(const ir::Kernel& kernel, int buffer,
                                            std::int64_t bytes);

/// For a CPU buffer that has no other use, in any kernel that it is given to.
BufferRef packed_stand_in(const BufferRef& weight, const MatrixLayout& matrix);
/// The buffer itself, or for a stand-in one that can be read.
BufferRef readable(BufferRef buffer);

}  // namespace lt::device
