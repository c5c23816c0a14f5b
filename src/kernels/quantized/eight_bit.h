#pragma once

#include "kernels/quantized/decode.h"

namespace lt::kernels {

/// Of one segment of a rounded row.
struct RoundedScale {
  float scale;
  float sum;  ///< Of its rounded elements, which a weight's bias multiplies.
};

/// Rows whose elements are codes from -127 to 127, with a scale for each chunk.
struct RoundedRows {
  RoundedRows from(std::int64_t row) const {
    return {codes + (row * chunks * QuantizedMatrix::kChunk),
            scales + (row * chunks * segments_per_chunk), chunks, segments_per_chunk};
  }

  std::int8_t* codes;
  RoundedScale* scales;
  std::int64_t chunks, segments_per_chunk;
};

/// Rounds `x` into the first of the rows. A chunk with an element that is not finite gets a NaN
/// for its scale.
void round_row(const float* x, std::int64_t columns, const RoundedRows& rows);

/// Writes the products of `count` rows with one panel, whose 16 results for each row must all have
/// room. `scratch` has an entry for each segment.
void multiply_rounded(const RoundedRows& rows, std::int64_t count, const QuantizedMatrix& weight,
                      std::int64_t panel, SegmentScales* scratch, float* out,
                      std::int64_t out_stride);

}  // namespace lt::kernels
