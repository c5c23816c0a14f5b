#pragma once

#include <optional>

#include "device/gpu/kernels/batch.h"

namespace lt::gpu {

/// A matrix as BLAS takes it: row-major, or the transpose of that.
struct BlasLayout {
  std::int64_t leading;
  bool is_transposed;
};

/// One operand of a matmul: the offset and strides of its matrices, in elements.
struct Matrices {
  /// Nothing if BLAS cannot read matrices of this size with these strides.
  std::optional<BlasLayout> as_blas(std::int64_t rows, std::int64_t columns) const;

  const lt_buffer* buffer;
  int type;
  std::int64_t offset;
  std::int64_t row_stride;
  std::int64_t column_stride;
};

/// [batch..., m, k] times [batch..., k, n]. Only k may be 0.
struct Matmul {
  int type;
  int precision;
  std::vector<BatchAxis> batch;
  std::int64_t m;
  std::int64_t n;
  std::int64_t k;
  Matrices a;
  Matrices b;
  const lt_buffer* result;
};

/// Compiles our tiled kernel for that product, and returns the size of its groups.
int tiled_group_size(Device& device, const Matmul& matmul);

}  // namespace lt::gpu
