// The CPU's rows for ir/primitives/quantized.h.

#include <array>

#include "device/cpu/kernel_table.h"
#include "ir/primitives/quantized.h"
#include "kernels/quantized/quantized_matmul.h"

namespace lt::device {
namespace {

static_assert(kernels::QuantizedMatrix::kPanel == ir::kPanelRows &&
              kernels::QuantizedMatrix::kChunk == ir::kChunkColumns);

template <class T>
const T* plane_at(const LargeLaunch& launch, int place) {
  return place < 0 ? nullptr : static_cast<const T*>(launch.operand(1 + place).dense().data);
}

void quantized_matmul(const LargeLaunch& launch) {
  const auto& format = launch.attributes<ir::QuantizedFormat>();
  const ir::QuantizedFormat::Places places = format.places();
  const Operand x = launch.operand(0);
  kernels::quantized_matmul(
      {.weight = {.rows = format.rows,
                  .columns = format.columns,
                  .bits = format.bits,
                  .group = format.group,
                  .groups_per_scale = format.groups_per_scale,
                  .words = plane_at<std::uint32_t>(launch, 0),
                  .scale_type = launch.kernel->operands[2].dtype,
                  .scales = plane_at<void>(launch, 1),
                  .offsets = plane_at<void>(launch, places.offsets),
                  .zero_points = plane_at<std::uint8_t>(launch, places.zero_points),
                  .scale_factors = plane_at<std::int8_t>(launch, places.scale_factors),
                  .offset_factors = plane_at<std::int8_t>(launch, places.offset_factors)},
       .m = x.size(2),
       .x = static_cast<const float*>(x.dense().data),
       .out = launch.result<float>(),
       .transposed = format.transposed,
       .may_round = launch.kernel->precision >= Precision::int8,
       .epilogue = launch.epilogue},
      launch.threads);
}

double quantized_matmul_bytes(const LargestLaunch& launch) {
  return kernels::quantized_matmul_bytes(launch.result_size(0, 0), launch.elements(0, 1));
}

constexpr std::array kEntries = {
    KernelEntry{.primitive = &prim::quantized_matmul,
                .run = quantized_matmul,
                .working_bytes = quantized_matmul_bytes,
                .takes_epilogue = true},
};

}  // namespace

std::span<const KernelEntry> quantized_kernels() { return kEntries; }

}  // namespace lt::device
