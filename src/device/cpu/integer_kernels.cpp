// The CPU's rows for ir/primitives/integer_products.h.

#include <array>

#include "device/cpu/kernel_table.h"
#include "ir/primitives/integer_products.h"
#include "kernels/products/byte_matmul.h"
#include "kernels/products/integer_matmul.h"

namespace lt::device {
namespace {

template <void (*Multiply)(const kernels::Matmul&, int)>
void multiply(const LargeLaunch& launch) {
  const Operand a = launch.operand(0);
  const Operand b = launch.operand(1);
  const kernels::Matmul product{
      launch.kernel->dtype, a.batch(),   a.size(2), b.size(1),       a.size(1),
      a.strided(),          b.strided(), nullptr,   launch.result(), launch.epilogue};
  Multiply(product, launch.threads);
}

constexpr std::array kEntries = {
    KernelEntry{.primitive = &prim::integer_matmul,
                .run = multiply<kernels::integer_matmul>,
                .takes_epilogue = true},
    KernelEntry{.primitive = &prim::byte_matmul,
                .run = multiply<kernels::byte_matmul>,
                .takes_epilogue = true},
};

}  // namespace

std::span<const KernelEntry> integer_kernels() { return kEntries; }

}  // namespace lt::device
