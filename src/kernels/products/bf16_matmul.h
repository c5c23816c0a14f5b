#pragma once

#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// Whether the processor has AVX-512 BF16, and this is one `f32` matrix by packed `bf16` weights.
bool suits_bf16_matmul(const Matmul& product);

/// As `matmul`, but rounds `a` to `bf16` too, and takes subnormal numbers for 0. A row's bits
/// depend neither on the other rows nor on the threads.
void bf16_matmul(const Matmul& product, int threads);

}  // namespace lt::kernels
