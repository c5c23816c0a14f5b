#pragma once

#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// As `matmul`, for `i32` or `i64` operands that are not packed. The sums wrap, so their order does
/// not show. It allocates nothing.
void integer_matmul(const Matmul& product, int threads);

}  // namespace lt::kernels
