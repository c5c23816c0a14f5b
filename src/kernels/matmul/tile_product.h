#pragma once

#include <cstdint>

#include "kernels/matmul/copy_block.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/microkernel.h"

namespace lt::kernels {

/// c[m, n] = a[m, k] @ b[k, n], for one matrix of a batch.
struct MatrixProduct {
  DType dtype = f32;
  const Microkernel* kernel = nullptr;
  std::int64_t m = 0, n = 0, k = 0;
  MatrixView a, b;
  const PackedMatrix* packed_b = nullptr;  ///< Stands for `b` if set.
  std::byte* c = nullptr;
  std::int64_t c_row_stride = 0;
  bool accumulate = false;  ///< Adds to `c`.
};

/// Computes a tile of `c` on the calling thread, and packs an operand only where that pays.
/// `next_column` is a hint for prefetching: the column where the thread's next tile is likely to
/// begin, or negative.
void multiply_tile(const MatrixProduct& product, const Tile& tile, std::int64_t next_column = -1);

}  // namespace lt::kernels
