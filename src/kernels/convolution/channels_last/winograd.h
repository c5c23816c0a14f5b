#pragma once

// Winograd's method for 3x3 `f32` convolutions, F(4x4, 3x3) or F(2x2, 3x3). It saves
// multiplications, but an output's rounding error then depends on its whole tile. So it is used
// only under `Precision::relaxed`, and only for frozen filters, which are kept transformed at up to
// four times their size.

#include "kernels/convolution/channels_last/convolution.h"
#include "kernels/matmul/matmul.h"

namespace lt::kernels {

/// Returns the side of the output tiles, 4 or 2, or 0 if the method does not apply or would not
/// pay. It assumes that the filters are transformed only once.
int winograd_tile(const ChannelsLastConvolution& problem);

/// Transforms and packs the filters. The result has no panels if a weight is too large for the
/// transforms, or not finite.
PackedMatrix winograd_filters(const Filters& filters, const float* weight, int tile, int threads);

/// Runs the convolution and its epilogue. Returns false before any epilogue has run if the filters
/// have no panels, or an input is too large or not finite. The caller must then compute the result
/// another way.
bool winograd(const ChannelsLastConvolution& problem, int tile, const PackedMatrix& filters,
              int threads);

/// The most that `winograd` allocates for each image in progress, given the larger number of
/// channels and the result's size.
double winograd_working_bytes(double channels, double height, double width);

}  // namespace lt::kernels
