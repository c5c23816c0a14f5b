#pragma once

#include "kernels/quantized/quantized_matmul.h"

namespace lt::kernels {

/// Of one segment of a rounded row.
struct RoundedScale {
  float scale;
  float sum;  ///< Of its codes, which a weight's bias multiplies.
};

/// Rows whose elements are codes from -127 to 127, with a scale for each chunk. The codes of
/// columns 2i and 2i + 1 add up to at most 128 in magnitude, which costs a third of a bit. Their
/// products with any two unsigned bytes then add up within 16 bits, as x86 needs.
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

}  // namespace lt::kernels
