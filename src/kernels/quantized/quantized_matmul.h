#pragma once

// Products with a quantised matrix. quantized_matmul.cpp divides the result into tiles, decode.cpp
// turns codes and scales into floats, rounding.cpp turns the other operand into codes, and
// eight_bit.cpp multiplies integers.

#include <lt/dtype.h>

#include <cstdint>

#include "kernels/interval.h"
#include "kernels/tile.h"

namespace lt::kernels {

/// The planes that ir/primitives/quantized.h describes. Those that it lacks are null.
struct QuantizedMatrix {
  static constexpr std::int64_t kPanel = 16;
  static constexpr std::int64_t kChunk = 32;

  std::int64_t panels() const { return divide_up(rows, kPanel); }
  std::int64_t chunks() const { return divide_up(columns, kChunk); }
  /// A *segment* is a chunk, or half of one if the groups are that short.
  std::int64_t segments_per_chunk() const { return group < kChunk ? 2 : 1; }
  int default_zero_point() const { return offsets != nullptr ? 0 : 1 << (bits - 1); }
  const std::uint32_t* words_at(std::int64_t panel, std::int64_t chunk) const {
    return words + (((panel * chunks()) + chunk) * bits * kPanel);
  }

  std::int64_t rows = 0, columns = 0, bits = 8, group = 32, groups_per_scale = 1;
  const std::uint32_t* words = nullptr;
  DType scale_type = f32;  ///< Of the offsets too.
  const void *scales = nullptr, *offsets = nullptr;
  const std::uint8_t* zero_points = nullptr;
  const std::int8_t *scale_factors = nullptr, *offset_factors = nullptr;
};

/// out[m, rows] = x[m, columns] @ weight.T, both row-major.
struct QuantizedMatmul {
  QuantizedMatrix weight;
  std::int64_t m = 0;
  const float* x = nullptr;
  float* out = nullptr;
  bool transposed = false;  ///< out[m, columns] = x[m, rows] @ weight instead.
  /// Whether each 32 elements of a row of `x` may be rounded to eight bits, with a scale of their
  /// own. Otherwise the result has the bits of a `matmul` with the dequantised weight.
  bool may_round = false;
  Epilogue epilogue{};
};

/// The most that it allocates for so many rows of `x`.
double quantized_matmul_bytes(double m, double columns);

/// A row's bits depend neither on the other rows nor on the threads.
void quantized_matmul(const QuantizedMatmul& product, int threads);

}  // namespace lt::kernels
