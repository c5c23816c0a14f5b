// The CPU's rows for ir/primitives/integer_products.h.

#include <array>

#include "device/cpu/kernel_table.h"
#include "ir/primitives/integer_products.h"
#include "kernels/products/integer_matmul.h"

namespace lt::device {
namespace {

void integer_matmul(const LargeLaunch& launch) {
  const Operand a = launch.operand(0);
  const Operand b = launch.operand(1);
  const kernels::Matmul product{
      launch.kernel->dtype, a.batch(),   a.size(2), b.size(1),       a.size(1),
      a.strided(),          b.strided(), nullptr,   launch.result(), launch.epilogue};
  kernels::integer_matmul(product, launch.threads);
}

constexpr std::array kEntries = {
    KernelEntry{.primitive = &prim::integer_matmul, .run = integer_matmul, .takes_epilogue = true},
};

}  // namespace

std::span<const KernelEntry> integer_kernels() { return kEntries; }

}  // namespace lt::device
