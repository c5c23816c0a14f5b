#pragma once

// Products whose matrices have too few results to fill a register tile: batches of small matrices,
// of matrices by vectors and of dot products, and long dot products.

#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// Whether `narrow_matmul` takes the product, and is faster than tiles.
bool is_narrow(const Matmul& product);

/// As `matmul`, with the same bits. It allocates nothing.
void narrow_matmul(const Matmul& product, int threads);

}  // namespace lt::kernels
