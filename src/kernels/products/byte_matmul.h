#pragma once

#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// As `matmul`, for operands that are each `i8` or `u8`, and an `i32` result that wraps.
void byte_matmul(const Matmul& product, int threads);

}  // namespace lt::kernels
