#include "device/cpu/kernel_table.h"

#include <algorithm>

namespace lt::device {

const KernelEntry* find_kernel(ir::Op primitive) {
  for (const auto family : {product_kernels, convolution_kernels, integer_kernels,
                            quantized_kernels, selection_kernels, linalg_kernels}) {
    for (const KernelEntry& entry : family()) {
      if (primitive == *entry.primitive) return &entry;
    }
  }
  return nullptr;
}

std::string cpu_objection(const ir::Kernel& kernel) {
  const KernelEntry* entry = find_kernel(kernel.primitive);
  const bool widens = std::ranges::any_of(kernel.operands, &ir::KernelOperand::is_widened);
  const bool is_taken = entry != nullptr && (entry->takes_epilogue || !kernel.has_epilogue) &&
                        (entry->widens_operands || !widens) &&
                        (entry->suits == nullptr || entry->suits(kernel));
  return is_taken ? "" : "cpu has no such kernel";
}

}  // namespace lt::device
