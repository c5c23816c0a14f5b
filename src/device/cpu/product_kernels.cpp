// The CPU's rows for ir/primitives/products.h.

#include <algorithm>
#include <array>

#include "device/cpu/kernel_table.h"
#include "device/cpu/prepacking.h"
#include "ir/primitives/products.h"
#include "kernels/attention/attention.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/winograd.h"
#include "kernels/matmul/matmul.h"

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
  kernels::matmul({.dtype = launch.kernel->dtype,
                   .batch = a.batch(),
                   .m = a.size(2),
                   .n = b.size(1),
                   .k = a.size(1),
                   .a = a.strided(),
                   .b = b.strided(),
                   .packed_b = weight.packed.get(),
                   .c = launch.result(),
                   .epilogue = launch.epilogue},
                  launch.threads);
}

double matmul_bytes(const LargestLaunch& launch) {
  if (is_weight(launch.kernel->operands[1])) return 0;
  return kernels::packed_bytes(launch.kernel->dtype, launch.elements(0, 1), launch.elements(1, 1));
}

/// Its filters are transformed once and kept, which only pays for frozen ones.
bool may_use_winograd(const ir::Kernel& convolution) {
  return convolution.precision >= Precision::relaxed && is_frozen(convolution.operands[1], 4);
}

/// False if the convolution is still to be computed.
bool try_winograd(const LargeLaunch& launch, const kernels::Convolution& problem) {
  const int tile = may_use_winograd(*launch.kernel) ? kernels::winograd_tile(problem) : 0;
  if (tile == 0 || problem.batch == 0) return false;
  const Binding& filters = launch.binding_of(1);
  const auto format = tile == 4 ? PackKey::Format::winograd_4x4 : PackKey::Format::winograd_2x2;
  const auto transform = [&] { return kernels::winograd_filters(problem, tile, launch.threads); };
  const HostBuffer::Packed transformed =
      on_host(*filters.buffer).packed(launch.operand(1).key(format, filters.offset, 4), transform);
  return kernels::winograd(problem, tile, *transformed, launch.threads);
}

void convolution(const LargeLaunch& launch) {
  const auto& [stride, padding, dilation, groups] = launch.attributes<ir::Convolution>();
  const Operand input = launch.operand(0);
  const Operand weight = launch.operand(1);
  const auto pair = [&](const std::vector<Dim>& sizes) {
    return kernels::Convolution::Pair{launch.number(sizes[0]), launch.number(sizes[1])};
  };
  const kernels::Convolution problem{.dtype = launch.kernel->dtype,
                                     .batch = input.size(4),
                                     .in_channels = input.size(3),
                                     .out_channels = weight.size(4),
                                     .groups = launch.number(groups),
                                     .in_size = {input.size(2), input.size(1)},
                                     .out_size = {launch.result_size(2), launch.result_size(3)},
                                     .kernel = {weight.size(2), weight.size(1)},
                                     .stride = pair(stride),
                                     .padding = pair(padding),
                                     .dilation = pair(dilation),
                                     .input = input.strided(),
                                     .weight = weight.strided(),
                                     .out = launch.result()};
  if (!try_winograd(launch, problem)) kernels::convolution(problem, launch.threads);
}

/// A copy of the weight and a 1x1 kernel's matmul, or else Winograd's bands.
double convolution_bytes(const LargestLaunch& launch) {
  const DType dtype = launch.kernel->dtype;
  const double taps = launch.elements(1, 2);
  const double direct = (launch.elements(1) * static_cast<double>(size_of(dtype))) +
                        kernels::packed_bytes(dtype, launch.elements(1, 3), launch.elements(0, 2));
  if (!may_use_winograd(*launch.kernel) || taps != 9) return direct;
  const double channels = std::max(launch.result_size(0, 1), launch.elements(1, 3) / taps);
  return std::max(
      direct, launch.threads * kernels::winograd_working_bytes(channels, launch.result_size(0, 2),
                                                               launch.result_size(0, 3)));
}

void attention(const LargeLaunch& launch) {
  const auto& [scale, causal] = launch.attributes<ir::Attention>();
  const std::size_t operands = launch.kernel->operands.size();
  const Operand query = launch.operand(0);
  const Operand key = launch.operand(1);
  const Operand value = launch.operand(2);
  const Operand last = launch.operand(operands - 1);
  kernels::attention(
      {.dtype = launch.kernel->dtype,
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
       .lead = causal == ir::Causality::bottom_right ? key.size(2) - query.size(2) : 0},
      launch.threads);
}

constexpr std::array kEntries = {
    KernelEntry{.primitive = &prim::matmul,
                .run = matmul,
                .working_bytes = matmul_bytes,
                .takes_epilogue = true,
                .widens_operands = true},
    KernelEntry{&prim::convolution, convolution, convolution_bytes},
    KernelEntry{&prim::attention, attention},
};

}  // namespace

std::span<const KernelEntry> product_kernels() { return kEntries; }

}  // namespace lt::device
