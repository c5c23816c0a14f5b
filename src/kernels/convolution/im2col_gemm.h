#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/matmul/copy_block.h"

namespace lt::kernels {

/// Any convolution with results and weights, as `filters` times its patches. `filters` is the
/// weight with a row for each output channel. The bits are those of `matmul` on the same matrices.
void im2col_gemm(const Convolution& problem, const MatrixView& filters, int threads);

}  // namespace lt::kernels
