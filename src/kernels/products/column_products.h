#pragma once

#include <cstdint>

#include "kernels/matmul/copy_block.h"

namespace lt::kernels {

/// Adds to `sums[j]` the dot product of column j of `a` with column j of `b`. Both are `f32`, with
/// contiguous rows.
void add_column_products(const MatrixView& a, const MatrixView& b, std::int64_t rows,
                         std::int64_t columns, float* sums);

}  // namespace lt::kernels
