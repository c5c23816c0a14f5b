#include "device/cpu/prepacking.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "device/cpu/host_buffer.h"
#include "ir/primitives/products.h"

namespace lt::device {
namespace {

/// The matrix, if the use reads a buffer of so many bytes whole, and only in packed form.
std::optional<PackKey> packed_form(const ConstantUse& use, std::int64_t bytes) {
  if (use.kernel == nullptr || use.kernel->primitive != prim::matmul) return {};
  const ir::Kernel& kernel = *use.kernel;
  const ir::KernelOperand& b = kernel.operands[1];
  if (b.buffer != use.buffer || !is_weight(b) || kernel.operands[0].buffer == use.buffer ||
      std::ranges::count(kernel.loop.instructions, use.buffer, &lt_instruction::buffer) != 0)
    return {};
  const std::int64_t k = b.sizes.end()[-2].value;
  const std::int64_t n = b.sizes.back().value;
  const std::int64_t row_stride = b.strides.end()[-2].value;
  const std::int64_t column_stride = b.strides.back().value;
  const bool dense =
      (row_stride == n && column_stride == 1) || (row_stride == 1 && column_stride == k);
  if (k <= 1 || n <= 1 || !dense || std::cmp_not_equal(k * n * size_of(b.dtype), bytes)) return {};
  return PackKey{PackKey::Format::matmul_panels, 0, {k, n}, {row_stride, column_stride}};
}

}  // namespace

bool is_one_matrix(const ir::KernelOperand& operand) {
  for (std::size_t i = 0; i + 2 < operand.sizes.size(); ++i) {
    if (!ir::is_known(operand.strides[i], 0) && !ir::is_known(operand.sizes[i], 1)) return false;
  }
  return true;
}

bool is_frozen(const ir::KernelOperand& operand, std::size_t dimensions) {
  const auto is_fixed = [](const lt_number& number) { return number.argument == LT_NONE; };
  return operand.is_constant && is_fixed(operand.offset) &&
         std::ranges::all_of(std::span(operand.sizes).last(dimensions), is_fixed) &&
         std::ranges::all_of(std::span(operand.strides).last(dimensions), is_fixed);
}

BufferRef prepacked_if_possible(BufferRef constant, std::int64_t bytes,
                                std::span<const ConstantUse> uses) {
  if (uses.empty()) return constant;
  const std::optional<PackKey> form = packed_form(uses.front(), bytes);
  const auto agrees = [&](const ConstantUse& use) { return packed_form(use, bytes) == form; };
  if (!form || !std::ranges::all_of(uses, agrees)) return constant;
  return HostBuffer::prepacked_for(std::static_pointer_cast<HostBuffer>(constant), *form);
}

}  // namespace lt::device
