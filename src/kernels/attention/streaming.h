#pragma once

// Attention's two products for so few queries that packing the keys or the values would cost more
// than it saves. They read those once, as they lie, and widen a half type in registers.

#include <cstdint>

#include "kernels/matmul/tile_product.h"

namespace lt::kernels {

constexpr std::int64_t kMostStreamedQueries = 4;

/// The rows of every operand must be contiguous.
template <class T>
struct StreamingKernels {
  /// scores[q * score_stride + i] = queries[q] . keys[i]. Scores must have room up to a whole
  /// vector.
  void (*dot_rows)(const MatrixView& queries, std::int64_t query_count, std::int64_t width,
                   const MatrixView& keys, std::int64_t count, T* scores,
                   std::int64_t score_stride);
  /// Computes the first columns of weights @ values, and returns how many.
  std::int64_t (*weigh_values)(const MatrixProduct& product);
};

/// Returns the kernels for this processor's best instruction set. `T` is `float` or `double`.
template <class T>
const StreamingKernels<T>& streaming_kernels();

}  // namespace lt::kernels
