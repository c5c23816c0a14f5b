#pragma once

#include "kernels/quantized/decode.h"
#include "kernels/quantized/rounding.h"

namespace lt::kernels {

/// Writes the products of `count` rows with one panel, whose 16 results for each row must all have
/// room. `scratch` has an entry for each segment.
void multiply_rounded(const RoundedRows& rows, std::int64_t count, const QuantizedMatrix& weight,
                      std::int64_t panel, SegmentScales* scratch, float* out,
                      std::int64_t out_stride);

}  // namespace lt::kernels
