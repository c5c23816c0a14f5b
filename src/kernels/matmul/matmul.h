#pragma once

// Matrix multiplication, in three layers. matmul.cpp divides the result into tiles for the threads,
// tile_product.cpp blocks a tile for the caches and packs the right operand into panels, and
// microkernel.cpp multiplies a block in registers.

#include <lt/dtype.h>

#include <cstdint>
#include <span>

#include "kernels/strided.h"
#include "kernels/system/memory.h"
#include "kernels/tile.h"

namespace lt::kernels {

struct Microkernel;

/// A prepacked right operand: panels of adjacent columns, in the order that the microkernel reads
/// them. Half types are not widened.
struct PackedMatrix {
  Block panels;  ///< Row-major [panel, k, panel_columns], zero beyond the last column.
  DType dtype = f32;
  std::int64_t panel_columns = 0;
  const Microkernel* microkernel = nullptr;  ///< The one that the panels suit.
};

/// Packs the [k, n] matrix whose strides are the last two of `b`, for products of type `dtype`.
PackedMatrix pack_matrix(DType dtype, const Strided& b, std::int64_t k, std::int64_t n,
                         int threads);

/// Writes the [k, n] matrix, or its transpose, row-major.
void unpack_matrix(const PackedMatrix& packed, std::int64_t k, std::int64_t n, bool transposed,
                   std::byte* out);

/// The most that packing such a matrix takes, as `matmul` may if the caller has not.
double packed_bytes(DType dtype, double k, double n);

/// c[batch..., m, n] = a[batch..., m, k] @ b[batch..., k, n], with `c` row-major.
struct Matmul {
  DType dtype = f32;  ///< `f32`, whose operands may also be `f16` or `bf16`, or `f64`.
  std::span<const std::int64_t> batch;
  std::int64_t m = 0, n = 0, k = 0;
  Strided a, b;
  /// If set, `b` is one matrix for the whole batch, and this is what `pack_matrix` made of it.
  const PackedMatrix* packed_b = nullptr;
  void* c = nullptr;
  Epilogue epilogue;
};

/// The order of each element's sum depends on `k` and `dtype` alone: not on the other sizes, the
/// strides, the packing or the threads.
void matmul(const Matmul& product, int threads);

}  // namespace lt::kernels
