#pragma once

#include "kernels/convolution/convolution.h"
#include "kernels/matmul/copy_block.h"

namespace lt::kernels {

/// Whether each filter reads one channel, through a window dense and small enough for `depthwise`.
bool suits_depthwise(const Convolution& problem);

/// Convolves without patches, which so few filters would not pay for. `filters` is the weight with
/// a row for each output channel.
void depthwise(const Convolution& problem, const MatrixView& filters, int threads);

}  // namespace lt::kernels
