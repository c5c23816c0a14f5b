#pragma once

#include "kernels/convolution/planar/convolution.h"
#include "kernels/matmul/copy_block.h"

namespace lt::kernels {

/// Computes any non-empty convolution as `filters` times the im2col matrix of the input. `filters`
/// is the weight with a row for each output channel. The bits are those of `matmul` on the same
/// matrices.
void im2col_gemm(const Convolution& problem, const MatrixView& filters, int threads);

}  // namespace lt::kernels
