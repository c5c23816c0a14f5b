#pragma once

#include "kernels/convolution/planar/convolution.h"
#include "kernels/matmul/copy_block.h"

namespace lt::kernels {

/// Whether each filter reads one channel, through a window dense and small enough for `depthwise`.
bool suits_depthwise(const Convolution& problem);

/// Convolves directly, since im2col does not pay with so few filters for each channel. `filters` is
/// the weight with a row for each output channel.
void depthwise(const Convolution& problem, const MatrixView& filters, int threads);

}  // namespace lt::kernels
