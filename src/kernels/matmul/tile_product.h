#pragma once

#include <cstdint>

#include "kernels/matmul/copy_block.h"
#include "kernels/matmul/matmul.h"
#include "kernels/matmul/microkernel.h"

namespace lt::kernels {

/// Every element is the sum, in order, of one partial sum for each this many terms. It fixes the
/// bits of a result, so it must not follow the size of a cache.
constexpr std::int64_t kDepthBlock = 384;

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

/// Finishes a tile of `c` on the calling thread, copying only the operands that are worth it.
void multiply_tile(const MatrixProduct& product, const Tile& tile);

}  // namespace lt::kernels
