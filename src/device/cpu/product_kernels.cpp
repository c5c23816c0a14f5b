// The CPU's rows for ir/primitives/products.h.

#include <algorithm>
#include <array>

#include "device/cpu/kernel_table.h"
#include "device/cpu/prepacking.h"
#include "ir/primitives/products.h"
#include "kernels/attention/attention.h"
#include "kernels/matmul/matmul.h"
#include "kernels/products/bf16_matmul.h"
#include "kernels/system/machine.h"

namespace lt::device {
namespace {

/// A smaller matrix is packed in no time, so it is kept only if it is a weight.
constexpr std::size_t kLeastKeptBytes = 4096;

/// The right-hand matrix, if it is packed already or worth packing for later launches.
HostBuffer::Lease packed_matrix(const LargeLaunch& launch, const Operand& b) {
  const ir::KernelOperand& operand = launch.kernel->operands[1];
  if (!operand.is_parameter || !is_one_matrix(operand)) return {};
  const Binding& binding = launch.binding_of(1);
  HostBuffer& buffer = on_host(*binding.buffer);
  const PackKey key = b.key(PackKey::Format::matmul_panels, binding.offset, 2);
  const auto pack = [&] {
    return kernels::pack_matrix(launch.kernel->dtype, b.strided(), b.size(2), b.size(1),
                                launch.threads);
  };
  const std::size_t bytes = b.size(2) * b.size(1) * size_of(operand.dtype);
  if (is_frozen(operand, 2)) return buffer.packed_if_room(key, bytes, pack);
  if (bytes < kLeastKeptBytes) return {};
  return buffer.packed_if_reused(key, bytes, pack);
}

void matmul(const LargeLaunch& launch) {
  const Operand a = launch.operand(0);
  const Operand b = launch.operand(1);
  const HostBuffer::Lease weight = packed_matrix(launch, b);
  const kernels::Matmul product{.dtype = launch.kernel->dtype,
                                .batch = a.batch(),
                                .m = a.size(2),
                                .n = b.size(1),
                                .k = a.size(1),
                                .a = a.strided(),
                                .b = b.strided(),
                                .packed_b = weight.packed.get(),
                                .c = launch.result(),
                                .epilogue = launch.epilogue};
  const bool rounds = launch.kernel->precision >= Precision::bf16 &&
                      is_frozen(launch.kernel->operands[1], 2) &&
                      kernels::machine().prefers_avx512_bf16 && kernels::suits_bf16_matmul(product);
  (rounds ? kernels::bf16_matmul : kernels::matmul)(product, launch.threads);
}

double matmul_bytes(const LargestLaunch& launch) {
  if (is_weight(launch.kernel->operands[1])) return 0;
  return kernels::packed_bytes(launch.kernel->dtype, launch.elements(0, 1), launch.elements(1, 1));
}

/// `operands` counts those of the forward primitive.
kernels::Attention attention_of(const LargeLaunch& launch, const std::array<Operand, 4>& in,
                                std::size_t operands, const ir::Attention& attributes) {
  const auto& [scale, causal] = attributes;
  const auto& [query, key, value, last] = in;
  return {.dtype = launch.kernel->dtype,
          .batch = query.size(4),
          .heads = query.size(3),
          .queries = query.size(2),
          .keys = key.size(2),
          .width = query.size(1),
          .value_width = value.size(1),
          .key_heads = key.size(3),
          .query = query.strided(),
          .key = key.strided(),
          .value = value.strided(),
          .mask = operands == 4 ? last.strided() : kernels::Strided{},
          .causal = causal != ir::Causality::none,
          .scale = launch.real(scale),
          .out = launch.result(),
          .aligns_ends = causal == ir::Causality::bottom_right};
}

void attention(const LargeLaunch& launch) {
  const std::size_t count = launch.kernel->operands.size();
  const std::array in = {launch.operand(0), launch.operand(1), launch.operand(2),
                         launch.operand(count - 1)};
  kernels::attention(attention_of(launch, in, count, launch.attributes<ir::Attention>()),
                     launch.threads);
}

void bounded_attention(const LargeLaunch& launch) {
  const auto& [scale, causal, window] = launch.attributes<ir::BoundedAttention>();
  const std::size_t count = launch.kernel->operands.size() - 1;
  const std::array in = {launch.operand(0), launch.operand(1), launch.operand(2),
                         launch.operand(count - 1)};
  const Operand lengths = launch.operand(count);
  kernels::Attention problem = attention_of(launch, in, count, {scale, causal});
  problem.window = window;
  problem.lengths = lengths.strided();
  kernels::attention(problem, launch.threads);
}

double attention_bytes(const LargestLaunch& launch) {
  const double value_width = launch.elements(2, 1);
  return launch.elements(0) / launch.elements(0, 2) *
         kernels::attention_bytes(launch.kernel->dtype, launch.elements(2, 2) / value_width,
                                  value_width);
}

void attention_gradient(const LargeLaunch& launch) {
  const std::size_t count = launch.kernel->operands.size() - 1;
  const std::array in = {launch.operand(0), launch.operand(1), launch.operand(2),
                         launch.operand(count - 1)};
  const Operand cotangent = launch.operand(count);
  kernels::Strided by_head = cotangent.strided();
  const std::array strides = {by_head.strides[0], by_head.strides[2], by_head.strides[1],
                              by_head.strides[3]};
  by_head.strides = strides;
  const std::size_t size = size_of(launch.kernel->dtype);
  std::byte* key = launch.result() + (in[0].dense().size * size);
  kernels::attention_gradient({attention_of(launch, in, count, launch.attributes<ir::Attention>()),
                               by_head, launch.result(), key, key + (in[1].dense().size * size)},
                              launch.threads);
}

double attention_gradient_bytes(const LargestLaunch& launch) {
  return launch.threads * kernels::attention_gradient_bytes(
                              launch.kernel->dtype, launch.elements(1, 2) / launch.elements(1, 1));
}

constexpr std::array kEntries = {
    KernelEntry{.primitive = &prim::matmul,
                .run = matmul,
                .working_bytes = matmul_bytes,
                .takes_epilogue = true,
                .widens_operands = true},
    KernelEntry{.primitive = &prim::attention,
                .run = attention,
                .working_bytes = attention_bytes,
                .widens_operands = true},
    KernelEntry{.primitive = &prim::bounded_attention,
                .run = bounded_attention,
                .working_bytes = attention_bytes,
                .widens_operands = true},
    KernelEntry{&prim::attention_gradient, attention_gradient, attention_gradient_bytes},
};

}  // namespace

std::span<const KernelEntry> product_kernels() { return kEntries; }

}  // namespace lt::device
