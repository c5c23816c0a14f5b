#pragma once

#include <array>

#include "kernels/quantized/quantized_matmul.h"

namespace lt::kernels {

/// For each row of a panel, an element of the segment is `code * scale + bias`.
struct alignas(64) SegmentScales {
  std::array<float, QuantizedMatrix::kPanel> scale, bias;
};

/// Writes those of all of a panel's segments.
void decode_scales(const QuantizedMatrix& weight, std::int64_t panel, SegmentScales* segments);

/// Writes the elements of some chunks of a panel, transposed: a line of 16 for each column.
void decode_chunks(const QuantizedMatrix& weight, std::int64_t panel, Interval chunks, float* lines,
                   std::int64_t line_stride);

}  // namespace lt::kernels
