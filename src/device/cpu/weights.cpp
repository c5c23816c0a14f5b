#include "device/cpu/weights.h"

#include <algorithm>
#include <span>
#include <utility>

#include "device/cpu/host_buffer.h"

namespace lt::device {

bool is_one_matrix(const ir::KernelOperand& operand) {
  for (std::size_t i = 0; i + 2 < operand.sizes.size(); ++i) {
    if (!ir::is_known(operand.strides[i], 0) && !ir::is_known(operand.sizes[i], 1)) return false;
  }
  return true;
}

bool is_frozen(const ir::KernelOperand& operand, std::size_t dimensions) {
  const auto is_fixed = [](const lt_number& number) { return number.argument == LT_NONE; };
  return operand.constant && is_fixed(operand.offset) &&
         std::ranges::all_of(std::span(operand.sizes).last(dimensions), is_fixed) &&
         std::ranges::all_of(std::span(operand.strides).last(dimensions), is_fixed);
}

std::optional<MatrixLayout> sole_packed_use(const ir::Kernel& kernel, int buffer,
                                            std::int64_t bytes) {
  if (kernel.large != ir::Op::matmul) return {};
  const ir::KernelOperand& b = kernel.operands[1];
  if (b.buffer != buffer || !is_weight(b) || kernel.operands[0].buffer == buffer ||
      std::ranges::count(kernel.loop.instructions, buffer, &lt_instruction::buffer) != 0)
    return {};
  const std::array matrix = {b.sizes.end()[-2].value, b.sizes.back().value,
                             b.strides.end()[-2].value, b.strides.back().value};
  const auto [k, n, row_stride, column_stride] = matrix;
  const bool dense =
      (row_stride == n && column_stride == 1) || (row_stride == 1 && column_stride == k);
  const bool whole = k > 1 && n > 1 && dense && std::cmp_equal(k * n * size_of(b.dtype), bytes);
  return whole ? std::optional(matrix) : std::nullopt;
}

BufferRef packed_stand_in(const BufferRef& weight, const MatrixLayout& matrix) {
  const auto [k, n, row_stride, column_stride] = matrix;
  return HostBuffer::stand_in_for(std::static_pointer_cast<HostBuffer>(weight),
                                  {0, k, n, row_stride, column_stride});
}

BufferRef readable(BufferRef buffer) {
  if (buffer->device() != ir::kCpu) return buffer;
  BufferRef restored = on_host(*buffer).restored();
  if (restored) return restored;
  return buffer;
}

}  // namespace lt::device
